/* Compares a profile with the counts of tests/programs/jvm/stepper.c, which single-steps a plain JVM. */
#pragma once

#include "support/jvm.h"

/* Follow it with the prefixes of the methods to count. */
#define STEPPER "-agentpath:" JVM_DIR "/libstepper.so="

/* Each looks at the methods whose names start as the regex says, and fails if the stepper saw none. */
void assert_calls_as_stepped(const Run *run, const Run *stepped, const char *methods);
void assert_instructions_as_stepped(const Run *run, const Run *stepped, const char *methods);
void assert_edges_as_stepped(const Run *run, const Run *stepped, const char *callers, const char *callees);

/* The blocks that cover each bytecode add up to its steps, wherever sonde chooses to cut them. */
void assert_blocks_as_stepped(const Run *run, const Run *stepped, const char *methods);
