/* Gives each block its counter, in a region of its function. This folder is the tool that `count` runs the translator
 * with. */
#pragma once

#include "count/tree.h"
#include "translate/runtime/block.h"

typedef struct {
    uint32_t id;    /* in the whole run */
    uint32_t index; /* in its function */
    uint16_t capacity;
    uint16_t used;
    uint32_t generation;
    ToolRoutine *routine;
} Region;

struct ToolRoutine {
    const Region *home;
    Region *open;
    uint32_t directory_size; /* the regions with an index up to this are in each context's directory */
    bool is_linkage;         /* it passes a call on to the function that was meant */
};

struct ToolBlock {
    const Region *region;
    const CountedBlock *counted;
    uint16_t slot;
    bool has_callee;
    bool pushes;
};

/* All need the lock. The same bytes at the same place always get the same counter. */
ToolBlock *slots_for_block(Thread *thread, const BlockText *text, bool has_callee);
ToolBlock *slots_for_start(Thread *thread, const Block *block, unsigned count);

/* A fork's child must leave the free slots of its regions to the parent. */
void slots_close_regions(void);

static inline int32_t slot_offset(unsigned slot)
{
    return (int32_t)(offsetof(Counters, slots) + slot * sizeof(uint64_t));
}
