/* The nest is found a level at a time: the components of what edges are left are the next loops, and then the edges
 * between components and those to heads are dropped. */
#include "binary/flow_graph.h"

#include "base/scoped.h"
#include "binary/by_addr.h"
#include "binary/components.h"
#include "binary/trace.h"

enum {
    MOST_FUNCTION_BYTES = 4 << 20,
    MOST_DEPTH = 16,
};

struct FlowReader {
    GHashTable *callees; /* by module */
};

/* The trace's hubs follow the blocks while the nest is built, and have no addresses. */
typedef struct {
    FlowGraph graph;
    const Trace *trace;
    int first_hub;
    int *block_of; /* each of the trace's nodes */
    GArray *edges; /* in the order of their sources */
    GArray *live;  /* those that may be part of a further loop */
} Nest;

static FlowBlock *block_at(const Nest *nest, int index)
{
    return &g_array_index(nest->graph.blocks, FlowBlock, index);
}

static FlowLoop *loop_at(const Nest *nest, int index)
{
    return &g_array_index(nest->graph.loops, FlowLoop, index);
}

static bool starts_block(const Trace *trace, int node)
{
    if (node == 0 || node >= trace_first_hub(trace))
        return true;
    const TraceNode *own = trace_node(trace, node);
    const TraceNode *previous = trace_node(trace, node - 1);
    return own->is_jumped_to || own->is_pad || previous->ends_block || own->wave != previous->wave;
}

static void cut_blocks(Nest *nest)
{
    for (int node = 0; node < (int)nest->trace->nodes->len; node++) {
        if (starts_block(nest->trace, node))
            g_array_append_vals(nest->graph.blocks, &(FlowBlock){.loop = NO_LOOP}, 1);
        int index = nest->block_of[node] = (int)nest->graph.blocks->len - 1;
        if (node >= trace_first_hub(nest->trace))
            continue;
        const Instruction *instruction = trace_instruction(nest->trace, node);
        FlowBlock *block = block_at(nest, index);
        block->addrs = (Range){block->addrs.end ? block->addrs.start : instruction->addr, instruction_end(instruction)};
        block->last_addr = instruction->addr;
        nest->first_hub = index + 1;
    }
}

static int compare_sources(const void *a, const void *b)
{
    return ((const Edge *)a)->from - ((const Edge *)b)->from;
}

static void list_edges(Nest *nest)
{
    EACH_ITEM (Link, link, nest->trace->links)
        if (starts_block(nest->trace, link->to))
            g_array_append_vals(nest->edges, &(Edge){nest->block_of[link->from], nest->block_of[link->to]}, 1);
    g_array_sort(nest->edges, compare_sources);
    g_array_append_vals(nest->live, nest->edges->data, nest->edges->len);
}

static void keep_live(Nest *nest, const int *components)
{
    guint count = 0;
    EACH_ITEM (Edge, edge, nest->live)
        if (components[edge->from] == components[edge->to] && !block_at(nest, edge->to)->is_head)
            g_array_index(nest->live, Edge, count++) = *edge;
    g_array_set_size(nest->live, count);
}

/* Each live edge now lies on a cycle. The sources come in the order of their addresses, and so do the new loops. */
static void add_loops(Nest *nest, const int *components)
{
    int first_new = (int)nest->graph.loops->len;
    EACH_ITEM (Edge, edge, nest->live) {
        FlowBlock *block = block_at(nest, edge->from);
        FlowBlock *root = block_at(nest, components[edge->from]);
        if (root->loop < first_new) {
            g_array_append_vals(nest->graph.loops, &(FlowLoop){.parent = root->loop}, 1);
            root->loop = (int)nest->graph.loops->len - 1;
        }
        block->loop = root->loop;
        FlowLoop *loop = loop_at(nest, block->loop);
        if (edge->to <= edge->from || edge->to >= nest->first_hub)
            loop->closing_addr = MAX(loop->closing_addr, block->last_addr);
    }
}

static void mark_head(Nest *nest, int index, int first_new)
{
    FlowBlock *block = block_at(nest, index);
    if (block->loop < first_new || block->is_head)
        return;
    block->is_head = true;
    FlowLoop *loop = loop_at(nest, block->loop);
    if (index >= nest->first_hub)
        return;
    loop->has_several_heads = loop->head_addr != 0;
    loop->head_addr = MIN(loop->head_addr ?: UINT64_MAX, block->addrs.start);
}

static void mark_heads(Nest *nest, const int *components, int first_new)
{
    mark_head(nest, nest->block_of[nest->trace->entry], first_new);
    EACH_ITEM (Edge, edge, nest->edges)
        if (components[edge->from] != components[edge->to])
            mark_head(nest, edge->to, first_new);
    /* To enter at a hub is to enter at any of its targets. */
    EACH_ITEM (Edge, edge, nest->live)
        if (edge->from >= nest->first_hub && block_at(nest, edge->from)->is_head)
            mark_head(nest, edge->to, first_new);
    /* A loop with no known way in. */
    EACH_ITEM (Edge, edge, nest->live)
        if (!loop_at(nest, block_at(nest, edge->from)->loop)->head_addr)
            mark_head(nest, edge->from, first_new);
}

static void add_level(Nest *nest)
{
    int first_new = (int)nest->graph.loops->len;
    g_autofree int *components =
        components_find((int)nest->graph.blocks->len, (const Edge *)nest->live->data, (int)nest->live->len);
    keep_live(nest, components);
    add_loops(nest, components);
    mark_heads(nest, components, first_new);
    keep_live(nest, components);
}

static bool is_inside(const Nest *nest, int index, int loop)
{
    int around = block_at(nest, index)->loop;
    while (around > loop)
        around = loop_at(nest, around)->parent;
    return around == loop;
}

typedef struct {
    int ways_on; /* that stay in its loop */
    bool closes;
} HeadExits;

/* A test is a branch with one way on. An exception that leaves the loop makes none. */
static void mark_tests(Nest *nest)
{
    g_autofree HeadExits *exits = g_new0(HeadExits, nest->graph.blocks->len);
    EACH_ITEM (Link, link, nest->trace->links) {
        int from = nest->block_of[link->from];
        int to = nest->block_of[link->to];
        int loop = block_at(nest, from)->loop;
        if (!block_at(nest, from)->is_head || link->is_thrown || !starts_block(nest->trace, link->to))
            continue;
        exits[from].ways_on += is_inside(nest, to, loop);
        exits[from].closes |= block_at(nest, to)->is_head && block_at(nest, to)->loop == loop;
    }
    for (int node = 0; node < trace_first_hub(nest->trace); node++) {
        int index = nest->block_of[node];
        if (trace_instruction(nest->trace, node)->flow == FLOW_BRANCH)
            block_at(nest, index)->is_test = exits[index].ways_on == 1 && !exits[index].closes;
    }
}

static void build_nest(FlowGraph graph, const Trace *trace)
{
    g_autofree int *block_of = g_new0(int, trace->nodes->len);
    g_autoptr(GArray) edges = g_array_new(FALSE, FALSE, sizeof(Edge));
    g_autoptr(GArray) live = g_array_new(FALSE, FALSE, sizeof(Edge));
    Nest nest = {graph, trace, .block_of = block_of, .edges = edges, .live = live};
    cut_blocks(&nest);
    list_edges(&nest);
    for (int depth = 0; depth < MOST_DEPTH && live->len > 0; depth++)
        add_level(&nest);
    if (graph.loops->len > 0)
        mark_tests(&nest);
    g_array_set_size(graph.blocks, (guint)nest.first_hub);
}

static Callees *callees_of(FlowReader *reader, Module *module)
{
    if (!g_hash_table_contains(reader->callees, module))
        g_hash_table_insert(reader->callees, module, callees_new(module));
    return g_hash_table_lookup(reader->callees, module);
}

FlowGraph flow_graph_read(FlowReader *reader, const Function *function)
{
    FlowGraph graph = {g_array_new(FALSE, FALSE, sizeof(FlowBlock)), g_array_new(FALSE, FALSE, sizeof(FlowLoop))};
    uint64_t size = range_size(function->parts[0]);
    if (size == 0 || size + range_size(function->parts[1]) > MOST_FUNCTION_BYTES)
        return graph;
    g_auto(Trace) trace = trace_function(function, callees_of(reader, function->module));
    build_nest(graph, &trace);
    return graph;
}

const FlowBlock *flow_graph_block_at(const FlowGraph *graph, uint64_t addr)
{
    size_t count = by_addr_count_up_to(graph->blocks, addr);
    const FlowBlock *block = count ? &g_array_index(graph->blocks, FlowBlock, count - 1) : NULL;
    return block && range_holds(block->addrs, addr) ? block : NULL;
}

void flow_graph_clear(FlowGraph *graph)
{
    g_clear_pointer(&graph->blocks, g_array_unref);
    g_clear_pointer(&graph->loops, g_array_unref);
}

FlowReader *flow_reader_new(void)
{
    FlowReader *reader = g_new(FlowReader, 1);
    reader->callees = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)callees_free);
    return reader;
}

void flow_reader_free(FlowReader *reader)
{
    if (!reader)
        return;
    g_hash_table_unref(reader->callees);
    g_free(reader);
}
