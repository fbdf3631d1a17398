/* A profile while it is being measured: plain rows in memory, which profile_output_commit() turns into a file.
 *
 * Ids count from 1, and 0 means none. The draft copies every string. Use it from one thread. */
#pragma once

#include <glib.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct Draft Draft;
typedef uint32_t ModuleId;
typedef uint32_t FunctionId;
typedef uint32_t ContextId;

/* A figure that was not measured, and is stored as NULL. */
#define UNMEASURED ((double)NAN)

Draft *draft_new(void);
void draft_free(Draft *draft);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Draft, draft_free)

/* The `run` table. A later value replaces an earlier one. */
void draft_set_text(Draft *draft, const char *key, const char *value);
void draft_set_integer(Draft *draft, const char *key, int64_t value);
void draft_set_real(Draft *draft, const char *key, double value);

/* Repeats of the same pair are stored once. */
void draft_add_skipped(Draft *draft, const char *what, const char *reason);

ModuleId draft_add_module(Draft *draft, const char *path, const char *build_id);

FunctionId draft_add_function(Draft *draft, ModuleId module, const char *name, uint64_t entry_addr);
void draft_set_function_source(Draft *draft, FunctionId function, const char *file, int line);

/* What a probe saw of one function. Each figure may be UNMEASURED. */
typedef struct {
    double calls;       /* scaled to the whole run where the probe was in for part of it */
    bool exact;         /* `calls` is a full count */
    bool inlined_too;   /* the function also has inlined copies, whose calls no probe sees */
    double calls_seen;  /* as counted, before scaling */
    double coverage;    /* the share of the run for which the probe was in */
    double calls_timed; /* how many calls the figures below rest on */
    double total_ns;    /* where the profile has samples, theirs is stored instead */
    double mean_ns, min_ns, p50_ns, p90_ns, p99_ns, max_ns;
} CallFigures;

CallFigures call_figures_unmeasured(void);
void draft_set_function_calls(Draft *draft, FunctionId function, const CallFigures *figures);
/* One bar of the latency histogram: the estimated number of calls that took from `from_ns` up to `to_ns`. */
void draft_add_latency(Draft *draft, FunctionId function, double from_ns, double to_ns, double calls);

/* A node of the calling-context tree. Roots have no parent, and there is a tree for each thread. */
typedef struct {
    ContextId parent;
    FunctionId function;
    int32_t site; /* the call's offset from the caller's entry; negative in a cold part that lies before it */
    int32_t process;
    int32_t thread;
} ContextKey;

/* Finds the node or adds it. */
ContextId draft_context(Draft *draft, const ContextKey *key);

typedef enum {
    THREAD_RUNNING,
    THREAD_RUNNABLE,
    THREAD_BLOCKED,
} ThreadState;

typedef struct {
    int64_t time_ns; /* since the target started */
    int64_t weight_ns;
    ContextId context;
    int32_t offset; /* of the instruction, from the entry of the context's function */
    ThreadState state;
} SampleRow;

void draft_add_sample(Draft *draft, const SampleRow *sample);

/* One source frame of a sampled instruction. Depth 0 is the innermost; the deepest has no `inlined` name. */
typedef struct {
    FunctionId function;
    int32_t offset;
    int depth;
    const char *inlined;
    const char *file;
    int line;
} LocationRow;

void draft_add_location(Draft *draft, const LocationRow *location);

/* Findings are ranked in the order in which they are added. */
typedef struct {
    const char *kind;
    FunctionId function;
    const char *object;
    double share, share_error;
    double calls_per_s, ns_per_call;
    int64_t found_at_ns;
    const char *file; /* of the hottest line, or NULL */
    int line;
    const char *explanation; /* printable lines; the first continues the headline "NAME takes 31% ±2: " */
} FindingRow;

void draft_add_finding(Draft *draft, const FindingRow *finding);

typedef struct {
    uint32_t id, parent;
    const char *hypothesis;
    FunctionId focus;     /* none for the whole program */
    const char *priority; /* high, medium or low */
    const char *verdict;  /* true, false or unknown */
    double started_ns, ended_ns;
    double cost_predicted, cost_observed;
    double share;
} ExperimentRow;

void draft_add_experiment(Draft *draft, const ExperimentRow *experiment);
void draft_add_refinement(Draft *draft, uint32_t parent, uint32_t child);

/* The cost to the most burdened thread over the stretch that ends at `time_ns`, as a share of that stretch. */
void draft_add_cost(Draft *draft, int64_t time_ns, double cost);
void draft_drop_costs(Draft *draft);
