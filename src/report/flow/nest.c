#include "report/flow/directive.h"
#include "report/flow/phrases.h"
#include "report/flow/views.h"
#include "report/nesting.h"

enum {
    DEEPEST_INDENT = 12
};

/* A loop can be heavier than its parent, since it may run under others too; so the parents of those chosen are added.
 */
#define SHOWN_LOOPS                                                                                                    \
    "WITH RECURSIVE shown (id) AS (SELECT id FROM loops WHERE id IN (SELECT id FROM loops"                             \
    "  WHERE rank OR share * 1e6 >= %d ORDER BY rank IS NULL, share DESC, id LIMIT %d)"                                \
    "  UNION SELECT parent FROM shown JOIN loops USING (id) WHERE parent),"                                            \
    " hidden AS (SELECT parent AS id, count(*) AS folded FROM loops WHERE id NOT IN shown GROUP BY 1)"                 \
    " SELECT * FROM loops LEFT JOIN hidden USING (id) WHERE id IN shown ORDER BY share DESC, id"

void nest_build_down_to(Profile *profile, int limit, double least_share, json_t *document)
{
    g_autoptr(json_t) shown = document_select(profile, SHOWN_LOOPS, (int)(least_share * 1e6), limit_sql(limit));
    g_autoptr(json_t) root = json_object();
    json_t *loops = rows_nest(shown, 0, root);
    loops_add_directives(loops);
    json_object_set_new(document, "loops", loops);
    document_set_omitted(document, "loops_omitted", profile, "SELECT count(*) FROM loops", loops);
}

void nest_build(Profile *profile, int limit, json_t *document)
{
    nest_build_down_to(profile, limit, limit ? SMALLEST_SHARE_SHOWN : 0, document);
}

static char *loop_label(const json_t *loop)
{
    g_autofree char *place = place_text(loop);
    uint64_t depth = field_count(loop, "depth");
    GString *label = g_string_new(NULL);
    for (uint64_t level = 0; level < MIN(depth, DEEPEST_INDENT); level++)
        g_string_append(label, "· ");
    if (depth > DEEPEST_INDENT)
        g_string_append_printf(label, "[+%" G_GUINT64_FORMAT "] ", depth - DEEPEST_INDENT);
    g_string_append(label, place);
    if (field_count(loop, "folded") > 0)
        g_string_append_printf(label, "  [%s folded]", text_count(field_count(loop, "folded")).text);
    return g_string_free(label, FALSE);
}

static void table_add_loop(Table *table, const json_t *loop)
{
    table_add_printf(table, "%" G_GUINT64_FORMAT, field_count(loop, "id"));
    table_add(table, text_percent(field_number(loop, "share")).text);
    table_add(table, text_count(field_count(loop, "entries")).text);
    table_add(table, text_count(field_count(loop, "iterations")).text);
    table_add_speedups(table, loop);
    table_add(table, field_count(loop, "rank") ? text_count(field_count(loop, "rank")).text : NULL);
    table_add(table, field_text(loop, "verdict", NULL));
    table_take(table, loop_label(loop));
}

void nest_write(const json_t *document, GString *out)
{
    const json_t *loops = json_object_get(document, "loops");
    if (json_array_size(loops) == 0 && field_count(document, "loops_omitted") == 0) {
        g_string_append(out, "No loop ran in the code that was followed.\n");
        return;
    }
    g_autoptr(Table) table = table_new();
    table_add_columns(table, ALIGN_RIGHT, (const char *[]){"id", "share", "entries", "iterations", NULL});
    table_add_speedup_columns(table);
    table_add_column(table, "rank", ALIGN_RIGHT);
    table_add_columns(table, ALIGN_LEFT, (const char *[]){"verdict", "loop", NULL});
    EACH_ROW (loop, loops)
        table_add_loop(table, loop);
    table_render(table, out);
    append_omitted(out, document, "loops_omitted", "loop", "loops");
    append_flow_caveat(out);
    g_string_append(out, "Shares are of all instructions, callees included. Speed-ups are the whole program's.\n"
                         "For one loop's reason, variables and dependences, add: --loop ID\n");
}
