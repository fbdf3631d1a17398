#include "flow/graph_rows.h"

#include "base/scoped.h"
#include "flow/source_loop.h"

/* The system's own lines would take long to find, and are no place to change anything. */
static SourceSpot spot_of(const Names *names, const Routine *routine, Place place)
{
    return routine->plan->kind == CODE_OWN ? names_spot(names, place) : (SourceSpot){.function = routine->id};
}

static void add_node(Draft *draft, const Names *names, const Node *node)
{
    const Routine *routine = node->routine;
    SourceSpot first = spot_of(names, routine, (Place){routine->id, node->offset});
    SourceSpot last = spot_of(names, routine, node_last_place(node));
    const MachineLoop *loop = node->loop < 0 ? NULL : routine->loops[node->loop];
    draft_add_graph_block(draft, &(GraphBlockRow){first, g_strcmp0(first.file, last.file) == 0 ? last.line : 0,
                                                  node->offset, node->instructions, node->count,
                                                  loop && loop->source ? loop->source->id : 0});
    const Arc *const lists[] = {node->out, node->calls};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        for (const Arc *arc = lists[i]; arc; arc = arc->next_out)
            draft_add_graph_edge(draft, &(GraphEdgeRow){routine->id, arc->to->routine->id, node->offset,
                                                        arc->to->offset, arc->kind, arc->count});
}

static void add_routine(Draft *draft, const Names *names, const Routine *routine)
{
    uint64_t own_work = 0;
    EACH_POINTER (Node, node, routine->nodes) {
        add_node(draft, names, node);
        own_work += node->count * node->instructions;
    }
    draft_set_function_work(draft, routine->id, routine->calls, own_work, routine->work);
    if (routine->function && routine->plan->kind != CODE_OWN)
        draft_mark_system_function(draft, routine->id);
}

static int compare_flows(const void *a, const void *b)
{
    const DataFlowRow *left = a;
    const DataFlowRow *right = b;
    return spot_compare(left->from, right->from) ?: spot_compare(left->to, right->to) ?: g_strcmp0(left->variable, right->variable);
}

static void add_flows(Draft *draft, const Observed *observed, const Names *names)
{
    g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(DataFlowRow));
    EACH_ITEM (Link, link, observed->flows) {
        DataFlowRow row = {names_spot(names, link->from), names_spot(names, link->to), .count = link->count};
        if (!row.from.function || !row.to.function || spot_compare(row.from, row.to) == 0)
            continue;
        row.variable = names_of_home(names, link->homes[0], link->to).text;
        g_array_append_val(rows, row);
    }
    g_array_sort(rows, compare_flows);
    EACH_ITEM (DataFlowRow, row, rows) {
        if (row + 1 != row_end && compare_flows(row, row + 1) == 0)
            row[1].count += row->count;
        else
            draft_add_data_flow(draft, row);
    }
}

static int compare_thread_flows(const void *a, const void *b)
{
    const ThreadFlowRow *left = a;
    const ThreadFlowRow *right = b;
    return COMPARE(left->process, right->process) ?: COMPARE(left->from_thread, right->from_thread) ?: COMPARE(left->to_thread, right->to_thread)
               ?: COMPARE(left->from_function, right->from_function) ?: COMPARE(left->to_function, right->to_function);
}

void graph_rows_add(const Observed *observed, const Names *names)
{
    Draft *draft = catalog_draft(observed->catalog);
    EACH_ROUTINE (routine, observed)
        add_routine(draft, names, routine);
    add_flows(draft, observed, names);
    g_array_sort(observed->thread_flows, compare_thread_flows);
    EACH_ITEM (ThreadFlowRow, row, observed->thread_flows) {
        if (row + 1 != row_end && compare_thread_flows(row, row + 1) == 0)
            row[1].bytes += row->bytes;
        else
            draft_add_thread_flow(draft, row);
    }
}
