/* What the flow tool and sonde tell each other through the store. Work is counted in instructions. */
#pragma once

#include "translate/store.h"

/* From sonde: how to treat a function. */

typedef enum {
    CODE_OWN,
    CODE_SYSTEM, /* its accesses are charged to the program's call, and its loops are not followed */
    CODE_SILENT, /* its accesses are none of the program's concern: linkage */
    /* These are silent with all that they call. */
    CODE_FREE,
    CODE_MALLOC,         /* (bytes) */
    CODE_CALLOC,         /* (count, bytes) */
    CODE_MEMALIGN,       /* (alignment, bytes) */
    CODE_POSIX_MEMALIGN, /* (&block, alignment, bytes) */
    CODE_REALLOC,        /* (block, bytes) */
} CodeKind;

typedef struct {
    int32_t offset;
    int32_t loop; /* an index, or -1 */
    bool is_head;
    bool is_test;
} PlannedBlock;

typedef struct {
    int32_t parent; /* a lower index, or -1 */
    int32_t head_offset;
} PlannedLoop;

typedef struct {
    CodeKind kind;
    bool is_chosen; /* by --within */
    uint32_t loop_count;
    uint32_t block_count;
    PlannedBlock blocks[]; /* by offset; the loops follow */
} Plan;

static inline PlannedLoop *plan_loops(const Plan *plan)
{
    return (PlannedLoop *)(plan->blocks + plan->block_count);
}

static inline size_t plan_count_up_to(const Plan *plan, int32_t offset)
{
    size_t low = 0;
    for (size_t high = plan->block_count; low < high;) {
        size_t middle = (low + high) / 2;
        if (plan->blocks[middle].offset <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* From the tool: what happened. Each process counts in records of its own. Those without counts outlive a fork. */

typedef struct {
    uint32_t module, function;
    int32_t offset;
} CodeSpot;

typedef struct {
    CodeSpot spot;
    uint16_t size;
    uint8_t count;
    uint8_t last_length;
    bool ends_indirectly;
    bool ends_in_call;
} BlockRecord;

typedef struct {
    StoreRef next;
    StoreRef from; /* none at the start of a thread or a handler */
    StoreRef to;
    bool is_call;
    uint64_t count;
} EdgeRecord;

/* An instruction that reads or writes, or a call to which that is charged. */
typedef struct {
    CodeSpot spot;
    StoreRef partner; /* the load that had just read the same bytes, each time that this wrote; or none */
} SiteRecord;

typedef struct {
    StoreRef next;
    CodeSpot spot;
    uint64_t work;
    uint64_t critical_work; /* if its calls of itself ran side by side */
} FunctionRecord;

enum {
    GRAIN_CORE_COUNTS = 3
};

typedef enum {
    DOUBT_DROPPED = 1,    /* shadow memory was dropped while it ran */
    DOUBT_MIDWAY = 2,     /* control came into it past its head */
    DOUBT_THREADS = 4,    /* other threads used the same memory meanwhile */
    DOUBT_TOO_DEEP = 8,   /* a cell had no bit left for it */
    DOUBT_TOO_MANY = 16,  /* some dependences were left out */
    DOUBT_ABANDONED = 32, /* by longjmp, an exception or the program's end */
} Doubt;

typedef struct {
    StoreRef next;
    CodeSpot spot; /* of its head */
    uint32_t doubts;
    uint32_t dependence_count;
    uint32_t obstacle_count;
    uint64_t highest_count; /* of a LINK_RAW, when that was last looked at */
    uint64_t iterations;
    uint64_t entries;
    uint64_t most_iterations;
    uint64_t most_tracked_iterations;
    StoreRef parent; /* by a running vote, so it is right where one has most of the work */
    int64_t parent_lead;

    /* Over the entries that no other one encloses. */
    uint64_t outer_entries, outer_iterations;
    uint64_t work;
    uint64_t critical_work;                  /* each entry's longest iteration */
    uint64_t shared_work[GRAIN_CORE_COUNTS]; /* what the busiest core would have */
} LoopRecord;

typedef enum {
    LINK_RAW, /* these three are carried by the loop */
    LINK_WAR,
    LINK_WAW,
    LINK_USE,      /* a read, within the loop, of something that its iterations accumulate */
    LINK_FLOW,     /* a read after a write that no loop carries */
    LINK_THREADS,  /* the same from another thread; the count is of bytes */
    LINK_SIBLING,  /* from a long call to whatever in the same caller depends on it */
    LINK_FOLLOWER, /* from a long call to a later one that was checked against it */
    LINK_CALL,     /* from a long call to itself; the count is of work */
} LinkKind;

typedef enum {
    TRAIT_EXPOSED = 1,     /* WAR: the value that was read came from before the loop */
    TRAIT_CONSUMED = 2,    /* WAW: the value that was overwritten had been read */
    TRAIT_SKIPS = 4,       /* WAW: or it had not, and was older than the previous iteration */
    TRAIT_LIVE = 8,        /* WAW: read after the loop */
    TRAIT_LIVE_EARLY = 16, /* WAW: and then not from the last iteration */
    TRAIT_GUESSED = 32,    /* WAR: some of its first ends are not known */
    TRAIT_FAR = 64,        /* its distance is an estimate */
} Trait;

typedef enum {
    HOME_UNKNOWN,
    HOME_FRAME,  /* the owner is the BlockRecord that the frame was in; the offset counts from its return address */
    HOME_HEAP,   /* the owner is the SiteRecord that allocated it */
    HOME_MODULE, /* the owner is a module, and the offset an address of it */
    HOME_THREAD, /* thread-local */
    HOME_KERNEL, /* the offset is a descriptor, or -1 for the kernel's other state */
} HomeKind;

/* What an address was part of. */
typedef struct {
    uint64_t addr : 56;
    HomeKind kind : 8;
    uint32_t owner;
    int32_t offset;
} Home;

typedef struct {
    uint32_t scope; /* a LoopRecord; or for LINK_THREADS, the two threads' numbers */
    uint32_t from;  /* sites, by the process's own numbers; the kind is in the top byte of `to` */
    uint32_t to;
} LinkKey;

typedef struct {
    LinkKey key;
    uint32_t distance; /* the least */
    uint64_t count;
    uint32_t last_access; /* so that one access counts once */
    uint8_t traits;
    uint32_t last_mark : 24; /* of a LINK_WAW: what it last left in a cell */
    uint32_t looks_left;     /* until the home is looked up again */
    StoreRef next;
    StoreRef from, to; /* SiteRecord */
    Home homes[2];     /* the lowest and the highest that were looked up */
} LinkRecord;

enum {
    SITE_BITS = 24,
    THREAD_NUMBER_BITS = 16,
};

static inline LinkKind link_kind(const LinkRecord *link)
{
    return link->key.to >> SITE_BITS;
}

/* A call or a loop that is running, so that sonde can account for it if it never ends. */
typedef struct {
    StoreRef record; /* a FunctionRecord or a LoopRecord; none for any other */
    bool is_outermost;
    bool is_tracked;
    uint64_t started_work;
} OpenScope;

typedef struct {
    OpenScope open;
    StoreRef parent;
    uint32_t drops; /* as it began */
    uint64_t iterations;
    uint64_t longest_work;
} OpenLoop;

static inline void loop_record_add_grain(LoopRecord *loop, const OpenLoop *entry, uint64_t work)
{
    static const uint8_t core_bits[GRAIN_CORE_COUNTS] = {1, 3, 6};
    const uint64_t many = 1024; /* so that most entries need no division */
    uint64_t iterations = entry->iterations;
    uint64_t mean_work = iterations > 1 && iterations < many && work > many ? work / iterations : 0;
    for (size_t i = 0; i < GRAIN_CORE_COUNTS; i++) {
        uint64_t most = mean_work ? mean_work * (((iterations - 1) >> core_bits[i]) + 1) : work >> core_bits[i];
        loop->shared_work[i] += most > entry->longest_work ? most : entry->longest_work;
    }
    loop->outer_entries++;
    loop->outer_iterations += iterations;
    loop->work += work;
    loop->critical_work += entry->longest_work;
}

/* `thread_work` and `drops` are as the entry ends. */
static inline void loop_record_close(LoopRecord *loop, const OpenLoop *entry, uint64_t thread_work, uint32_t drops)
{
    uint64_t work = thread_work - entry->open.started_work;
    loop->entries++;
    loop->iterations += entry->iterations;
    loop->doubts |= drops == entry->drops ? 0 : DOUBT_DROPPED;
    if (entry->iterations > loop->most_iterations)
        loop->most_iterations = entry->iterations;
    if (entry->open.is_tracked && entry->iterations > loop->most_tracked_iterations)
        loop->most_tracked_iterations = entry->iterations;
    if (!entry->open.is_outermost)
        return;
    loop_record_add_grain(loop, entry, work);
    loop->parent_lead += entry->parent == loop->parent ? (int64_t)work : -(int64_t)work;
    if (loop->parent_lead < 0) {
        loop->parent = entry->parent;
        loop->parent_lead = -loop->parent_lead;
    }
}

/* Each item starts with one of those. */
typedef struct {
    StoreRef items;
    uint32_t item_bytes;
    uint32_t count;
    uint32_t capacity;
} OpenStack;

typedef struct {
    StoreRef next;
    int32_t process, id; /* a vfork's child is a thread of its parent's records */
    uint32_t number;
    uint64_t work;
    OpenStack calls, loops;
} ThreadRecord;

typedef struct {
    StoreRef next;
    int32_t id;
    StoreRef threads, edges, functions, loops, links;
    uint32_t drops;
    uint64_t peak_shadow_bytes;
    bool has_lost_flows;
} ProcessRecord;

typedef struct {
    StoreRef processes;
    bool has_choice; /* only what --within names is tracked */
    uint64_t max_shadow_bytes;
} FlowHeader;

#define FLOW_HEADER ((FlowHeader *)STORE_HEADER->tool)
