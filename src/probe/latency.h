/* The distribution of one function's call times, from a weighted sample of its calls. It makes no system calls. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct Latency Latency;

Latency *latency_new(void);
void latency_free(Latency *latency);

/* One timed call, which stands for `weight` calls. */
void latency_add(Latency *latency, double ns, double weight);

uint64_t latency_count(const Latency *latency);
double latency_mean_ns(const Latency *latency);
/* Within 3%. Quantiles 0 and 1 are the least and the greatest time. */
double latency_quantile_ns(const Latency *latency, double quantile);

/* Visits the histogram's bars that aren't empty. `share` is of all calls. */
typedef void LatencyVisitor(double from_ns, double to_ns, double share, void *data);
void latency_visit(const Latency *latency, LatencyVisitor *visit, void *data);

/* The time that one thread spent inside a function, where a call within a call counts once. */
typedef struct Occupancy Occupancy;

Occupancy *occupancy_new(void);
void occupancy_free(Occupancy *occupancy);
/* Calls come in the order in which they ended. Returns the part of this one that earlier ones had covered already,
 * or NAN if it encloses more of them than were remembered. */
double occupancy_add(Occupancy *occupancy, uint64_t start_ticks, double ns);
