/* The outermost loop around an instruction is what it can both reach and be reached from. Without the instructions at
 * which that loop is entered, the same gives the next loop in. */
#include "binary/loops.h"

#include "arch/x86_64/instruction.h"
#include "base/scoped.h"
#include "binary/by_addr.h"

enum {
    MOST_INSTRUCTIONS = 1 << 18,
    NO_NODE = -1,
};

typedef enum {
    FORWARDS,
    BACKWARDS,
} Direction;

typedef struct {
    int from, to;
} Edge;

/* The node after the last instruction stands for every indirect jump: it leads to all code that nothing else does. */
typedef struct {
    GArray *instructions;
    GArray *edges;
    int node_count;
    GArray **neighbours[BACKWARDS + 1];
} Graph;

static const Instruction *instruction_of(const Graph *graph, int node)
{
    return &g_array_index(graph->instructions, Instruction, node);
}

static int node_at(const Graph *graph, uint64_t addr)
{
    int node = (int)by_addr_count_up_to(graph->instructions, addr) - 1;
    return node >= 0 && addr < instruction_end(instruction_of(graph, node)) ? node : NO_NODE;
}

static void decode_part(const Graph *graph, Module *module, Range part)
{
    Instruction instruction;
    for (uint64_t addr = part.start; addr < part.end && graph->instructions->len < MOST_INSTRUCTIONS;
         addr = instruction_end(&instruction)) {
        size_t available;
        const uint8_t *bytes = module_bytes(module, addr, &available);
        if (!bytes || !instruction_decode(bytes, available, addr, &instruction))
            return;
        g_array_append_val(graph->instructions, instruction);
    }
}

static void add_edge(const Graph *graph, int from, int to)
{
    if (to == NO_NODE)
        return;
    g_array_append_vals(graph->edges, &(Edge){from, to}, 1);
    g_array_append_val(graph->neighbours[FORWARDS][from], to);
    g_array_append_val(graph->neighbours[BACKWARDS][to], from);
}

static void add_edges(const Graph *graph, uint64_t entry_addr)
{
    int dispatch = graph->node_count - 1;
    for (int node = 0; node < dispatch; node++) {
        const Instruction *instruction = instruction_of(graph, node);
        if (instruction_falls_through(instruction))
            add_edge(graph, node, node_at(graph, instruction_end(instruction)));
        if (instruction_is_direct_jump(instruction))
            add_edge(graph, node, node_at(graph, instruction->target));
        if (instruction->flow == FLOW_JUMP_INDIRECT && !instruction->pc_operand)
            add_edge(graph, node, dispatch);
    }
    for (int node = 0; node < dispatch; node++)
        if (graph->neighbours[BACKWARDS][node]->len == 0 && instruction_of(graph, node)->addr != entry_addr)
            add_edge(graph, dispatch, node);
}

static Graph graph_of(const Function *function)
{
    Graph graph = {g_array_new(FALSE, FALSE, sizeof(Instruction)), .edges = g_array_new(FALSE, FALSE, sizeof(Edge))};
    for (size_t i = 0; i < FUNCTION_MAX_PARTS; i++)
        decode_part(&graph, function->module, function->parts[i]);
    by_addr_sort(graph.instructions);
    graph.node_count = (int)graph.instructions->len + 1;
    for (Direction direction = FORWARDS; direction <= BACKWARDS; direction++) {
        graph.neighbours[direction] = g_new0(GArray *, graph.node_count);
        for (int node = 0; node < graph.node_count; node++)
            graph.neighbours[direction][node] = g_array_new(FALSE, FALSE, sizeof(int));
    }
    add_edges(&graph, function_entry(function));
    return graph;
}

static void graph_clear(Graph *graph)
{
    for (Direction direction = FORWARDS; direction <= BACKWARDS; direction++) {
        for (int node = 0; node < graph->node_count; node++)
            g_array_unref(graph->neighbours[direction][node]);
        g_free(graph->neighbours[direction]);
    }
    g_array_unref(graph->instructions);
    g_array_unref(graph->edges);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Graph, graph_clear)

/* Leaves in the set only what can be reached within it, in one step or more. */
static void keep_reachable(const Graph *graph, int start, Direction direction, bool *is_in)
{
    g_autofree bool *is_reached = g_new0(bool, graph->node_count);
    g_autoptr(GArray) pending = g_array_append_vals(g_array_new(FALSE, FALSE, sizeof(int)), &start, 1);
    for (guint next = 0; next < pending->len; next++) {
        EACH_ITEM (int, node, graph->neighbours[direction][g_array_index(pending, int, next)]) {
            if (is_in[*node] && !is_reached[*node])
                g_array_append_vals(pending, node, 1);
            is_reached[*node] = is_in[*node];
        }
    }
    memcpy(is_in, is_reached, graph->node_count * sizeof *is_in);
}

/* Returns whether the loop had any way in. */
static bool remove_entries(const Graph *graph, int first, bool *is_in)
{
    g_autofree bool *was_in = g_memdup2(is_in, graph->node_count * sizeof *is_in);
    EACH_ITEM (Edge, edge, graph->edges)
        is_in[edge->to] &= was_in[edge->from];
    if (first != NO_NODE)
        is_in[first] = false;
    return memcmp(is_in, was_in, graph->node_count * sizeof *is_in) != 0;
}

static Loop describe(const Graph *graph, const bool *is_in, const GArray *addrs)
{
    Loop loop = {0};
    EACH_ITEM (WeightedAddr, weighted, addrs) {
        int node = node_at(graph, weighted->addr);
        loop.weight += node != NO_NODE && is_in[node] ? weighted->weight : 0;
    }
    EACH_ITEM (Edge, edge, graph->edges)
        if (is_in[edge->from] && is_in[edge->to] && edge->from < graph->node_count - 1 &&
            (edge->to <= edge->from || edge->to == graph->node_count - 1))
            loop.closing_addr = MAX(loop.closing_addr, instruction_of(graph, edge->from)->addr);
    return loop;
}

bool loop_find_heavy(const Function *function, const GArray *addrs, double least_weight, Loop *loop)
{
    WeightedAddr heaviest = {0};
    EACH_ITEM (WeightedAddr, weighted, addrs)
        heaviest = weighted->weight > heaviest.weight ? *weighted : heaviest;
    g_auto(Graph) graph = graph_of(function);
    int start = node_at(&graph, heaviest.addr);
    g_autofree bool *is_in = memset(g_new(bool, graph.node_count), true, graph.node_count * sizeof(bool));
    *loop = (Loop){0};
    while (start != NO_NODE && is_in[start]) {
        keep_reachable(&graph, start, FORWARDS, is_in);
        keep_reachable(&graph, start, BACKWARDS, is_in);
        Loop inner = describe(&graph, is_in, addrs);
        if (!is_in[start] || inner.weight < least_weight)
            break;
        inner.depth = loop->depth + 1;
        *loop = inner;
        if (!remove_entries(&graph, node_at(&graph, function_entry(function)), is_in))
            break;
    }
    return loop->depth > 0;
}
