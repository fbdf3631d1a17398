/* The parts of metrics_build(). Each returns the value of one field. */
#pragma once

#include "report/metrics/metrics.h"
#include "report/steps.h"

struct Ground {
    Profile *profile;
    const FunctionTable *functions;
    const Stacks *stacks;
    CodeMap code;
    GArray *steps; /* Step */
    GArray *edges; /* CallEdge, by site */
};

typedef struct {
    const Ground *ground;
    const uint32_t *holds; /* by function: 1 if it is in the scope */
    uint64_t instructions, calls;
    int limit;
} MetricScope;

static inline bool function_is_stub(const FunctionFacts *function)
{
    return g_str_has_suffix(function->name, "@plt");
}

json_t *measure_mix(const MetricScope *scope);
json_t *measure_hotness(const MetricScope *scope);
json_t *measure_blocks(const MetricScope *scope);
json_t *measure_dispatch(const MetricScope *scope);
json_t *measure_depth(const MetricScope *scope);
json_t *measure_recursion(const MetricScope *scope);
json_t *measure_allocation(const MetricScope *scope);
/* Null where the scope has no bytecode. */
json_t *measure_boxing(const MetricScope *scope);

/* Something that happened so often at a place. */
typedef struct {
    Place place;
    const char *what;
    uint64_t count;
} Tallied;

/* Sorts them, the most frequent first, and returns how many the limit lets be listed. */
guint tallied_rank(GArray *tallied, int limit);
/* A row with `function_id, function, module, offset, file, line`. */
json_t *place_row(const Ground *ground, Place place);
/* Adds up those of the same `what`, and gives rows of that, the count and its share, under these names. */
json_t *tallied_by_what(const GArray *tallied, const char *what_key, const char *count_key, int limit);

static inline void tallied_add(GArray *tallied, Place place, const char *what, uint64_t count)
{
    Tallied one = {place, what, count};
    g_array_append_val(tallied, one);
}
