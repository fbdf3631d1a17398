/* The children of the [folded] roots are the nodes of a call graph. Work flows up its edges, from callees to callers,
 * until it reaches contexts of the real tree. None is lost on the way, so `main` gets all that it would have had.
 *
 * Nodes that call each other are swept together, callees first, again and again as work goes round among them. In one
 * sweep no work passes a node twice, so a node is credited with its best sweep: a recursion inflates nothing. */
#include "profile/overflow.h"

#include "base/scoped.h"
#include "profile/draft_rows.h"
#include "profile/grouping.h"

enum {
    MAX_SWEEPS = 64
};

typedef uint32_t NodeId;

typedef struct {
    ContextId context;
    double calls;   /* from other contexts */
    double waiting; /* work that has yet to go on to its callers */
    double left;    /* work that it has passed out of its cycle */
    double total;
    uint32_t visit, low_visit, next_edge; /* for the search for cycles */
    NodeId cycle;                         /* the first node to be visited in it; 0 until it is known */
    bool recurs;
} Node;

struct Overflow {
    double *adopted; /* these two by context */
    bool *is_called_under;
    double *counted_twice; /* by function */
};

typedef struct {
    const Counts *counts;
    Overflow *overflow;
    GArray *nodes;
    NodeId *node_of; /* by context: the node whose subtree holds it */
    Grouping edges_in, edges_out;
    GArray *unplaced; /* NodeId: finished, and of no cycle yet */
    uint32_t clock;
} Graph;

static Node *node_at(const Graph *graph, NodeId id)
{
    return &g_array_index(graph->nodes, Node, id - 1);
}

static const FoldedCall *edge_at(const Graph *graph, uint32_t edge)
{
    return &g_array_index(graph->counts->folded_calls, FoldedCall, edge - 1);
}

/* A jump into the middle of a function counts no call, and still brings work. */
static double edge_weight(const FoldedCall *edge)
{
    return (double)MAX(edge->count, 1);
}

static uint32_t callee_node(uint32_t edge, const void *data)
{
    const Graph *graph = data;
    NodeId callee = graph->node_of[edge_at(graph, edge)->callee];
    return callee && callee != graph->node_of[edge_at(graph, edge)->context] ? callee : NO_GROUP;
}

static uint32_t caller_node(uint32_t edge, const void *data)
{
    const Graph *graph = data;
    return callee_node(edge, graph) == NO_GROUP ? NO_GROUP : graph->node_of[edge_at(graph, edge)->context];
}

static bool is_folded_root(const Draft *draft, const ContextRow *row)
{
    const FunctionRow *function = row->key.parent ? NULL : draft_function_row(draft, row->key.function);
    return function && !function->module && g_str_equal(function->name, FOLDED_ROOT_NAME);
}

static void graph_find_nodes(Graph *graph, const Draft *draft, const uint64_t *subtree_totals)
{
    const Counts *counts = graph->counts;
    for (ContextId id = 1; id <= counts->contexts->len; id++) {
        ContextId parent = counts_context(counts, id)->key.parent;
        if (parent && is_folded_root(draft, counts_context(counts, parent))) {
            Node node = {id, .waiting = (double)subtree_totals[id]};
            graph->node_of[id] = g_array_append_val(graph->nodes, node)->len;
        } else {
            graph->node_of[id] = graph->node_of[parent];
        }
    }
}

static void graph_find_edges(Graph *graph)
{
    guint edges = graph->counts->folded_calls->len;
    graph->edges_in = grouping_make(edges, graph->nodes->len, callee_node, graph);
    graph->edges_out = grouping_make(edges, graph->nodes->len, caller_node, graph);
    for (uint32_t edge = 1; edge <= edges; edge++) {
        if (callee_node(edge, graph) == NO_GROUP)
            continue;
        node_at(graph, callee_node(edge, graph))->calls += edge_weight(edge_at(graph, edge));
        graph->overflow->is_called_under[edge_at(graph, edge)->context] = true;
    }
}

static bool edge_is_within_cycle(const Graph *graph, const FoldedCall *edge)
{
    NodeId caller = graph->node_of[edge->context];
    return caller && node_at(graph, caller)->cycle == node_at(graph, graph->node_of[edge->callee])->cycle;
}

static void pass_up(const Graph *graph, const FoldedCall *edge, double work)
{
    NodeId caller = graph->node_of[edge->context];
    if (caller)
        node_at(graph, caller)->waiting += work;
    else
        graph->overflow->adopted[edge->context] += work;
    if (!edge_is_within_cycle(graph, edge))
        node_at(graph, graph->node_of[edge->callee])->left += work;
}

static void sweep_node(const Graph *graph, NodeId id)
{
    Node *node = node_at(graph, id);
    node->total = MAX(node->total, node->left + node->waiting);
    Group edges = grouping_find(&graph->edges_in, id);
    for (uint32_t i = 0; i < edges.count; i++) {
        const FoldedCall *edge = edge_at(graph, edges.members[i]);
        pass_up(graph, edge, node->waiting * edge_weight(edge) / node->calls);
    }
    node->waiting = 0;
}

/* Passes work out of a cycle, so much for each call into it. Returns the number of those. */
static double drain_cycle(const Graph *graph, const NodeId *cycle, guint size, double work_per_call)
{
    double calls = 0;
    for (guint i = 0; i < size; i++) {
        Group edges = grouping_find(&graph->edges_in, cycle[i]);
        for (uint32_t j = 0; j < edges.count; j++) {
            const FoldedCall *edge = edge_at(graph, edges.members[j]);
            if (!edge_is_within_cycle(graph, edge)) {
                pass_up(graph, edge, work_per_call * edge_weight(edge));
                calls += edge_weight(edge);
            }
        }
        Node *node = node_at(graph, cycle[i]);
        node->total = MAX(node->total, node->left);
    }
    return calls;
}

static void sweep_cycle(const Graph *graph, const NodeId *cycle, guint size)
{
    double circling = 1;
    for (int sweep = 0; sweep < MAX_SWEEPS && circling >= 1; sweep++) {
        for (guint i = 0; i < size; i++)
            sweep_node(graph, cycle[i]);
        circling = 0;
        for (guint i = 0; i < size; i++)
            circling += node_at(graph, cycle[i])->waiting;
    }
    double calls = drain_cycle(graph, cycle, size, 0);
    drain_cycle(graph, cycle, size, circling / MAX(calls, 1));
}

/* The nodes that were visited after the head, and are of no cycle yet, are its own. Its callees have been swept. */
static void close_cycle(Graph *graph, NodeId head)
{
    const NodeId *unplaced = (const NodeId *)(void *)graph->unplaced->data;
    guint first = graph->unplaced->len;
    while (first > 0 && node_at(graph, unplaced[first - 1])->visit >= node_at(graph, head)->visit)
        node_at(graph, unplaced[--first])->cycle = head;
    guint size = graph->unplaced->len - first;
    for (guint i = 0; i < size; i++)
        node_at(graph, unplaced[first + i])->recurs = size > 1;
    sweep_cycle(graph, unplaced + first, size);
    g_array_set_size(graph->unplaced, first);
}

/* Tarjan's search for strongly connected components, with a stack of its own since the graph can be deep. */
static void sweep_from(Graph *graph, NodeId start)
{
    g_autoptr(GArray) path = ROWS_OF(NodeId);
    g_array_append_val(path, start);
    while (path->len > 0) {
        NodeId id = g_array_index(path, NodeId, path->len - 1);
        Node *node = node_at(graph, id);
        if (!node->visit)
            node->visit = node->low_visit = ++graph->clock;
        Group edges = grouping_find(&graph->edges_out, id);
        NodeId callee = node->next_edge < edges.count ? callee_node(edges.members[node->next_edge], graph) : 0;
        if (!callee) {
            g_array_set_size(path, path->len - 1);
            g_array_append_val(graph->unplaced, id);
            if (node->low_visit == node->visit)
                close_cycle(graph, id);
        } else if (!node_at(graph, callee)->visit) {
            g_array_append_val(path, callee);
        } else {
            if (!node_at(graph, callee)->cycle)
                node->low_visit = MIN(node->low_visit, node_at(graph, callee)->low_visit);
            node->next_edge++;
        }
    }
}

/* Starting where the real tree calls, so that most edges run with the sweeps. A node can also have been
 * reached without an edge, on the way down to a fork. */
static void graph_sweep(Graph *graph)
{
    Group entries = grouping_find(&graph->edges_out, 0);
    for (uint32_t i = 0; i < entries.count; i++)
        if (!node_at(graph, callee_node(entries.members[i], graph))->visit)
            sweep_from(graph, callee_node(entries.members[i], graph));
    for (NodeId id = 1; id <= graph->nodes->len; id++)
        if (!node_at(graph, id)->visit)
            sweep_from(graph, id);
}

static void graph_credit_contexts(const Graph *graph, const uint64_t *subtree_totals)
{
    Overflow *overflow = graph->overflow;
    for (ContextId id = graph->counts->contexts->len; id > 0; id--) {
        ContextId parent = counts_context(graph->counts, id)->key.parent;
        if (graph->node_of[id] == graph->node_of[parent]) {
            overflow->adopted[parent] += overflow->adopted[id];
            overflow->is_called_under[parent] |= overflow->is_called_under[id];
        }
    }
    EACH_ITEM (Node, node, graph->nodes)
        overflow->adopted[node->context] = MAX(node->total - (double)subtree_totals[node->context], 0);
}

/* A function that recurs past the limit is taken to do so under its real contexts, as far as they adopt any work. */
static void graph_find_overlaps(const Graph *graph, guint functions)
{
    Overflow *overflow = graph->overflow;
    g_autofree double *adopted = g_new0(double, functions + 1);
    for (ContextId id = 1; id <= graph->counts->contexts->len; id++)
        if (!graph->node_of[id])
            adopted[counts_context(graph->counts, id)->key.function] += overflow->adopted[id];
    EACH_ITEM (Node, node, graph->nodes) {
        FunctionId function = counts_context(graph->counts, node->context)->key.function;
        if (node->recurs)
            overflow->counted_twice[function] = MIN(overflow->counted_twice[function] + node->total, adopted[function]);
    }
}

static bool has_folded_root(const Draft *draft)
{
    EACH_ITEM (ContextRow, row, draft->counts->contexts)
        if (is_folded_root(draft, row))
            return true;
    return false;
}

Overflow *overflow_share_out(const Draft *draft, const uint64_t *subtree_totals)
{
    if (!has_folded_root(draft))
        return NULL;
    guint contexts = draft->counts->contexts->len;
    Overflow *overflow = g_new(Overflow, 1);
    *overflow =
        (Overflow){g_new0(double, contexts + 1), g_new0(bool, contexts + 1), g_new0(double, draft->functions->len + 1)};
    g_autoptr(GArray) nodes = ROWS_OF(Node);
    g_autoptr(GArray) unplaced = ROWS_OF(NodeId);
    g_autofree NodeId *node_of = g_new0(NodeId, contexts + 1);
    Graph graph = {draft->counts, overflow, nodes, node_of, .unplaced = unplaced};
    graph_find_nodes(&graph, draft, subtree_totals);
    graph_find_edges(&graph);
    graph_sweep(&graph);
    graph_credit_contexts(&graph, subtree_totals);
    graph_find_overlaps(&graph, draft->functions->len);
    grouping_clear(&graph.edges_in);
    grouping_clear(&graph.edges_out);
    return overflow;
}

void overflow_free(Overflow *overflow)
{
    g_free(overflow->adopted);
    g_free(overflow->is_called_under);
    g_free(overflow->counted_twice);
    g_free(overflow);
}

bool overflow_is_called_under(const Overflow *overflow, ContextId context)
{
    return overflow && overflow->is_called_under[context];
}

double overflow_adopted(const Overflow *overflow, ContextId context)
{
    return overflow ? overflow->adopted[context] : 0;
}

double overflow_counted_twice(const Overflow *overflow, FunctionId function)
{
    return overflow ? overflow->counted_twice[function] : 0;
}
