/* The experiments of a search, and which of them refine which. Ids count from 1. */
#pragma once

#include "search/call_study.h"

typedef enum {
    HYPOTHESIS_CPU,        /* the focus, with its callees, is over the threshold */
    HYPOTHESIS_MANY_CALLS, /* its calls are cheap */
} Hypothesis;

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

History history_new(void);
void history_clear(History *history);

/* Copies the experiment, gives it its id and links it to its parent. The history takes over its study. */
Experiment *history_add(const History *history, const Experiment *experiment);
void history_link(const History *history, const Experiment *parent, const Experiment *child);

/* Every experiment's cost is that of its probe, over the time for which it ran: samples are taken anyway. */
void history_add_to_draft(const History *history, Draft *draft, int64_t end_ns);
