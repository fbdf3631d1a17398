#include "report/flow/control_graph.h"

#include "base/join.h"
#include "base/scoped.h"

#include <stdlib.h>

enum {
    MOST_NODES = 36,
    CALLERS_KEPT = 4, /* of those nodes, for the sake of their callees' work */
    MOST_EDGES = 90,
    EDGES_OF_A_CROWD = 40, /* kept where there are more, beside the heaviest way in and out of each node */
    NEAR_LINES = 30,
};

static FlowNode *node_drawn_as(FlowNode *node)
{
    FlowNode *drawn = node;
    while (drawn->merged_into)
        drawn = drawn->merged_into;
    if (node != drawn)
        node->merged_into = drawn;
    return drawn;
}

static void node_merge(FlowNode *into, FlowNode *node)
{
    node->merged_into = into;
    into->blocks += node->blocks;
    into->instructions += node->instructions;
    into->work += node->work;
    into->callee_work += node->callee_work;
}

static void node_extend_lines(FlowNode *node, int line)
{
    if (line > node->last_line && line - (int64_t)node->line <= NEAR_LINES)
        node->last_line = line;
}

static void node_append(FlowNode *first, FlowNode *next)
{
    node_merge(first, next);
    if (next->file == first->file) {
        node_extend_lines(first, next->line);
        node_extend_lines(first, next->last_line);
    }
    EACH_ITEM (Callee, callee, next->callees)
        node_add_callee(first, *callee);
}

static void count_edges(const ControlGraph *graph)
{
    EACH_POINTER (FlowNode, node, graph->nodes)
        node->edges_in = node->edges_out = 0;
    EACH_ITEM (FlowEdge, edge, graph->edges) {
        edge->from->edges_out++;
        edge->to->edges_in++;
    }
}

static bool edge_is_straight(const FlowEdge *edge)
{
    const FlowNode *from = edge->from;
    const FlowNode *to = edge->to;
    return from->kind == NODE_CODE && to->kind == NODE_CODE && from->edges_out == 1 && to->edges_in == 1 &&
           from->region == to->region && from->count == to->count && !edge->is_indirect;
}

/* An edge that ends up inside a node loses its count. */
static void join_chains(const ControlGraph *graph)
{
    EACH_POINTER (FlowNode, node, graph->nodes) {
        int last_line = node->last_line;
        node->last_line = node->line;
        node_extend_lines(node, last_line);
    }
    count_edges(graph);
    EACH_ITEM (FlowEdge, edge, graph->edges) {
        if (edge_is_straight(edge) && node_drawn_as(edge->from) != edge->to) {
            node_append(node_drawn_as(edge->from), edge->to);
            edge->count = 0;
        }
    }
}

static int compare_heaviest_nodes_first(const void *left, const void *right)
{
    const FlowNode *a = *(FlowNode *const *)left;
    const FlowNode *b = *(FlowNode *const *)right;
    return COMPARE(b->work, a->work) ?: COMPARE(a->number, b->number);
}

static int compare_heaviest_with_callees_first(const void *left, const void *right)
{
    const FlowNode *a = *(FlowNode *const *)left;
    const FlowNode *b = *(FlowNode *const *)right;
    return COMPARE((double)b->work + b->callee_work, (double)a->work + a->callee_work);
}

static void fold_node(ControlGraph *graph, FlowNode *node)
{
    Region *region = node->region;
    while (!region->is_drawn)
        region = region->parent;
    region->cold = region->cold ?: control_graph_add_node(graph, NODE_COLD, region);
    node_merge(region->cold, node);
    graph->cold_blocks += node->blocks;
    graph->cold_work += node->work;
}

static void fold_cold_nodes(ControlGraph *graph)
{
    g_autoptr(GPtrArray) code = g_ptr_array_new();
    EACH_POINTER (FlowNode, node, graph->nodes)
        if (node->kind == NODE_CODE && !node->merged_into)
            g_ptr_array_add(code, node);
    g_ptr_array_sort(code, compare_heaviest_with_callees_first);
    if (code->len > CALLERS_KEPT)
        qsort(code->pdata + CALLERS_KEPT, code->len - CALLERS_KEPT, sizeof(gpointer), compare_heaviest_nodes_first);
    for (guint i = 0; i < MIN(code->len, MOST_NODES); i++)
        for (Region *region = ((FlowNode *)code->pdata[i])->region; region; region = region->parent)
            region->is_drawn = true;
    for (guint i = MOST_NODES; i < code->len; i++)
        fold_node(graph, code->pdata[i]);
}

static int compare_ends(const void *left, const void *right)
{
    const FlowEdge *a = left;
    const FlowEdge *b = right;
    return COMPARE(a->from->number, b->from->number) ?: COMPARE(a->to->number, b->to->number) ?: COMPARE(a->is_indirect, b->is_indirect);
}

/* Moves the edges to the nodes that are drawn, and adds up those that then coincide. */
static void merge_edges(ControlGraph *graph)
{
    guint kept = 0;
    EACH_ITEM (FlowEdge, edge, graph->edges) {
        edge->from = node_drawn_as(edge->from);
        edge->to = node_drawn_as(edge->to);
        if (edge->count > 0 && (edge->from != edge->to || edge->from->kind != NODE_COLD))
            g_array_index(graph->edges, FlowEdge, kept++) = *edge;
    }
    g_array_set_size(graph->edges, kept);
    JOIN_ALIKE(FlowEdge, graph->edges, compare_ends, count);
}

static int compare_heaviest_edges_first(const void *left, const void *right)
{
    return COMPARE(((const FlowEdge *)right)->count, ((const FlowEdge *)left)->count);
}

/* In a threaded interpreter every handler jumps to every other. */
static void omit_light_edges(ControlGraph *graph)
{
    g_autoptr(GArray) all = graph->edges;
    graph->edges = g_array_new(FALSE, FALSE, sizeof(FlowEdge));
    count_edges(graph);
    g_array_sort(all, compare_heaviest_edges_first);
    guint most = all->len <= MOST_EDGES ? all->len : EDGES_OF_A_CROWD;
    EACH_ITEM (FlowEdge, edge, all) {
        graph->jumps += edge->count;
        if (graph->edges->len < most || edge->from->edges_out == 0 || edge->to->edges_in == 0) {
            g_array_append_val(graph->edges, *edge);
            edge->from->edges_out += edge->from != edge->to;
            edge->to->edges_in += edge->from != edge->to;
        } else {
            graph->omitted_edges++;
            graph->omitted_jumps += edge->count;
        }
    }
}

void control_graph_fold(ControlGraph *graph)
{
    join_chains(graph);
    fold_cold_nodes(graph);
    merge_edges(graph);
    omit_light_edges(graph);
}
