/* The tool's view of the program's code: its functions, loops, blocks, and the sites that touch memory.
 * It is made with the runtime's lock, and used by the thread that has the turn. */
#pragma once

#include "arch/x86_64/runtime/trace_code.h"
#include "flow/runtime/shadow.h"
#include "translate/runtime/block.h"

typedef uint32_t SiteId; /* 0 stands for what the system does outside any call of the program's */

typedef struct {
    AccessForm form;
    uint64_t last_read_addr;
    SiteId partner;
    uint8_t step;
    bool is_unpaired;
    uint16_t hints[2];             /* where in the timeline its last write and read were found */
    StoreRef links[LINK_FLOW + 1]; /* the last of each kind that ended here */
    StoreRef record;
    CodeSpot spot;
} Site;

typedef struct ToolLoop {
    struct ToolLoop *parent; /* in its function */
    LoopRecord *record;
    const ToolThread *runner;               /* a thread that is in it */
    Stamp last_start, last_iteration_start; /* of the entry that ended last */
    CodeSpot spot;
    uint32_t depth;
} ToolLoop;

struct ToolRoutine {
    const Plan *plan;
    CodeKind kind;
    ToolLoop *loops;
    FunctionRecord *record;
    const ToolThread *runner;
    CodeSpot spot;
    ToolRoutine *next;
};

enum {
    REMEMBERED_EDGES = 2
};

struct ToolBlock {
    ToolRoutine *routine;
    ToolLoop *loop;
    SiteId first_site;
    uint16_t site_count; /* its exit site follows those */
    uint16_t words;
    uint8_t count;
    bool is_head : 1;
    bool is_test : 1;
    bool is_call : 1;
    bool has_exit_site : 1;
    bool is_pause : 1;
    bool is_system : 1;
    bool has_arguments : 1; /* its record starts with those */
    bool has_result : 1;    /* and ends with that */
    StoreRef record;
    struct {
        HeapRef to;
        StoreRef record;
    } edges[REMEMBERED_EDGES];
    HeapRef next;
};

enum {
    TRACE_BYTES = 16 << 10,
    MOST_RECORD_BYTES = TRACE_BYTES + BLOCK_MAX_INSTRUCTIONS * MOST_ACCESS_WORDS * sizeof(uint64_t) + 64,
};

extern Site *sites __attribute__((visibility("hidden")));

static inline SiteId block_exit_site(const ToolBlock *block)
{
    return block->first_site + block->site_count;
}

static inline SiteId stamp_site(Stamp stamp)
{
    return stamp % (1 << SITE_BITS);
}

/* The module that an address of data is most likely in, or 0. */
uint32_t code_module_below(uint64_t addr, uint64_t *bias);

/* After a fork, the records that it refers to are the parent's. */
void code_disown_records(void);
