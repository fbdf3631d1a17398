#include "report/flow/phrases.h"
#include "report/flow/views.h"

#define PAIRS "FROM thread_flows GROUP BY process, from_thread, to_thread"

void thread_flows_build(Profile *profile, int limit, json_t *document)
{
    json_t *pairs = document_select(profile,
                                    "SELECT process, from_thread, to_thread, sum(bytes) AS bytes " PAIRS
                                    " ORDER BY 4 DESC, 1, 2, 3 LIMIT %d",
                                    limit_sql(limit));
    json_t *flows = document_select(
        profile, "SELECT * FROM thread_flows ORDER BY bytes DESC, process, from_thread, to_thread LIMIT %d",
        limit_sql(limit));
    document_set_count(document, "bytes_between_threads", profile, "SELECT sum(bytes) FROM thread_flows");
    json_object_set_new(document, "thread_pairs", pairs);
    document_set_omitted(document, "thread_pairs_omitted", profile, "SELECT count(*) FROM (SELECT 1 " PAIRS ")", pairs);
    json_object_set_new(document, "thread_flows", flows);
    document_set_omitted(document, "thread_flows_omitted", profile, "SELECT count(*) FROM thread_flows", flows);
}

/* The rows of pairs have no such field, and a table leaves out columns that stay empty. */
static void table_add_function(Table *table, const json_t *row, const char *key)
{
    table_take(table,
               json_object_get(row, key) ? name_fit(field_text(row, key, "[unknown]"), NAME_WIDTH_IN_TABLE) : NULL);
}

static void write_rows(const json_t *rows, GString *out)
{
    g_autoptr(Table) table = table_new();
    table_add_columns(table, ALIGN_RIGHT, (const char *[]){"bytes", "from thread", "to thread", NULL});
    table_add_columns(table, ALIGN_LEFT, (const char *[]){"written in", "read in", NULL});
    EACH_ROW (row, rows) {
        table_add(table, text_count(field_count(row, "bytes")).text);
        table_add_printf(table, "%" G_GUINT64_FORMAT, field_count(row, "from_thread"));
        table_add_printf(table, "%" G_GUINT64_FORMAT, field_count(row, "to_thread"));
        table_add_function(table, row, "from_function");
        table_add_function(table, row, "to_function");
    }
    append_break(out);
    table_render(table, out);
}

void thread_flows_write(const json_t *document, GString *out)
{
    if (json_array_size(json_object_get(document, "thread_flows")) == 0) {
        g_string_append(out, "No thread read what another had written.\n");
        return;
    }
    g_string_append(out, "Threads read ");
    append_counted(out, field_count(document, "bytes_between_threads"), "byte", "bytes");
    g_string_append(out, " that another thread had written:\n");
    write_rows(json_object_get(document, "thread_pairs"), out);
    append_omitted(out, document, "thread_pairs_omitted", "pair", "pairs");
    write_rows(json_object_get(document, "thread_flows"), out);
    append_omitted(out, document, "thread_flows_omitted", "row", "rows");
}
