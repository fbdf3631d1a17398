/* A function's basic blocks and its nest of loops, from its code alone. Addresses are the module's.
 *
 * A loop is a set of blocks of which each can lead to each. Its heads are those at which it can be entered, and the
 * loops inside it are what is left without the edges to them. Nests are cut off at a depth of 16. */
#pragma once

#include "binary/module.h"

enum {
    NO_LOOP = -1
};

/* It ends at a jump, a branch, a return or a call that never returns, or where another starts. Other calls don't end
 * it. */
typedef struct {
    Range addrs;
    int loop;           /* the innermost, or NO_LOOP */
    bool is_head;       /* of that loop */
    bool is_test;       /* a head that can leave its loop and doesn't close it: the loop is tested at the top */
    uint64_t last_addr; /* of its last instruction */
} FlowBlock;

typedef struct {
    int parent;         /* a lower index, or NO_LOOP */
    uint64_t head_addr; /* the lowest */
    bool has_several_heads;
    uint64_t closing_addr; /* of its last jump backwards, which has the line of its `for` or `while` */
} FlowLoop;

typedef struct {
    GArray *blocks; /* FlowBlock, by address */
    GArray *loops;  /* FlowLoop */
} FlowGraph;

/* Remembers what it has learnt of callees and imports. The modules must outlive it. Use it from one thread. */
typedef struct FlowReader FlowReader;

FlowReader *flow_reader_new(void);
void flow_reader_free(FlowReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FlowReader, flow_reader_free)

/* Empty for a function that is too large. */
FlowGraph flow_graph_read(FlowReader *reader, const Function *function);
void flow_graph_clear(FlowGraph *graph);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(FlowGraph, flow_graph_clear)

/* The block that holds an address, or NULL. */
const FlowBlock *flow_graph_block_at(const FlowGraph *graph, uint64_t addr);
