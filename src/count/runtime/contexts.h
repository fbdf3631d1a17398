/* Grows one thread's tree. Only that thread changes it, so nothing here takes the lock. */
#pragma once

#include "count/runtime/slots.h"
#include "translate/runtime/table.h"

struct ToolThread {
    Thread *thread;
    ThreadTree *tree;
    Table table;
    Context *last;
    Context *folded_root;
};

Context *context_root(ToolThread *tool, const ToolRoutine *routine);

/* Where a call from this site lands: a child, an ancestor, or the function's context past the limit. */
Context *context_callee(ToolThread *tool, Context *caller, int32_t site, const ToolRoutine *routine);

/* The nearest context of the function on the chain, or NULL. */
Context *context_ancestor(Context *context, const ToolRoutine *routine);

/* The context with the same chain in this thread's tree. */
Context *context_adopt(ToolThread *tool, Context *foreign);

Counters *context_counters(ToolThread *tool, Context *context, const Region *region);

/* NULL until it has been added. */
Edge *edge_find(const ToolThread *tool, const Context *caller, int32_t site, const Region *region);
Edge *edge_add(ToolThread *tool, const Context *caller, int32_t site, const Region *region, Counters *callee);

/* From a context's first Counters to its directory's place for a region. */
static inline int32_t directory_offset(const Region *region)
{
    return -(int32_t)(sizeof(Context) + region->index * sizeof(Counters *));
}

static inline bool region_is_in_directory(const Region *region)
{
    return region->index <= region->routine->directory_size;
}

static inline const ToolRoutine *context_routine(const Context *context)
{
    return heap_pointer(context->key.target);
}

static inline Context *context_parent(const Context *context)
{
    return context->key.context ? store_pointer(context->key.context) : NULL;
}
