#include "report/function_table.h"

#include "report/document.h"

static const char *take_text(const FunctionTable *table, Query *query, int column)
{
    return g_string_chunk_insert_const(table->strings, column_text(query, column));
}

static FunctionFacts take_row(const FunctionTable *table, Query *query)
{
    return (FunctionFacts){
        .name = take_text(table, query, 1),
        .module = take_text(table, query, 2),
        .module_path = take_text(table, query, 3),
        .build_id = take_text(table, query, 4),
        .file = take_text(table, query, 5),
        .line = (int)column_count(query, 6),
        .module_id = (ModuleId)column_count(query, 7),
        .is_system = column_count(query, 8),
        .is_bytecode = column_count(query, 9),
        .calls_are_exact = column_count(query, 10),
        .total_is_estimate = column_count(query, 11),
        .calls = column_count(query, 12),
        .self = column_count(query, 13),
        .total = column_count(query, 14),
    };
}

FunctionTable function_table_read(Profile *profile)
{
    FunctionTable table = {g_array_new(FALSE, FALSE, sizeof(FunctionFacts)), g_string_chunk_new(1 << 16)};
    FunctionFacts row = {"", "", "", "", .file = ""};
    g_array_append_val(table.rows, row);
    g_autoptr(Query) query =
        profile_query(profile, "SELECT id, function, f.module, path, build_id, file, line, m.module_id, system,"
                               " bytecode, exact, total_exact = 0, calls, coalesce(self_instructions, self_ns),"
                               " coalesce(total_instructions, total_ns) FROM functions f"
                               " LEFT JOIN modules m ON m.module_id = f.module_id ORDER BY id");
    while (profile_next_row(profile, query)) {
        if (column_count(query, 0) != table.rows->len) {
            profile_mark_damaged(profile, "a function is missing");
            break;
        }
        row = take_row(&table, query);
        g_array_append_val(table.rows, row);
    }
    return table;
}

void function_table_clear(FunctionTable *table)
{
    g_clear_pointer(&table->rows, g_array_unref);
    g_clear_pointer(&table->strings, g_string_chunk_free);
}
