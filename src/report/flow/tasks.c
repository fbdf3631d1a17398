#include "report/flow/directive.h"
#include "report/flow/phrases.h"
#include "report/flow/views.h"

void tasks_build(Profile *profile, int limit, json_t *document)
{
    json_t *tasks = document_select(profile, "SELECT * FROM tasks ORDER BY rank IS NULL, rank, share DESC, id LIMIT %d",
                                    limit_sql(limit));
    tasks_add_directives(tasks);
    json_object_set_new(document, "tasks", tasks);
    document_set_omitted(document, "tasks_omitted", profile, "SELECT count(*) FROM tasks", tasks);
}

static void table_add_task(Table *table, const json_t *task)
{
    g_autofree char *calls = name_fit(field_text(task, "calls", "?"), 2 * NAME_WIDTH_IN_TABLE);
    table_add(table, field_count(task, "rank") ? text_count(field_count(task, "rank")).text : NULL);
    table_add(table, text_percent(field_number(task, "share")).text);
    table_add_printf(table, "~%s", text_count(field_count(task, "unit_instructions")).text);
    table_add_speedups(table, task);
    table_take(table, place_text(task));
    table_add_printf(table, "%s%s", calls, field_count(task, "recursive") ? " (recursive)" : "");
}

void tasks_write(const json_t *document, GString *out)
{
    const json_t *tasks = json_object_get(document, "tasks");
    if (json_array_size(tasks) == 0) {
        g_string_append(out, "This run showed no calls that could run side by side as tasks.\n");
        return;
    }
    g_autoptr(Table) table = table_new();
    table_add_columns(table, ALIGN_RIGHT, (const char *[]){"rank", "share", "in a call", NULL});
    table_add_speedup_columns(table);
    table_add_columns(table, ALIGN_LEFT, (const char *[]){"place", "calls that were independent", NULL});
    EACH_ROW (task, tasks)
        table_add_task(table, task);
    table_render(table, out);
    append_omitted(out, document, "tasks_omitted", "place", "places");
    append_flow_caveat(out);
    g_string_append(out, "Work is counted in instructions, callees included. Speed-ups are the whole program's.\n");
}
