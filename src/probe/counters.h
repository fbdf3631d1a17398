/* Reads what the threads of one region have counted and timed, and tells each how many of its calls to time.
 * The target can write anything there, so nothing read is trusted as an index. Use it from one thread. */
#pragma once

#include "probe/calibrator.h"
#include "probe/probe.h"

typedef struct Counters Counters;

typedef void TimingListener(unsigned slot, const Timing *timing, void *data);

/* One pass over every region. */
typedef struct {
    const GPtrArray *probes; /* by index */
    const UnitCosts *costs;
    double elapsed_ns;   /* since the last one */
    double timing_share; /* of a thread's time, that reading the clock may take */
    Burden *by_probe;    /* the costs found, by index */
    Burden *timing_by_probe;
    Burden in_all;
    TimingListener *listener; /* may be NULL */
    void *listener_data;
} Collection;

Counters *counters_new(Region *region);
void counters_free(Counters *counters);

/* Adds what is new to the probes. */
void counters_collect(Counters *counters, Collection *collection);
