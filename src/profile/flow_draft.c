#include "profile/flow_draft.h"

#include "profile/draft_rows.h"

FlowRows *flow_rows_new(void)
{
    FlowRows rows = {
        .loops = ROWS_OF(LoopRow),
        .dependences = ROWS_OF(DependenceRow),
        .variables = ROWS_OF(LoopVariableRow),
        .data_flows = ROWS_OF(DataFlowRow),
        .tasks = ROWS_OF(TaskRow),
        .thread_flows = ROWS_OF(ThreadFlowRow),
        .blocks = ROWS_OF(GraphBlockRow),
        .edges = ROWS_OF(GraphEdgeRow),
        .work = g_array_new(FALSE, TRUE, sizeof(FunctionWork)),
    };
    return g_memdup2(&rows, sizeof rows);
}

void flow_rows_free(FlowRows *rows)
{
    GArray *tables[] = {rows->loops,        rows->dependences, rows->variables, rows->data_flows, rows->tasks,
                        rows->thread_flows, rows->blocks,      rows->edges,     rows->work};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        g_array_unref(tables[i]);
    g_free(rows);
}

FunctionWork flow_rows_work(const FlowRows *rows, FunctionId function)
{
    return function < rows->work->len ? g_array_index(rows->work, FunctionWork, function) : (FunctionWork){0};
}

static void spot_intern(Draft *draft, SourceSpot *spot)
{
    g_assert(spot->function <= draft->functions->len);
    spot->file = draft_intern(draft, spot->file);
}

LoopId draft_add_loop(Draft *draft, const LoopRow *loop)
{
    LoopRow row = *loop;
    g_assert(row.parent <= draft->flow->loops->len);
    spot_intern(draft, &row.spot);
    row.inlined = draft_intern(draft, row.inlined);
    row.reason = draft_intern(draft, row.reason);
    row.clause = draft_intern(draft, row.clause);
    return g_array_append_val(draft->flow->loops, row)->len;
}

void draft_add_dependence(Draft *draft, const DependenceRow *dependence)
{
    DependenceRow row = *dependence;
    g_assert(row.loop <= draft->flow->loops->len);
    spot_intern(draft, &row.from);
    spot_intern(draft, &row.to);
    row.variable = draft_intern(draft, row.variable);
    g_array_append_val(draft->flow->dependences, row);
}

void draft_add_loop_variable(Draft *draft, const LoopVariableRow *variable)
{
    LoopVariableRow row = *variable;
    row.name = draft_intern(draft, row.name);
    row.role = draft_intern(draft, row.role);
    row.operation = draft_intern(draft, row.operation);
    g_array_append_val(draft->flow->variables, row);
}

void draft_add_data_flow(Draft *draft, const DataFlowRow *flow)
{
    DataFlowRow row = *flow;
    spot_intern(draft, &row.from);
    spot_intern(draft, &row.to);
    row.variable = draft_intern(draft, row.variable);
    g_array_append_val(draft->flow->data_flows, row);
}

void draft_add_task(Draft *draft, const TaskRow *task)
{
    TaskRow row = *task;
    spot_intern(draft, &row.spot);
    row.calls = draft_intern(draft, row.calls);
    g_array_append_val(draft->flow->tasks, row);
}

void draft_add_thread_flow(Draft *draft, const ThreadFlowRow *flow)
{
    g_array_append_vals(draft->flow->thread_flows, flow, 1);
}

void draft_add_graph_block(Draft *draft, const GraphBlockRow *block)
{
    GraphBlockRow row = *block;
    spot_intern(draft, &row.spot);
    g_array_append_val(draft->flow->blocks, row);
}

void draft_add_graph_edge(Draft *draft, const GraphEdgeRow *edge)
{
    g_array_append_vals(draft->flow->edges, edge, 1);
}

void draft_set_function_work(Draft *draft, FunctionId function, uint64_t calls, uint64_t self_instructions,
                             uint64_t total_instructions)
{
    GArray *work = draft->flow->work;
    g_assert(function >= 1 && function <= draft->functions->len);
    g_array_set_size(work, MAX(work->len, function + 1));
    g_array_index(work, FunctionWork, function) = (FunctionWork){calls, self_instructions, total_instructions};
}
