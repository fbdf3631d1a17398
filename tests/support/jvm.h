/* The frame around the tests of `sonde count` on a JVM.
 *
 * The JDK is the one in the folder that SONDE_TEST_JDK names, or else the one on PATH. CLASSPATH holds the programs of
 * tests/programs/jvm, so a command can be as short as "java demo.Steps". */
#pragma once

#include "support/translated.h"

#define JVM_DIR PROGRAMS_DIR "/jvm"
#define DEMO_JAR JVM_DIR "/demo.jar"
#define AGENT "-agentpath:" SONDE_DIR "/libsonde_jvm.so"
#define DEBIAN_JARS "/usr/share/java"

/* The method whose calls demo.Steps prints. */
#define STEP "demo.Steps.step()V"

/* The table `calls`, with names: caller, site, callee, count, folded. */
#define EDGES                                                                                                          \
    "(SELECT f.function AS caller, e.site, c.function AS callee, e.count, e.folded FROM functions f"                   \
    " CROSS JOIN contexts p ON p.function_id = f.id CROSS JOIN calls e ON e.context = p.id"                            \
    " CROSS JOIN contexts c ON c.id = e.callee_context)"

int jvm_suite_run(const struct CMUnitTest *tests, size_t count, int argc, char **argv);

/* 8, 11, 17 and so on. */
int jdk_version(void);

/* Skips the test aloud on an older JDK. */
void need_jdk(int version, const char *what_for);

/* Writes classes/odd/, unless it is there. */
void generate_odd_classes(void);

/* Starting a JVM is dear, so these run a command once and keep the run for later tests. Each expects status 0.
 * jvm_count() also expects tables that agree, no trace of sonde in them, and no complaint from the JVM. */
const Run *jvm_alone(const char *command);
const Run *jvm_count(const char *options, const char *command);

/* jvm_count(), and the output is as alone. */
const Run *jvm_count_and_compare(const char *options, const char *command);

void assert_sonde_is_unseen(const Run *run);

/* There are lines "calls FUNCTION N" in the output, and the profile agrees with them all. */
void assert_calls_as_printed(const Run *run);

/* The direct calls between the functions that match two globs. */
void assert_edges(const Run *run, const char *caller, const char *callee, double count);

/* The lines that match, in their order. The caller frees them. */
char *lines_matching(const char *text, const char *regex);
