/* The inside of a draft, for code that reads it back or reworks it. The row with id N is at index N - 1. */
#pragma once

#include "profile/count_rows.h"
#include "profile/phase_rows.h"
#include "profile/value.h"

#define DRAFT_MOST_WEIGHT_NS (INT64_C(1) << 62) /* of all samples that are read from files, so that their sums fit */

#define ROWS_OF(type) g_array_new(FALSE, FALSE, sizeof(type))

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
    bool is_system;
    bool is_bytecode;      /* a JVM's method */
    uint64_t unseen_calls; /* for which the JVM ran machine code of its own */
    CallFigures *figures;  /* NULL unless probed */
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

typedef struct {
    ObjectKind kind;
    const char *name;
} ObjectRow;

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

    GArray *phases;    /* PhaseRow */
    GArray *intervals; /* IntervalRow */
    GArray *hits;      /* HitsRow */

    GArray *objects;    /* ObjectRow */
    GArray *holders;    /* HolderRow */
    GPtrArray *threads; /* ThreadRow */
    GHashTable *threads_by_id;
    GHashTable *object_ids[OBJECT_KIND_COUNT]; /* by interned name */
    GHashTable *skipped_pairs;
    ContextId *context_slots; /* open addressing, at most half full */
    size_t context_slot_count;
    Counts *counts;
    struct FlowRows *flow;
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

static inline SampleRow *draft_sample_row(const Draft *draft, SampleId sample)
{
    return &g_array_index(draft->samples, SampleRow, sample - 1);
}

static inline const ObjectRow *draft_object_row(const Draft *draft, ObjectId object)
{
    return &g_array_index(draft->objects, ObjectRow, object - 1);
}

/* NULL for a function that is in no module. */
static inline const ModuleRow *draft_module_of(const Draft *draft, FunctionId function)
{
    ModuleId module = draft_function_row(draft, function)->module;
    return module ? &g_array_index(draft->modules, ModuleRow, module - 1) : NULL;
}

static inline ThreadRow *draft_find_thread(const Draft *draft, int32_t thread)
{
    return g_hash_table_lookup(draft->threads_by_id, GINT_TO_POINTER(thread));
}

static inline ThreadRow *draft_thread_of(const Draft *draft, ContextId context)
{
    return draft_find_thread(draft, draft_context_key(draft, context)->thread);
}

/* A value of the `run` table; VALUE_NULL if it has none. */
Value draft_get(const Draft *draft, const char *key);

bool draft_mode_is(const Draft *draft, const char *mode);
/* Whether it is of `sonde count`. */
bool draft_is_counted(const Draft *draft);

/* The text must be interned. VALUE_NULL takes the key out. */
void draft_set(Draft *draft, const char *key, Value value);

/* Forgets every context, and hands them over as an array of ContextKey. */
GArray *draft_take_contexts(Draft *draft);
