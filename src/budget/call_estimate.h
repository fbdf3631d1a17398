/* Scales a count that was taken over part of the time. Each gap is filled at the mean of the rates on its two sides, so
 * that a function which was quiet for long and then turned hot is not averaged over the quiet time. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    double calls;
    double program_ns;
} CallRate;

/* Starts as all zeros. */
typedef struct {
    uint64_t counted;
    double covered_ns;
    double uncovered_ns;
    double filled;   /* the calls estimated for gaps that are closed */
    double gap_ns;   /* of the gap that isn't */
    CallRate before; /* that gap; no time if it began the run */
    CallRate recent;
} CallEstimate;

/* A stretch with the probe in, of which it took `cost_ns`: without it the program would have called faster. */
void call_estimate_add_count(CallEstimate *estimate, uint64_t calls, double elapsed_ns, double cost_ns);
void call_estimate_add_gap(CallEstimate *estimate, double elapsed_ns);

double call_estimate_calls(const CallEstimate *estimate);
double call_estimate_coverage(const CallEstimate *estimate);
