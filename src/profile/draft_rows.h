/* The inside of a draft, for the files of this folder that turn it into tables. The row with id N is at index N - 1. */
#pragma once

#include "profile/draft.h"
#include "profile/value.h"

typedef struct {
    const char *key;
    Value value;
} RunRow;

typedef struct {
    const char *what, *reason;
} SkippedRow;

typedef struct {
    const char *name, *path, *build_id;
} ModuleRow;

typedef struct {
    ModuleId module;
    const char *name;
    uint64_t entry_addr;
    const char *file;
    int line;
    CallFigures *figures; /* NULL unless probed */
} FunctionRow;

typedef struct {
    FunctionId function;
    double from_ns, to_ns, calls;
} LatencyRow;

typedef struct {
    uint32_t parent, child;
} RefinementRow;

typedef struct {
    int64_t time_ns;
    double cost;
} CostRow;

struct Draft {
    GStringChunk *strings;
    GArray *run;         /* RunRow */
    GArray *skipped;     /* SkippedRow */
    GArray *modules;     /* ModuleRow */
    GArray *functions;   /* FunctionRow */
    GArray *latencies;   /* LatencyRow */
    GArray *contexts;    /* ContextKey; a parent comes before its children */
    GArray *samples;     /* SampleRow */
    GArray *locations;   /* LocationRow */
    GArray *findings;    /* FindingRow */
    GArray *experiments; /* ExperimentRow */
    GArray *refinements; /* RefinementRow */
    GArray *costs;       /* CostRow */

    GHashTable *skipped_pairs;
    ContextId *context_slots; /* open addressing, at most half full */
    size_t context_slot_count;
};

static inline const ContextKey *draft_context_key(const Draft *draft, ContextId context)
{
    return &g_array_index(draft->contexts, ContextKey, context - 1);
}

static inline FunctionRow *draft_function_row(const Draft *draft, FunctionId function)
{
    g_assert(function >= 1 && function <= draft->functions->len);
    return &g_array_index(draft->functions, FunctionRow, function - 1);
}
