/* Scales a count that was taken over part of the time. Each gap is filled at the mean of the rates on its two sides, so
 * that a function which was quiet for long and then turned hot is not averaged over the quiet time. Rates are by the
 * program's CPU time, so a gap in which it slept, or a stay in which it had no CPU, misleads nothing. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    double wall_ns;
    double cpu_ns; /* of all threads */
} Stretch;

typedef struct {
    double calls;
    double cpu_ns;
    double cost_ns;
} CallRate;

/* Starts as all zeros. */
typedef struct {
    uint64_t counted;
    double covered_ns;
    double uncovered_ns;
    double filled;     /* the calls estimated for gaps that are closed */
    double gap_cpu_ns; /* of the gap that isn't */
    CallRate before;   /* that gap; no time if it began the run */
    CallRate recent;
} CallEstimate;

/* A stretch with the probe in, which took `cost_ns` of all threads: without it they would have called faster. */
void call_estimate_add_count(CallEstimate *estimate, Stretch stretch, uint64_t calls, double cost_ns);
void call_estimate_add_gap(CallEstimate *estimate, Stretch stretch);

double call_estimate_calls(const CallEstimate *estimate);
double call_estimate_coverage(const CallEstimate *estimate);
