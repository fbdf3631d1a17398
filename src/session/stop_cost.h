/* Tries ptrace on a throwaway child, to learn whether it is allowed and what a stop costs on this machine. */
#pragma once

#include "base/error.h"

typedef struct {
    double wake_ns; /* what a thread loses by a stop in which nothing is done */
    bool may_write_code;
} StopCost;

/* Takes a few milliseconds. The error names the cause and the fix. */
bool stop_cost_measure(StopCost *cost, GError **error);

/* Fails with the cause and the fix if probes can't be put in. */
bool stop_cost_allows_probes(const StopCost *cost, GError **error);
