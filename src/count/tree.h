/* The context trees as translated programs leave them in the store.
 *
 * A function's blocks get their counters in the order in which they first run, a region at a time, and a context has
 * a record only for the regions that it has run. The cursor points at the current record, so a block is counted by one
 * addition. A direct call finds its callee's first record in the slot after its counter; that counter is then the
 * edge's count too. Every other call is an Edge with a count of its own. */
#pragma once

#include "translate/store.h"

enum {
    COUNTED_SYSCALLS = 512,
    FOLDED_ROOT_REGION = 0,
};

typedef struct {
    uint64_t max_contexts;
    StoreRef threads;
    StoreRef blocks;
    uint32_t region_count;
    bool has_reached_limit;
    uint64_t context_count __attribute__((aligned(64)));
} TreeHeader;

_Static_assert(sizeof(TreeHeader) <= sizeof STORE_HEADER->tool, "it lies in the store's header");
#define TREE_HEADER ((TreeHeader *)STORE_HEADER->tool)

/* What the cursor points at. */
typedef struct Counters {
    struct Counters *home; /* those of the context's first region */
    uint64_t slots[];
} Counters;

/* Its Counters follow. */
typedef struct {
    StoreRef next; /* of the same context */
    uint32_t region;
} Record;

/* How a thread's table finds a context, an edge, or a record that has no place in a directory. */
typedef struct {
    StoreRef context; /* the parent, or the caller */
    int32_t site;
    uint32_t target; /* a reference into the process's own memory: to the function, or to the region */
} TreeKey;

/* Its directory lies before it: pointers to the Counters of its second and later regions, in falling order. */
typedef struct {
    TreeKey key;
    uint32_t serial; /* in its thread, from 0 */
    StoreRef next;
    bool is_past_limit;
    uint64_t ancestry; /* a bit for each function on its chain, by a hash */
    Record home;
} Context;

typedef struct {
    TreeKey key;
    StoreRef next;
    Counters *callee;
    uint64_t count;
} Edge;

typedef struct {
    StoreRef next;
    int32_t process;
    int32_t thread;
    uint32_t context_count;
    StoreRef first_context;
    StoreRef edges;
    uint64_t syscalls[COUNTED_SYSCALLS];
} ThreadTree;

/* A block, or the start of one that a signal cut short. Its bytes follow, and then each instruction's length. */
typedef struct {
    StoreRef next;
    uint32_t module;
    uint32_t function;
    int32_t offset;
    uint32_t region;
    uint16_t slot;
    uint16_t size;
    uint8_t count;
    bool has_callee;
    uint8_t bytes[];
} CountedBlock;

static inline Counters *record_counters(const Record *record)
{
    return (Counters *)(record + 1);
}

static inline Context *counters_context(const Counters *counters)
{
    return (Context *)counters->home - 1;
}

static inline const uint8_t *counted_block_lengths(const CountedBlock *block)
{
    return block->bytes + block->size;
}
