/* What a run under the flow tool showed, checked and added up over its processes: the graph of the code that ran, its
 * loops, and the links between its instructions. It owns all of them. Use it from one thread. */
#pragma once

#include "arch/x86_64/operation.h"
#include "flow/planner.h"
#include "profile/flow_rows.h"
#include "profile/place.h"
#include "translate/atlas.h"

typedef struct Routine Routine;
typedef struct Node Node;
typedef struct MachineLoop MachineLoop;

typedef struct Arc {
    Node *from, *to;
    struct Arc *next_out, *next_in;
    uint64_t count;
    EdgeKind kind;
} Arc;

/* A basic block. Calls end one. */
struct Node {
    Routine *routine;
    int32_t offset;
    uint32_t size, instructions, last_length;
    uint64_t count;
    Arc *out, *in; /* within its routine */
    Arc *calls;
    int loop; /* in the routine's plan, or -1 */
    bool ends_indirectly, ends_in_call;
    uint32_t index; /* among the routine's */

    /* Of an entry of a PLT, where they are known. */
    const char *import;
    const Node *bound;

    /* See liveness.h. */
    Flow flow : 8;
    bool calls_kernel;
    LocationSet uses, sets, variadic_arguments, arguments;
    LocationSet needed; /* at its start, by the function's own instructions and its callees */
    LocationSet live;   /* those, and what it may leave as its result */
};

/* A read of something that the program wrote. */
typedef struct {
    int32_t offset; /* of the end that is in this routine */
    Place other;
} Contact;

struct Routine {
    FunctionId id;
    const Function *function; /* NULL where the code is not at hand */
    const Plan *plan;
    GPtrArray *nodes;    /* by offset */
    MachineLoop **loops; /* by the plan's index; NULL for one that never ran */
    GArray *reads;       /* Contact, with the writer */
    GArray *writes;      /* Contact, with the reader */
    GArray *plain_flows; /* the reads of its own writes that no loop carries */
    uint64_t calls, work, critical_work;

    /* See liveness.h. */
    LocationSet clobbered, results;
};

typedef struct {
    LinkKind kind : 8;
    uint8_t traits;
    uint32_t distance;
    Place from, to; /* no function where the system acted outside any call of the program's */
    Place partner;  /* of the end that writes; or none */
    uint64_t count;
    Home homes[2];
} Link;

struct MachineLoop {
    Routine *routine;
    int index;
    LoopRecord totals;
    MachineLoop *parent; /* in which it did most work */
    uint64_t work_in_parent;
    GArray *links;
    struct SourceLoop *source; /* once it has been judged */
};

typedef struct {
    Catalog *catalog;
    const Atlas *atlas;
    const Planner *planner;
    GPtrArray *routines; /* by FunctionId, with gaps */
    GPtrArray *loops;
    GArray *flows;        /* Link */
    GArray *call_links;   /* Link: siblings, followers and calls */
    GArray *thread_flows; /* ThreadFlowRow */
    uint64_t work;
    uint64_t peak_shadow_bytes, drops;
    bool has_lost_flows;
} Observed;

/* Visits each thread that ran. */
typedef void ThreadVisitor(int32_t process, int32_t thread, void *data);

Observed observed_read(Catalog *catalog, const Atlas *atlas, const Planner *planner, ThreadVisitor *visit, void *data);
void observed_clear(Observed *observed);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Observed, observed_clear)

void loop_record_add(LoopRecord *totals, const LoopRecord *record);

/* Finds it or adds it. */
Routine *observed_routine_at(Observed *observed, CodeSpot spot);

static inline Routine *observed_routine(const Observed *observed, FunctionId id)
{
    return id < observed->routines->len ? g_ptr_array_index(observed->routines, id) : NULL;
}

/* NOLINTNEXTLINE(bugprone-macro-parentheses): the first is a declared name */
#define EACH_ROUTINE(routine, observed)                                                                                \
    EACH_POINTER (Routine, routine, (observed)->routines)                                                              \
        if (routine)

static inline uint64_t routine_addr(const Routine *routine, int32_t offset)
{
    return function_entry(routine->function) + (uint64_t)(int64_t)offset;
}

static inline Place routine_place(const Routine *routine, uint64_t addr)
{
    return (Place){routine->id, (int32_t)(addr - function_entry(routine->function))};
}

static inline Place node_last_place(const Node *node)
{
    return (Place){node->routine->id, node->offset + (int32_t)(node->size - node->last_length)};
}

/* Whether one loop of a plan is another, or lies in it. Every loop lies in -1. */
static inline bool plan_loop_is_in(const Plan *plan, int inner, int outer)
{
    while (inner > outer)
        inner = plan_loops(plan)[inner].parent;
    return inner == outer;
}

static inline bool loop_holds(const MachineLoop *loop, const Node *node)
{
    return node->routine == loop->routine && plan_loop_is_in(loop->routine->plan, node->loop, loop->index);
}

static inline bool place_equals(Place a, Place b)
{
    return a.function == b.function && a.offset == b.offset;
}

static inline Place link_writer(const Link *link)
{
    return link->kind == LINK_WAR ? link->to : link->from;
}
