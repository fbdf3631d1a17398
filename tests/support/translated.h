/* The common test of `sonde count`: a program behaves as it does alone, and the counts are its own. */
#pragma once

#include "support/query.h"

#define COUNT "sonde count -o " PROFILE

/* Expects the status, and a profile whose tables agree with each other. */
Run *count_run(const char *options, const char *command, int status);

/* The same for a run that was started with COUNT. */
void count_finish(Run *run, int status);

/* That check by itself, for an unpacked profile. */
void assert_tables_agree(const Run *run);

/* Expects the output and status of a native run, nothing skipped, and the figures that the program prints in lines of
 * the forms "calls FUNCTION N" and "instructions FUNCTION N". The native run must end with `status`. */
Run *count_and_compare(const char *command, int status);

static inline void assert_runs_as_alone(const char *command)
{
    run_free(count_and_compare(command, 0));
}

/* The same for a program that checks itself, and whose figures differ from run to run. */
void assert_counts_are_its_own(const char *command);

void assert_run_value(const Run *run, const char *key, double value);

/* Each skips the test aloud where the CPU lacks the feature. */
void need_avx2(void);
void need_avx512(void);
