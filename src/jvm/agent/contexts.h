/* Ways about a tree, for the agent. Edges are only ever added, and whole, so reading needs no lock. */
#pragma once

#include "jvm/records.h"

static inline const MethodRecord *context_method(const JvmContext *context)
{
    return context->entry.method ? store_pointer(context->entry.method) : NULL;
}

/* NULL above a base. */
static inline JvmContext *context_parent(const JvmContext *context)
{
    return context->entry.origin.words ? context_of_words(context->entry.origin.words) : NULL;
}

static inline Origin context_origin(const JvmContext *context, int32_t word)
{
    return (Origin){store_ref(context->words), word};
}

static inline CalleeWord *origin_callee_word(Origin origin)
{
    return (CalleeWord *)store_pointer(origin.words) + origin.word;
}

static inline JvmEdge *edge_at(const StoreRef *link)
{
    StoreRef ref = __atomic_load_n(link, __ATOMIC_ACQUIRE);
    return ref ? store_pointer(ref) : NULL;
}

static inline JvmEdge *origin_first_edge(Origin origin)
{
    return origin.word == NO_WORD ? NULL : edge_at(&origin_callee_word(origin)->edge);
}
