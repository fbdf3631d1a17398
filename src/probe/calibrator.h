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

typedef struct Calibrator Calibrator;

/* Takes about a millisecond. */
Calibrator *calibrator_new(GError **error);
void calibrator_free(Calibrator *calibrator);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Calibrator, calibrator_free)

/* A machine's speed wanders, by a factor of two where it shares its cores. This follows it, in 20 microseconds. */
void calibrator_refresh(Calibrator *calibrator);
const UnitCosts *calibrator_costs(const Calibrator *calibrator);
