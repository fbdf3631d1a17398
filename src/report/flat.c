#include "report/sections.h"
#include "report/table.h"
#include "report/words.h"

#include <string.h>

enum {
    INLINED_LISTED = 3
};

#define MEASURED_FUNCTIONS "FROM functions WHERE total_ns > 0 OR calls > 0"

/* Gives each function the inlined functions that hold its own time, heaviest first, each with its hottest line.
 * Beside a lone max(), SQLite takes the other columns from the row that has the maximum. */
static void functions_add_inlined(Profile *profile, const json_t *functions, double sampled_ns)
{
    g_autoptr(GHashTable) lists = rows_add_lists(functions, "function_id", "inlined");
    g_autoptr(json_t) rows = document_select(
        profile, "SELECT function_id, inlined AS function, file, line, sum_ns AS self_ns FROM"
                 " (SELECT function_id, inlined, file, line, max(self_ns), sum(self_ns) AS sum_ns FROM lines"
                 "  WHERE inlined IS NOT NULL GROUP BY function_id, inlined) ORDER BY sum_ns DESC, inlined");
    rows_add_shares(rows, "self_share", "self_ns", sampled_ns);
    rows_distribute(rows, lists);
}

void flat_build(Profile *profile, int limit, json_t *document)
{
    json_t *functions = document_select(profile,
                                        "SELECT function_id, function, module, file, line, self_ns, total_ns, calls,"
                                        " exact, inlined_too, coverage " MEASURED_FUNCTIONS
                                        " ORDER BY self_ns DESC, total_ns DESC, function LIMIT %d",
                                        limit_sql(limit));
    double sampled_ns = document_sampled_ns(document);
    rows_add_shares(functions, "self_share", "self_ns", sampled_ns);
    rows_add_shares(functions, "total_share", "total_ns", sampled_ns);
    functions_add_inlined(profile, functions, sampled_ns);
    json_object_set_new(document, "functions", functions);
    document_set_omitted(document, "functions_omitted", profile, "SELECT count(*) " MEASURED_FUNCTIONS, functions);
}

static void table_add_inlined(Table *table, const json_t *inlined)
{
    for (size_t i = 0; i < MIN(json_array_size(inlined), INLINED_LISTED); i++) {
        const json_t *row = json_array_get(inlined, i);
        if (field_number(row, "self_share") < SMALLEST_SHARE_SHOWN)
            return;
        ShortText share = text_percent(field_number(row, "self_share"));
        g_autofree char *name =
            name_fit(field_text(row, "function", "?"), NAME_WIDTH_IN_TABLE - strlen("  0.50% in inlined "));
        table_skip(table, 4);
        table_add_printf(table, "  %s in inlined %s", share.text, name);
        table_skip(table, 1);
        table_take(table, field_source(row));
    }
}

static void table_add_function(Table *table, const json_t *function)
{
    ShortText calls = field_calls(function);
    table_add(table, text_percent(field_number(function, "self_share")).text);
    table_add(table, text_percent(field_number(function, "total_share")).text);
    table_add(table, text_duration(field_number(function, "self_ns")).text);
    table_add(table, *calls.text ? calls.text : NULL);
    table_take(table, field_name(function, "function", NAME_WIDTH_IN_TABLE));
    table_take(table, field_name(function, "module", MODULE_WIDTH));
    table_take(table, field_source(function));
    table_add_inlined(table, json_object_get(function, "inlined"));
}

void flat_write(const json_t *document, GString *out)
{
    if (document_sampled_ns(document) == 0) {
        append_no_samples(out);
        return;
    }
    g_autoptr(Table) table = table_new();
    table_add_columns(table, ALIGN_RIGHT, (const char *[]){"self", "total", "self time", "calls", NULL});
    table_add_columns(table, ALIGN_LEFT, (const char *[]){"function", "module", "source", NULL});
    const json_t *functions = json_object_get(document, "functions");
    EACH_ROW (function, functions)
        table_add_function(table, function);
    table_render(table, out);
    append_omitted(out, document, "functions_omitted", "function", "functions");

    append_break(out);
    append_share_basis(out, document);
    g_string_append(out, " Total includes callees.\n");
    append_calls_legend(out, functions);
}
