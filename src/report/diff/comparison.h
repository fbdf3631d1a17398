/* Two sets of profiles, matched and weighed side by side: as a whole, by function, and by path of functions.
 * It reads one profile at a time, and merges threads and call sites. */
#pragma once

#include "report/diff/matching.h"
#include "report/document.h"
#include "report/stacks.h"

typedef enum {
    MEASURE_INSTRUCTIONS,
    MEASURE_TIME,
    MEASURE_CALLS, /* of profiles of probes, which have no stacks */
} Measure;

typedef struct {
    Figure self, total, calls;
    bool total_is_estimate;
    unsigned probed_runs;
} FunctionFigures;

typedef struct {
    Figure self, total;
} PathFigures;

typedef struct {
    Measure measure;
    TimeKind time;
    bool is_exact;       /* no figure of any run is an estimate */
    json_t *runs[SIDES]; /* the overview of each, with its `profile` */
    double grain;        /* the greatest weight of a run's average running sample */
    Figure whole, wall_ns;
    Matcher *matcher;
    GArray *functions; /* FunctionFigures, by the matcher's ids */
    StackMerger tree;  /* whose functions have those ids */
    GArray *paths;     /* PathFigures, by node */
    GArray *tables;    /* the runs' FunctionTable, which the matcher borrows */
} Comparison;

/* Each list ends with NULL. Fails for profiles that measure different things. */
Comparison *comparison_read(char *const *const paths[SIDES], TimeKind time, GError **error);
void comparison_free(Comparison *comparison);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Comparison, comparison_free)

static inline unsigned comparison_runs(const Comparison *comparison, Side side)
{
    return (unsigned)json_array_size(comparison->runs[side]);
}

static inline bool comparison_knows_noise(const Comparison *comparison)
{
    return comparison_runs(comparison, SIDE_OLD) > 1 && comparison_runs(comparison, SIDE_NEW) > 1;
}

static inline FunctionFigures *comparison_function(const Comparison *comparison, FunctionId id)
{
    return &g_array_index(comparison->functions, FunctionFigures, id);
}

static inline PathFigures *comparison_path(const Comparison *comparison, StackId id)
{
    return &g_array_index(comparison->paths, PathFigures, id);
}
