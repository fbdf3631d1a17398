#include "report/flow/control_graph.h"

#include "base/scoped.h"

typedef struct {
    const Subject *subject;
    ControlGraph *graph;
    GHashTable *regions; /* by loop */
    GHashTable *nodes;   /* by offset */
    FlowNode *entry, *exit;
} Reading;

static void node_free(gpointer node)
{
    g_array_unref(((FlowNode *)node)->callees);
    g_free(node);
}

FlowNode *control_graph_add_node(ControlGraph *graph, NodeKind kind, Region *region)
{
    FlowNode node = {kind, graph->nodes->len, region, .callees = g_array_new(FALSE, FALSE, sizeof(Callee))};
    g_ptr_array_add(graph->nodes, g_memdup2(&node, sizeof node));
    return graph->nodes->pdata[node.number];
}

void node_add_callee(FlowNode *node, Callee callee)
{
    EACH_ITEM (Callee, known, node->callees) {
        if (known->function == callee.function && known->is_indirect == callee.is_indirect) {
            known->count += callee.count;
            return;
        }
    }
    g_array_append_val(node->callees, callee);
}

static Region *region_of(const Reading *reading, uint64_t loop)
{
    return g_hash_table_lookup(reading->regions, GSIZE_TO_POINTER(loop)) ?: reading->graph->regions->pdata[0];
}

static void read_regions(const Reading *reading)
{
    g_ptr_array_add(reading->graph->regions, g_memdup2(&(Region){.is_drawn = true}, sizeof(Region)));
    EACH_ROW (loop, reading->subject->loops) {
        Region *region = g_new(Region, 1);
        *region = (Region){loop, .parent = region_of(reading, field_count(loop, "parent"))};
        g_ptr_array_add(reading->graph->regions, region);
        g_hash_table_insert(reading->regions, GSIZE_TO_POINTER(field_count(loop, "id")), region);
    }
}

static FlowNode *node_at(const Reading *reading, Query *query, int column)
{
    return g_hash_table_lookup(reading->nodes, GINT_TO_POINTER(sqlite3_column_int(query, column)));
}

static void read_block(const Reading *reading, Query *query)
{
    FlowNode *node = control_graph_add_node(reading->graph, NODE_CODE, region_of(reading, column_count(query, 1)));
    node->offset = sqlite3_column_int(query, 0);
    node->file = g_string_chunk_insert_const(reading->graph->files, column_text(query, 2));
    node->line = sqlite3_column_int(query, 3);
    node->last_line = sqlite3_column_int(query, 4);
    node->blocks = 1;
    node->instructions = column_count(query, 5);
    node->count = column_count(query, 6);
    node->work = node->count * node->instructions;
    reading->graph->blocks++;
    reading->graph->work += node->work;
    g_hash_table_insert(reading->nodes, GINT_TO_POINTER(node->offset), node);
}

/* Several processes may each have a row for one block. */
static void read_blocks(const Reading *reading)
{
    const Subject *subject = reading->subject;
    g_autofree char *sql =
        g_strdup_printf("SELECT offset, loop, file, line, last_line, instructions, sum(count) FROM blocks"
                        " WHERE function_id = %u AND (%d OR loop IN (%s)) GROUP BY offset ORDER BY offset",
                        subject->function, !subject->loop, subject->loop_ids);
    g_autoptr(Query) query = profile_query(subject->profile, sql);
    while (profile_next_row(subject->profile, query))
        read_block(reading, query);
}

static void read_call(const Reading *reading, FlowNode *from, Callee callee)
{
    const FunctionFacts *function = function_table_at(reading->subject->functions, callee.function);
    node_add_callee(from, callee);
    from->callee_work +=
        (double)callee.count * (double)MAX(function->total, function->self) / (double)MAX(function->calls, 1);
}

static void read_edge(const Reading *reading, Query *query)
{
    FlowNode *from = column_count(query, 0) ? node_at(reading, query, 1) : NULL;
    Callee target = {(FunctionId)column_count(query, 2), column_count(query, 6), column_count(query, 5)};
    FlowNode *to = target.function == reading->subject->function ? node_at(reading, query, 3) : NULL;
    bool is_call = column_count(query, 4) || target.function != reading->subject->function;
    if (from && is_call)
        read_call(reading, from, target);
    if (is_call ? !to : !from && !to)
        return;
    FlowEdge edge = {from && !is_call ? from : reading->entry, to ?: reading->exit, target.count,
                     target.is_indirect && !is_call};
    g_array_append_val(reading->graph->edges, edge);
}

static void read_edges(const Reading *reading)
{
    g_autoptr(Query) query = profile_query(
        reading->subject->profile,
        "WITH stubs AS MATERIALIZED (SELECT function_id AS linkage, offset AS stub, to_function_id AS callee,"
        " max(count) FROM edges WHERE function GLOB '*@plt' AND kind = 'indirect_call' GROUP BY 1, 2)"
        " SELECT function_id = ?1, offset, coalesce(callee, to_function_id), to_offset, kind GLOB '*call',"
        " kind GLOB 'indirect*', sum(count) FROM edges LEFT JOIN stubs"
        " ON linkage = to_function_id AND stub = to_offset AND ?1 NOT IN (callee, linkage)"
        " WHERE ?1 IN (function_id, to_function_id) GROUP BY function_id, 2, 3, 4, kind");
    sqlite3_bind_int64(query, 1, reading->subject->function);
    while (profile_next_row(reading->subject->profile, query))
        read_edge(reading, query);
}

ControlGraph control_graph_read(const Subject *subject)
{
    ControlGraph graph = {g_ptr_array_new_with_free_func(g_free), g_ptr_array_new_with_free_func(node_free),
                          g_array_new(FALSE, FALSE, sizeof(FlowEdge)), .files = g_string_chunk_new(1024)};
    g_autoptr(GHashTable) regions = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) nodes = g_hash_table_new(NULL, NULL);
    Reading reading = {subject, &graph, regions, .nodes = nodes};
    read_regions(&reading);
    reading.entry = control_graph_add_node(&graph, NODE_ENTRY, graph.regions->pdata[0]);
    reading.exit = control_graph_add_node(&graph, NODE_EXIT, graph.regions->pdata[0]);
    read_blocks(&reading);
    read_edges(&reading);
    return graph;
}

void control_graph_clear(ControlGraph *graph)
{
    g_ptr_array_unref(graph->regions);
    g_ptr_array_unref(graph->nodes);
    g_array_unref(graph->edges);
    g_string_chunk_free(graph->files);
}
