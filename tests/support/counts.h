/* The common test of probes: under them a program behaves as it does alone, and the counts are its own. */
#pragma once

#include "support/query.h"

typedef struct {
    const char *command;      /* prints a line "calls NAME N" for each function to probe */
    const char *may_decline;  /* a glob of the functions that sonde may refuse, given a reason */
    const char *may_not_time; /* a glob of those that must be counted, but whose exits it may refuse */
    const char *also_probe;   /* more -f options */
} ProbeCase;

/* Probes with no budget and the given options. Returns the run, for further questions. */
Run *probe_and_compare(const char *options, ProbeCase probe_case);

static inline void assert_probes_are_exact(const char *options, ProbeCase probe_case)
{
    run_free(probe_and_compare(options, probe_case));
}

static inline bool options_time_calls(const char *options)
{
    return strstr(options, "--time") != NULL;
}
