/* The frame around a file of end-to-end tests.
 *
 * Usage: e2e.NAME [OPTIONS [TEST_GLOB]], as in: e2e.probe_code --time '*jump*'
 * OPTIONS are sonde's, and reach each test as its state, so that CTest can run one file in several modes.
 * Tests run in a scratch folder, with sonde and the target programs first on PATH.
 * One that passes prints a dot, and one that fails its last commands and the cause. With SONDE_TEST_VERBOSE set, all
 * is printed as it happens, and the tests run in this process, where a debugger can follow them. */
#pragma once

#include <glib.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* Returns main's status. Tests of the perf sampler are skipped aloud where perf is denied. */
int suite_run(const struct CMUnitTest *tests, size_t count, int argc, char **argv);
/* The same, but one process goes on to the next test for as long as they pass, so they can share what is dear to run.
 */
int suite_run_keeping_runs(const struct CMUnitTest *tests, size_t count, int argc, char **argv);

/* Asks the kernel, not sonde. */
bool perf_is_allowed(void);

/* Skips a test of the perf sampler aloud where that sees only user space. */
void need_kernel_time(void);

/* Like cmocka's fail_msg(), but known not to return. */
G_NORETURN void test_fail(const char *format, ...) G_GNUC_PRINTF(1, 2);
G_NORETURN void test_skip(const char *reason);
