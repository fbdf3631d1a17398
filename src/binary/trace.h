/* A function's instructions and the links along which control passes between them. Private to this folder.
 *
 * The nodes after the instructions are hubs. One stands for each jump table, and one for all unknown targets, so that
 * many jumps can share many targets. Code that the entry doesn't lead to has links only among itself. */
#pragma once

#include "binary/callees.h"

enum {
    NO_NODE = -1,
    NO_LINK = -1,
};

typedef struct {
    int from, to;
    int next_in; /* another link to the same node, or NO_LINK */
    bool is_thrown;
} Link;

typedef struct {
    int first_in;
    int search;   /* the last that passed here */
    uint8_t wave; /* in which it was reached, or 0 */
    bool is_jumped_to;
    bool is_pad;
    bool ends_block;
} TraceNode;

typedef struct {
    GArray *instructions; /* by address */
    GArray *nodes;
    GArray *links;
    int entry;
} Trace;

/* The function must not be empty. */
Trace trace_function(const Function *function, Callees *callees);
void trace_clear(Trace *trace);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Trace, trace_clear)

static inline const Instruction *trace_instruction(const Trace *trace, int node)
{
    return &g_array_index(trace->instructions, Instruction, node);
}

static inline TraceNode *trace_node(const Trace *trace, int node)
{
    return &g_array_index(trace->nodes, TraceNode, node);
}

static inline int trace_first_hub(const Trace *trace)
{
    return (int)trace->instructions->len;
}
