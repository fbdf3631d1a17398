/* What a probe adds to a call on this machine, measured by running the very same code in sonde itself. */
#pragma once

#include "base/error.h"

typedef struct {
    double count_ns;   /* a probe that only counts */
    double untimed_ns; /* one that could time, for a call that it only counts */
    double timed_ns;   /* and for a call that it times */
    double floor_ns;   /* the time that it reports for an empty function */
    double ns_per_tick;
} UnitCosts;

/* Takes about a millisecond. */
bool unit_costs_measure(UnitCosts *costs, GError **error);
