/* The experiments of a search, and which of them refine which. Ids count from 1. */
#pragma once

#include "search/call_study.h"

/* From HYPOTHESIS_CPU on, each says that its focus takes more than the threshold in that way. */
typedef enum {
    HYPOTHESIS_SLOW,       /* the root, which is taken as given */
    HYPOTHESIS_MANY_CALLS, /* the focus's calls are cheap */
    HYPOTHESIS_CPU,        /* with its callees */
    HYPOTHESIS_LOCK,
    HYPOTHESIS_IO,
    HYPOTHESIS_SMALL_IO,
    HYPOTHESIS_WAIT,
    HYPOTHESIS_IMBALANCE,
    HYPOTHESIS_THROTTLED,
    HYPOTHESIS_RUNQUEUE,
    HYPOTHESIS_FAULTS,
    HYPOTHESIS_COUNT,
} Hypothesis;

extern const char *const hypothesis_names[HYPOTHESIS_COUNT];

enum {
    ROOT_EXPERIMENT = 1
};

/* What an earlier run says of a hypothesis at some focus. */
typedef enum {
    HINT_NONE,
    HINT_LIKELY,
    HINT_UNLIKELY,
} Hint;

typedef Hint HintSource(Hypothesis hypothesis, FunctionId function, void *data);

/* Where the tallies stood at some moment. */
typedef struct {
    Tally all;
    TimeSpent time;
} Snapshot;

typedef struct {
    uint32_t id;
    uint32_t parent;
    Hypothesis hypothesis;
    FunctionId focus;
    ObjectId object; /* these narrow the focus where they are set */
    int32_t process, thread;
    const char *loop;
    Priority priority;
    Verdict verdict;
    int64_t started_ns;
    int64_t ended_ns; /* NEVER while it runs */
    double share;
    Snapshot start;
    double least_samples;
    CallStudy *study; /* for HYPOTHESIS_MANY_CALLS */
} Experiment;

typedef struct {
    uint32_t parent;
    uint32_t child;
} Refinement;

typedef struct {
    GPtrArray *experiments;
    GArray *refinements;
    GHashTable *known_refinements;
} History;

/* It starts with the root. */
History history_new(void);
void history_clear(History *history);

/* Copies the experiment, gives it its id and links it to its parent. The history takes over its study. */
Experiment *history_add(const History *history, const Experiment *experiment);
void history_link(const History *history, const Experiment *parent, const Experiment *child);

/* Every experiment's cost is that of its probe, over the time for which it ran: samples are taken anyway. */
void history_add_to_draft(const History *history, Draft *draft, int64_t end_ns);
