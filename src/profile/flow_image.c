#include "profile/flow_image.h"

#include "base/scoped.h"
#include "profile/grouping.h"
#include "profile/name_table.h"

/* A row's place in its array, from 1. */
#define NUMBER(Type, row, array) value_id((row) - &g_array_index(array, Type, 0) + 1)

/* Three cells. */
#define SPOT(names, spot) value_id((spot).function), name_table_id(names, (spot).file), value_id((spot).line)

/* Eight cells. */
#define GRAIN(grain)                                                                                                   \
    value_real((grain).share), value_count((grain).instructions), value_real((grain).unit_instructions),               \
        value_real((grain).critical_instructions), value_real((grain).speedups[0]), value_real((grain).speedups[1]),   \
        value_real((grain).speedups[2]), value_id((grain).rank)

static void insert_loops(Inserter *inserter, NameTable *names, const FlowRows *rows)
{
    EACH_ITEM (LoopRow, row, rows->loops)
        INSERT(inserter, "_loops", NUMBER(LoopRow, row, rows->loops), value_id(row->parent), SPOT(names, row->spot),
               name_table_id(names, row->inlined), value_integer(row->offset), value_integer(row->copies),
               value_integer(row->lanes), value_count(row->entries), value_count(row->iterations),
               value_count(row->most_iterations), value_integer(row->verdict), name_table_id(names, row->reason),
               name_table_id(names, row->clause), GRAIN(row->grain));
    EACH_ITEM (LoopVariableRow, row, rows->variables)
        INSERT(inserter, "_loop_variables", value_id(row->loop), name_table_id(names, row->name),
               name_table_id(names, row->role), name_table_id(names, row->operation));
}

static uint32_t loop_of_dependence(uint32_t number, const void *dependences)
{
    return g_array_index((const GArray *)dependences, DependenceRow, number - 1).loop;
}

/* SQLite is much faster when rows come in the order of their keys. */
static void insert_dependences(Inserter *inserter, NameTable *names, const FlowRows *rows)
{
    g_auto(Grouping) by_loop =
        grouping_make(rows->dependences->len, rows->loops->len, loop_of_dependence, rows->dependences);
    for (guint i = 0; i < rows->dependences->len; i++) {
        const DependenceRow *row = &g_array_index(rows->dependences, DependenceRow, by_loop.members[i] - 1);
        INSERT(inserter, "_dependences", value_integer(row->loop), value_integer(i), value_integer(row->kind),
               SPOT(names, row->from), SPOT(names, row->to), name_table_id(names, row->variable),
               value_id((int64_t)row->distance), value_count(row->count), value_integer(row->medium),
               value_integer(row->is_blocking), value_integer(row->is_exact));
    }
}

static void insert_data_flow(Inserter *inserter, NameTable *names, const FlowRows *rows)
{
    EACH_ITEM (DataFlowRow, row, rows->data_flows)
        INSERT(inserter, "_flows", SPOT(names, row->from), SPOT(names, row->to), name_table_id(names, row->variable),
               value_count(row->count));
    EACH_ITEM (ThreadFlowRow, row, rows->thread_flows)
        INSERT(inserter, "_thread_flows", value_integer(row->process), value_integer(row->from_thread),
               value_integer(row->to_thread), value_id(row->from_function), value_id(row->to_function),
               value_count(row->bytes));
}

static void insert_tasks(Inserter *inserter, NameTable *names, const FlowRows *rows)
{
    EACH_ITEM (TaskRow, row, rows->tasks)
        INSERT(inserter, "_tasks", NUMBER(TaskRow, row, rows->tasks), SPOT(names, row->spot), value_id(row->loop),
               value_text(row->calls), value_integer(row->call_count), value_integer(row->is_recursive),
               GRAIN(row->grain));
}

static void insert_control_flow(Inserter *inserter, NameTable *names, const FlowRows *rows)
{
    EACH_ITEM (GraphBlockRow, row, rows->blocks)
        INSERT(inserter, "_blocks", SPOT(names, row->spot), value_id(row->last_line), value_integer(row->offset),
               value_integer(row->instructions), value_count(row->count), value_id(row->loop));
    EACH_ITEM (GraphEdgeRow, row, rows->edges)
        INSERT(inserter, "_edges", value_id(row->from_function), value_integer(row->from_offset),
               value_id(row->to_function), value_integer(row->to_offset), value_integer(row->kind),
               value_count(row->count));
}

void flow_rows_insert(Inserter *inserter, const FlowRows *rows)
{
    NameTable names = name_table_start();
    insert_loops(inserter, &names, rows);
    insert_dependences(inserter, &names, rows);
    insert_data_flow(inserter, &names, rows);
    insert_tasks(inserter, &names, rows);
    insert_control_flow(inserter, &names, rows);
    name_table_finish(&names, inserter);
}
