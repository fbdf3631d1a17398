/* A profile's tree of contexts with their weights, counted or sampled alike, and smaller trees made from it. */
#pragma once

#include "profile/count_rows.h"
#include "profile/reader.h"
#include "profile/tree_order.h"
#include "report/function_table.h"

typedef uint32_t StackId;

typedef struct {
    uint64_t work; /* instructions, or running time */
    uint64_t wait_ns;
} Weight;

typedef struct {
    ContextKey key;
    uint64_t hits; /* the calls from its parent, or the samples that end in it */
    Weight self;
} PathNode;

typedef struct {
    GArray *nodes;        /* PathNode. A parent comes before its children, and 0 is the parent of all roots */
    const Counts *counts; /* only in the tree that was read from a profile of counts, whose ids it shares */
} Stacks;

/* It borrows the profile. Every node's function exists. */
Stacks stacks_read(Profile *profile);
/* With node 0 alone. */
Stacks stacks_new(void);
void stacks_clear(Stacks *stacks);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Stacks, stacks_clear)

typedef enum {
    TIME_RUNNING,
    TIME_WAITING,
    TIME_ALL,
} TimeKind;

/* Makes that kind of time the work, for uses that have room for one weight. */
void stacks_weigh_by(const Stacks *stacks, TimeKind kind);

/* Each node's weight with all under it, so that at 0 is the whole. The caller frees it. */
Weight *stacks_totals(const Stacks *stacks);
/* For each node, the sum of the costs of the functions on its way from the root. Without `costs`, each is 1. */
uint64_t *stacks_depths(const Stacks *stacks, const uint32_t *costs);
TreeOrder stacks_order(const Stacks *stacks);

typedef struct {
    uint64_t self;
    uint64_t total; /* once however deep it recurses */
} FunctionWeights;

/* The work of each function, whose ids are under `count`. The caller frees it. */
FunctionWeights *stacks_by_function(const Stacks *stacks, guint count);

/* Whether a node's callers are unknown, since it came after the limit on contexts was reached. */
bool stacks_is_past_limit(const Stacks *stacks, const FunctionTable *functions, StackId id);
/* Whether a call was folded for coming back to its caller or an ancestor, rather than for that limit. */
bool stacks_call_recurs(const Stacks *stacks, const FunctionTable *functions, const FoldedCall *call);
/* The share of the work that lies past the limit. */
double stacks_past_limit_share(const Stacks *stacks, const FunctionTable *functions);

/* A tree that others are poured into, where nodes with the same path of functions become one. */
typedef struct {
    Stacks stacks;
    GHashTable *children; /* by parent and function */
    GHashTable *threads;  /* numbers them from 1; NULL if threads are merged too */
} StackMerger;

StackMerger stack_merger_new(bool keeps_threads);
void stack_merger_clear(StackMerger *merger);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(StackMerger, stack_merger_clear)

/* Returns where each node went; the caller frees that. `renamed`, unless NULL, gives each function another id. */
StackId *stack_merger_add(StackMerger *merger, const Stacks *part, const FunctionId *renamed);

/* One tree, merged in its own place. */
StackId *stacks_merge(Stacks *stacks, bool keeps_threads);

typedef struct {
    uint32_t paths;
    double share;            /* of the whole weight, which now counts as that of their nearest callers */
    double past_limit_share; /* see stacks_past_limit_share(); left for the caller to set */
} Folding;

/* Folds the lightest branches into their parents until the costs of the rest add up to at most `room`. Roots stay.
 * Without `costs`, each node's is 1. The `count` ids in `references` are made to follow their nodes. */
Folding stacks_fold(Stacks *stacks, const uint64_t *costs, uint64_t room, StackId *references, size_t count);

/* What there is to say of it, or NULL. The caller frees it. */
char *folding_describe(Folding folding);

static inline StackId stacks_last(const Stacks *stacks)
{
    return stacks->nodes->len - 1;
}

static inline PathNode *stacks_at(const Stacks *stacks, StackId id)
{
    return &g_array_index(stacks->nodes, PathNode, id);
}

static inline void weight_add(Weight *sum, Weight more)
{
    sum->work += more.work;
    sum->wait_ns += more.wait_ns;
}

static inline uint64_t weight_sum(Weight weight)
{
    return weight.work + weight.wait_ns;
}
