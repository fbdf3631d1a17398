/* All that the samples have shown, merged over threads: a tree of stacks, each function's time, and who calls whom.
 *
 * The system's libraries are seen from outside. Their frames above the program's first are dropped, a run of them
 * below counts as its first, and their time is the own time of the program's function that called them. */
#pragma once

#include "profile/place.h"
#include "search/share.h"

enum {
    PROGRAM = 0, /* as a function, the caller of every thread's first; as a node, the root */
};

typedef struct {
    double total_ns; /* once a sample, however deep it recurses */
    double own_ns;
} TimeSpent;

typedef struct {
    TimeSpent time;
    double frame_ns; /* time multiplied by the frames below it */
    double first_ns; /* as a thread's first function */
    GArray *callees; /* of FunctionId; NULL until it has been seen */
    uint32_t node;   /* where it was last seen */
    uint64_t sample; /* and in which sample */
    bool is_system;
} FunctionEvidence;

typedef struct {
    uint32_t parent;
    Place place;    /* the call to its children, or the sampled instruction */
    double leaf_ns; /* of the samples that end here */
} StackNode;

typedef struct {
    FunctionId caller;
    FunctionId callee;
} SeenCall;

typedef struct {
    Tally all;
    uint64_t samples;
    GArray *functions; /* by id */
    GArray *nodes;     /* parents first */
    GArray *edges;     /* in the order in which they were first seen */
    GHashTable *node_numbers;
    GHashTable *known_edges;
    GArray *path;
    FunctionTest *is_system;
    void *system_data;
} Evidence;

Evidence *evidence_new(FunctionTest *is_system, void *data);
void evidence_free(Evidence *evidence);

/* `places` starts at the root. */
void evidence_add(Evidence *evidence, const Place *places, size_t depth, double weight_ns);

/* Both last until the next sample is added. */
static inline FunctionEvidence *evidence_function(const Evidence *evidence, FunctionId id)
{
    return &g_array_index(evidence->functions, FunctionEvidence, id);
}

static inline StackNode *evidence_node(const Evidence *evidence, uint32_t number)
{
    return &g_array_index(evidence->nodes, StackNode, number);
}

/* The node whose own time the samples at this one are. */
uint32_t evidence_owner(const Evidence *evidence, uint32_t leaf);
