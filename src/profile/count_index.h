/* Finds the contexts and call edges of a profile by what they refer to, and sums a context's figures.
 * Each index is built when it is first needed. Use it from one thread. */
#pragma once

#include "profile/count_reader.h"
#include "profile/grouping.h"

typedef struct CountIndex CountIndex;

/* The edge into a context from its parent has that context's id. The folded calls are numbered on from there. */
typedef uint32_t EdgeId;

typedef enum {
    CONTEXTS_BY_PARENT,
    CONTEXTS_BY_FUNCTION,
    CONTEXTS_BY_NAME, /* the key is from count_index_name_key() */
    EDGES_BY_CALLER,
    EDGES_BY_CALLEE,
    LOOKUP_COUNT,
} Lookup;

CountIndex *count_index_new(CountReader *reader);
void count_index_free(CountIndex *index);

Group count_index_find(CountIndex *index, Lookup lookup, int64_t key);
/* 0 if no function has the name. */
uint32_t count_index_name_key(CountIndex *index, const char *name);

uint64_t count_index_calls(CountIndex *index, ContextId context);
uint64_t count_index_total_instructions(CountIndex *index, ContextId context);

static inline uint32_t counts_edge_count(const Counts *counts)
{
    return counts->contexts->len + counts->folded_calls->len;
}

/* That into a root has no `context`, and is no call. */
static inline FoldedCall counts_edge(const Counts *counts, EdgeId edge)
{
    if (edge > counts->contexts->len)
        return g_array_index(counts->folded_calls, FoldedCall, edge - counts->contexts->len - 1);
    const ContextRow *row = counts_context(counts, edge);
    return (FoldedCall){row->key.parent, row->key.site, edge, row->entries};
}
