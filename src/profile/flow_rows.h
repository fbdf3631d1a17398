/* What `sonde flow` adds to a draft: graphs, loops, and what flows between them. Work is counted in instructions.
 * The draft copies every string, and any may be NULL. Use it from one thread. */
#pragma once

#include "profile/draft.h"

typedef uint32_t LoopId;

enum {
    CORE_COUNTS = 3
};

/* For which speed-ups are estimated. */
#define CORES_AT(index) ((index) == 0 ? 2U : (index) == 1 ? 8U : 64U)

/* A line of the program's own source: what a library does is charged to the call. */
typedef struct {
    FunctionId function;
    const char *file;
    int line;
} SourceSpot;

/* What running something in parallel would bring. All but `share` and `instructions` are estimates. */
typedef struct {
    uint64_t instructions; /* callees included, and recursion once */
    double share;
    double unit_instructions;     /* of a mean iteration or call */
    double critical_instructions; /* what is left of `instructions` on any number of cores, or UNMEASURED */
    double speedups[CORE_COUNTS]; /* of the whole program, or UNMEASURED */
    uint32_t rank;                /* by gain, among the recommended loops and tasks together; 0 for the others */
} Grain;

typedef enum {
    VERDICT_PARALLEL,
    VERDICT_REDUCTION,
    VERDICT_UNKNOWN,
    VERDICT_SERIAL,
} LoopVerdict;

/* A loop of the source, with all the copies that the compiler made of it in one place. */
typedef struct {
    LoopId parent; /* the loop in which it did most work, perhaps a caller's; it has a lower id */
    SourceSpot spot;
    const char *inlined; /* the function that it was written in, if that is not spot.function */
    int32_t offset;      /* of the head of its busiest copy */
    uint32_t copies;
    uint32_t lanes; /* the elements that an iteration of that copy handles at once; 1 unless it is vectorised */
    uint64_t entries, iterations, most_iterations;
    LoopVerdict verdict;
    const char *reason; /* one line of clauses, without a full stop */
    const char *clause; /* "parallel for private(t) reduction(+:sum)"; NULL unless it can run in parallel */
    Grain grain;
} LoopRow;

LoopId draft_add_loop(Draft *draft, const LoopRow *loop);

typedef enum {
    DEPENDENCE_RAW,
    DEPENDENCE_WAR,
    DEPENDENCE_WAW,
} DependenceKind;

typedef enum {
    THROUGH_MEMORY,
    THROUGH_REGISTER,
    THROUGH_KERNEL,
} Medium;

/* One that a loop carries. Those of its private and induction variables have no row. */
typedef struct {
    LoopId loop;
    DependenceKind kind;
    SourceSpot from, to;
    const char *variable;
    uint64_t distance; /* the least, in iterations of the compiled loop; 0 if it is not known */
    uint64_t count;
    Medium medium;
    bool is_blocking; /* otherwise it belongs to a reduction */
    bool is_exact;    /* otherwise the first end, the distance or the count is an estimate */
} DependenceRow;

void draft_add_dependence(Draft *draft, const DependenceRow *dependence);

typedef struct {
    LoopId loop;
    const char *name;
    const char *role;      /* induction, private, lastprivate or reduction */
    const char *operation; /* of a reduction: + * & | ^ min max argmin argmax */
} LoopVariableRow;

void draft_add_loop_variable(Draft *draft, const LoopVariableRow *variable);

/* Reads of what another line wrote, where no loop carries it. */
typedef struct {
    SourceSpot from, to;
    const char *variable;
    uint64_t count;
} DataFlowRow;

void draft_add_data_flow(Draft *draft, const DataFlowRow *flow);

/* Calls in one function that did not depend on each other. */
typedef struct {
    SourceSpot spot;   /* of the first */
    LoopId loop;       /* around them in that function */
    const char *calls; /* "left (tree.c:10), right (tree.c:11)" */
    uint32_t call_count;
    bool is_recursive;
    Grain grain;
} TaskRow;

void draft_add_task(Draft *draft, const TaskRow *task);

/* Bytes that one thread wrote and another then read. */
typedef struct {
    int32_t process, from_thread, to_thread;
    FunctionId from_function, to_function;
    uint64_t bytes;
} ThreadFlowRow;

void draft_add_thread_flow(Draft *draft, const ThreadFlowRow *flow);

/* A basic block, over all contexts. A call ends one. */
typedef struct {
    SourceSpot spot; /* of its first instruction */
    int last_line;   /* of its last instruction, or 0 if that is in another file */
    int32_t offset;
    uint32_t instructions;
    uint64_t count;
    LoopId loop; /* the innermost around it in its function */
} GraphBlockRow;

void draft_add_graph_block(Draft *draft, const GraphBlockRow *block);

typedef enum {
    EDGE_DIRECT, /* a jump, a branch either way, or from a call to what follows it */
    EDGE_INDIRECT,
    EDGE_CALL, /* tail calls too */
    EDGE_INDIRECT_CALL,
} EdgeKind;

typedef struct {
    FunctionId from_function, to_function;
    int32_t from_offset, to_offset; /* of the blocks */
    EdgeKind kind;
    uint64_t count;
} GraphEdgeRow;

void draft_add_graph_edge(Draft *draft, const GraphEdgeRow *edge);

/* For the `functions` table. `total_instructions` is 0 for the system's code, whose calls are not followed. */
void draft_set_function_work(Draft *draft, FunctionId function, uint64_t calls, uint64_t self_instructions,
                             uint64_t total_instructions);
