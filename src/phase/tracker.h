/* Sorts a program's intervals into phases by their signatures. It makes no system calls.
 *
 * An interval has under twenty samples, which say little. So the last few stay open, and after each the tracker asks
 * whether some tail of them is far likelier under another phase, or under none that it knows. What fits none is a
 * suspect, and becomes a phase only when more evidence has come in: noise makes suspects, but no phases. */
#pragma once

#include "phase/interval.h"

typedef struct {
    uint32_t number; /* from 1, and never used again */
    bool is_suspect;
    Signature signature;
    uint64_t intervals; /* that have been settled in it */
    uint64_t last_interval;
    void *record; /* the listener's, which g_free() frees */
} Phase;

/* Gets each interval in turn, once its phase is settled. That is never a suspect. */
typedef void IntervalListener(const Interval *interval, Phase *phase, void *data);

typedef struct Tracker Tracker;

Tracker *tracker_new(IntervalListener *listener, void *data);
void tracker_free(Tracker *tracker);

/* Takes over the interval. */
void tracker_observe(Tracker *tracker, Interval interval);

/* Settles the intervals that are still open. */
void tracker_flush(Tracker *tracker);

/* A phase's samples, with those of its open intervals. */
Signature tracker_signature(const Tracker *tracker, const Phase *phase);

/* Whether one of those was profiled, and seems to be of this phase. */
bool tracker_has_open_detail(const Tracker *tracker, const Phase *phase);

/* The phase that the next interval will most likely be of; NULL before the first. */
Phase *tracker_predict(const Tracker *tracker);

/* Every Phase, suspects too. */
const GPtrArray *tracker_phases(const Tracker *tracker);
