/* The tool's view of the program's code: its functions, loops, blocks, and the sites that touch memory.
 * It is made with the runtime's lock, and used by the thread that has the turn. */
#pragma once

#include "arch/x86_64/runtime/player_code.h"
#include "flow/runtime/shadow.h"
#include "translate/runtime/block.h"

typedef uint32_t SiteId; /* 0 is for what the system does outside any call of the program's, and for one that is lost */

/* The last two places in the timeline at which a site found a stamp. Many take turns between two. */
typedef struct {
    uint16_t last, other;
} Hint;

/* A link that was found lately. */
typedef struct {
    uint64_t sites;
    uint32_t scope;
    StoreRef record;
} RecentLink;

/* What each access needs of its site, which is kept small for the cache's sake. */
typedef struct {
    Hint write_hint, read_hint;
    uint32_t last_read; /* the address's low half */
    SiteId partner : SITE_BITS;
    bool is_unpaired;
    RecentLink last_link; /* to it, from a write */
} Site;

typedef struct {
    AccessForm form;
    uint8_t step;
    StoreRef record;
    CodeSpot spot;
} SiteFacts;

typedef struct ToolLoop {
    struct ToolLoop *parent; /* in its function */
    LoopRecord *record;
    const ToolThread *runner;               /* a thread that is in it */
    Stamp last_start, last_iteration_start; /* of the entry that ended last */
    CodeSpot spot;
    uint32_t depth;
    bool is_tangled;
} ToolLoop;

struct ToolRoutine {
    const Plan *plan;
    CodeKind kind;
    bool is_chosen;
    ToolLoop *loops;
    FunctionRecord *record;
    const ToolThread *runner;
    CodeSpot spot;
    ToolRoutine *next;
};

struct ToolBlock {
    Player player;
    KnownEdge far_edges[REMEMBERED_EDGES]; /* that call, return from a call, or change loops */
    ToolRoutine *routine;
    ToolLoop *loop;
    SiteId first_site;
    uint16_t site_count; /* its exit site follows those */
    uint16_t words;
    uint8_t count;
    bool is_head;
    bool is_call;
    bool is_system;
    bool is_test : 1;
    bool has_exit_site : 1;
    bool is_pause : 1;
    bool has_arguments : 1; /* its record starts with those */
    bool has_result : 1;    /* and ends with that */
    StoreRef record;
    uint32_t stack_growth; /* at most */
    HeapRef next;
};

enum {
    TRACE_BYTES = 16 << 10,
    MOST_RECORD_BYTES = TRACE_BYTES + BLOCK_MAX_INSTRUCTIONS * MOST_ACCESS_WORDS * sizeof(uint64_t) + 64,
};

extern Site *sites __attribute__((visibility("hidden")));
extern SiteFacts *site_facts __attribute__((visibility("hidden")));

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
