/* The rows of a draft that `watch` and `collect` add. A phase's number counts from 1, and 0 means none. */
#pragma once

#include "profile/draft.h"

typedef struct {
    int64_t cpu_ns;
    uint64_t intervals;
    uint64_t intervals_profiled;
    uint64_t samples; /* that its profile rests on; 0 if it was never caught */
    const char *label;
    FunctionId function; /* that it is named for, or none */
} PhaseRow;

/* One of watch's intervals; several in a row, where a long run has been coarsened; or a fleet's time in one phase over
 * a stretch, which then has a row for each phase. */
typedef struct {
    int64_t start_ns, end_ns;
    uint32_t phase;
    int64_t cpu_ns;
    uint32_t profiled; /* how many of its intervals were */
} IntervalRow;

/* A bucket of an interval's signature that is not empty. */
typedef struct {
    uint32_t interval; /* from 1 */
    uint32_t bucket;
    uint64_t hits;
} HitsRow;

/* Each returns the row's number. */
uint32_t draft_add_phase(Draft *draft, const PhaseRow *phase);
uint32_t draft_add_interval(Draft *draft, const IntervalRow *interval);
void draft_add_hits(Draft *draft, const HitsRow *hits);
