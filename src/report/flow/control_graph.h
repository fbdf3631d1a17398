/* A subject's control flow, cut down to what fits a picture.
 *
 * Blocks that always follow one another are joined into one node. Past a limit, the lightest nodes are folded: those
 * of each loop that is still drawn into one node, and those outside all such loops into another. */
#pragma once

#include "report/flow/subject.h"

typedef struct Region Region;

/* A loop, or the whole subject. */
struct Region {
    const json_t *loop; /* NULL for the whole */
    Region *parent;
    bool is_drawn;
    struct FlowNode *cold; /* what was folded here, or NULL */
};

typedef enum {
    NODE_CODE,
    NODE_COLD,
    NODE_ENTRY, /* stands for all that leads into the subject */
    NODE_EXIT,  /* and for all that follows a loop */
} NodeKind;

typedef struct {
    FunctionId function;
    uint64_t count;
    bool is_indirect;
} Callee;

typedef struct FlowNode {
    NodeKind kind;
    guint number;
    Region *region;
    struct FlowNode *merged_into; /* NULL if it is drawn */
    int32_t offset;               /* these four are of its first block */
    const char *file;
    int line;
    uint64_t count;
    int last_line; /* the greatest in that file, near enough to be of the same code */
    uint64_t blocks, instructions;
    uint64_t work;      /* the instructions that it ran */
    double callee_work; /* an estimate, only for choosing what to draw */
    GArray *callees;    /* Callee */
    guint edges_in, edges_out;
} FlowNode;

typedef struct {
    FlowNode *from, *to;
    uint64_t count;
    bool is_indirect;
} FlowEdge;

typedef struct {
    GPtrArray *regions; /* the whole first, and each loop after its parent */
    GPtrArray *nodes;
    GArray *edges; /* those to draw, heaviest first */
    GStringChunk *files;
    uint64_t blocks, work;
    uint64_t cold_blocks, cold_work;
    uint64_t jumps; /* along all edges between the nodes that are drawn */
    uint64_t omitted_edges, omitted_jumps;
} ControlGraph;

ControlGraph control_graph_read(const Subject *subject);
void control_graph_fold(ControlGraph *graph);
void control_graph_clear(ControlGraph *graph);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ControlGraph, control_graph_clear)

FlowNode *control_graph_add_node(ControlGraph *graph, NodeKind kind, Region *region);
void node_add_callee(FlowNode *node, Callee callee);
