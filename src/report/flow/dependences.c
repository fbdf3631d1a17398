#include "report/flow/directive.h"
#include "report/flow/phrases.h"
#include "report/flow/views.h"

/* Of those that block, a read after a write comes first: no copying of variables removes it. */
void loops_add_dependences(Profile *profile, const json_t *loops, int limit)
{
    EACH_ROW (loop, loops) {
        g_autofree char *of_loop = g_strdup_printf("WHERE loop = %" G_GUINT64_FORMAT, field_count(loop, "id"));
        g_autofree char *count_sql = g_strconcat("SELECT count(*) FROM dependences ", of_loop, NULL);
        json_t *dependences = document_select(
            profile, "SELECT * FROM dependences %s ORDER BY blocking DESC, kind, count DESC, to_line LIMIT %d", of_loop,
            limit_sql(limit));
        json_object_set_new(loop, "dependences", dependences);
        document_set_omitted(loop, "dependences_omitted", profile, count_sql, dependences);
    }
}

static void loops_add_variables(Profile *profile, const json_t *loops)
{
    g_autoptr(GHashTable) lists = rows_add_lists(loops, "id", "variables");
    g_autoptr(Query) query = profile_query(profile, "SELECT * FROM loop_variables ORDER BY role, variable");
    while (profile_next_row(profile, query)) {
        json_t *list = g_hash_table_lookup(lists, GSIZE_TO_POINTER(column_count(query, 0)));
        if (list)
            json_array_append_new(list, document_row(query));
    }
}

void dependences_build(Profile *profile, int limit, json_t *document)
{
    const json_t *loops = json_object_get(document, "loops");
    loops_add_directives(loops);
    loops_add_variables(profile, loops);
    loops_add_dependences(profile, loops, limit);
}

/* A line for each role; the rows come in the order of those. */
static void write_variables(const json_t *variables, GString *out)
{
    const char *role = NULL;
    EACH_ROW (variable, variables) {
        bool starts_line = g_strcmp0(role, field_text(variable, "role", "")) != 0;
        g_string_append(out, !starts_line ? ", " : role ? "\n   " : "   ");
        role = field_text(variable, "role", "");
        if (starts_line) {
            append_printable(out, role);
            g_string_append(out, ": ");
        }
        append_printable(out, field_text(variable, "variable", "?"));
        g_autofree char *operation = field_name(variable, "operation", NAME_WIDTH_IN_TABLE);
        if (operation)
            g_string_append_printf(out, " (%s)", operation);
    }
    if (role)
        g_string_append_c(out, '\n');
}

static void table_add_dependence(Table *table, const json_t *dependence)
{
    const char *mark = field_count(dependence, "exact") ? "" : "~";
    uint64_t distance = field_count(dependence, "distance");
    table_add(table, "");
    table_add_printf(table, "%s%s", mark, text_count(field_count(dependence, "count")).text);
    table_add_printf(table, "%s%s", distance ? mark : "?", distance ? text_count(distance).text : "");
    table_add(table, field_text(dependence, "kind", NULL));
    table_add(table, field_count(dependence, "blocking") ? "yes" : "no");
    table_add(table, field_text(dependence, "through", NULL));
    table_take(table, end_text(dependence, "from"));
    table_take(table, end_text(dependence, "to"));
    table_take(table, field_name(dependence, "variable", NAME_WIDTH_IN_TABLE));
}

static void write_dependences(const json_t *loop, GString *out)
{
    const json_t *dependences = json_object_get(loop, "dependences");
    if (json_array_size(dependences) == 0)
        return;
    g_autoptr(Table) table = table_new();
    table_add_columns(table, ALIGN_RIGHT, (const char *[]){" ", "count", "distance", NULL});
    table_add_columns(table, ALIGN_LEFT, (const char *[]){"kind", "blocks", "through", "from", "to", "variable", NULL});
    EACH_ROW (dependence, dependences)
        table_add_dependence(table, dependence);
    table_render(table, out);
    append_omitted(out, loop, "dependences_omitted", "dependence", "dependences");
}

static void write_loop(const json_t *loop, GString *out)
{
    append_break(out);
    append_loop_heading(out, loop);
    append_directive(out, loop, "");
    append_reason(out, loop);
    append_loop_grain(out, loop);
    write_variables(json_object_get(loop, "variables"), out);
    write_dependences(loop, out);
}

void dependences_write(const json_t *document, GString *out)
{
    const json_t *loops = json_object_get(document, "loops");
    if (json_array_size(loops) == 0) {
        g_string_append(out, "No loop carried a dependence in this run.\n");
        return;
    }
    EACH_ROW (loop, loops)
        write_loop(loop, out);
    append_break(out);
    append_omitted(out, document, "loops_omitted", "loop", "loops");
    append_flow_caveat(out);
    g_string_append(
        out,
        "RAW is a read after a write, WAR a write after a read, and WAW a write after a write.\n"
        "A distance is the least seen, in iterations of the compiled loop, which may be unrolled or vectorised.\n");
}
