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
typedef uint32_t ObjectId;
typedef uint32_t SampleId;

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

/* For code whose time counts as that of the program's function which called it: libc and the like. */
void draft_mark_system_function(Draft *draft, FunctionId function);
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

/* Something that threads wait for. */
typedef enum {
    OBJECT_LOCK,
    OBJECT_CONDITION,
    OBJECT_FILE,
    OBJECT_PIPE,
    OBJECT_PEER,    /* a connection that the program made */
    OBJECT_CLIENTS, /* those that it accepted at one address */
    OBJECT_MEMORY,
    OBJECT_KIND_COUNT,
} ObjectKind;

/* Finds it or adds it. */
ObjectId draft_object(Draft *draft, ObjectKind kind, const char *name);

typedef enum {
    THREAD_RUNNING,
    THREAD_RUNNABLE,
    THREAD_BLOCKED,
    THREAD_STATE_COUNT,
} ThreadState;

/* What a thread's time goes to, whatever its state: a lock can be waited for by spinning, and I/O takes CPU time.
 * Profiles hold these numbers, so a new one goes last. */
typedef enum {
    CAUSE_CPU,
    CAUSE_QUEUE, /* for a CPU */
    CAUSE_LOCK,
    CAUSE_IO,
    CAUSE_SMALL_IO,
    CAUSE_FAULT,
    CAUSE_TEAM, /* a barrier, or the inside of an OpenMP or MPI runtime */
    CAUSE_CONDITION,
    CAUSE_TIMED_CONDITION,
    CAUSE_SLEEP,
    CAUSE_EVENTS, /* whatever comes next: a request, a key, a signal */
    CAUSE_CHILD,  /* the end of a thread or process */
    CAUSE_KERNEL, /* any other blocking call */
    CAUSE_UNSEEN, /* the kernel counted the time, and no sample fell in it */
    CAUSE_COUNT,
} Cause;

/* Where a sample stands to --within and --slower-than. */
typedef enum {
    SCOPE_SEARCHED,
    SCOPE_COMPARED, /* in one of the faster calls */
    SCOPE_OUTSIDE,
} Scope;

typedef struct {
    int64_t time_ns; /* since the target started */
    int64_t weight_ns;
    ContextId context;
    int32_t offset; /* of the instruction, from the entry of the context's function */
    ThreadState state : 8;
    Cause cause : 8;
    Scope scope : 8;
    ContextId owner; /* the context of the program's own function on that stack; 0 if there is none */
    ObjectId object;
    uint32_t bytes; /* that an I/O call was given, or 0 */
    uint32_t phase; /* for which it was rebuilt, or 0 */
} SampleRow;

SampleId draft_add_sample(Draft *draft, const SampleRow *sample);

/* For a wait that goes on. */
void draft_prolong_sample(Draft *draft, SampleId sample, int64_t weight_ns);

enum {
    NO_RANK = -1
};

/* A thread's life, as the kernel accounts for it. Whoever watches the thread fills it in. */
typedef struct {
    int32_t process;
    int32_t thread;
    const char *name; /* both from draft_intern(); NULL if the thread came and went unseen */
    const char *program;
    int rank; /* in an MPI job */
    int64_t started_ns;
    int64_t ns[THREAD_STATE_COUNT];
    int64_t throttled_ns; /* the part of its runnable time that a cgroup's limit caused */
    uint64_t wakeups;
    double faults_per_s, transfers_per_s, bytes_per_s;
    int64_t last_sample_ns; /* of those taken while it ran */
    bool samples_miss_kernel;
    bool is_idle; /* a search set its waiting aside */

    /* The draft keeps these two. */
    int64_t sampled_ns[THREAD_STATE_COUNT];
    uint64_t running_samples;
} ThreadRow;

/* Finds the row or adds it. It lasts as long as the draft. */
ThreadRow *draft_thread(Draft *draft, int32_t process, int32_t thread);

const char *draft_intern(Draft *draft, const char *text);

/* Where a lock's holder was found while another thread waited for it. */
typedef struct {
    ObjectId lock;
    ContextId context;
    int32_t offset;
    ContextId owner;
    bool is_inferred; /* the lock names no owner, and this was the only thread that could hold it */
} HolderRow;

void draft_add_holder(Draft *draft, const HolderRow *holder);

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
    int32_t process, thread; /* that has most of it, or 0 */
    const char *loop;        /* that has most of it, or NULL */
    const char *holder;      /* the function in which a lock was most often held, or NULL */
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
    const char *object; /* these narrow the focus where they are set */
    int32_t process, thread;
    const char *loop;
} ExperimentRow;

void draft_add_experiment(Draft *draft, const ExperimentRow *experiment);
void draft_add_refinement(Draft *draft, uint32_t parent, uint32_t child);

/* The cost to the most burdened thread over the stretch that ends at `time_ns`, as a share of that stretch. */
void draft_add_cost(Draft *draft, int64_t time_ns, double cost);
void draft_drop_costs(Draft *draft);
