#include "report/sections.h"
#include "report/table.h"
#include "report/words.h"

#define COUNTED_FUNCTIONS "FROM functions WHERE self_instructions > 0 OR total_instructions > 0 OR calls > 0"

void counted_build(Profile *profile, int limit, json_t *document)
{
    json_t *functions = document_select(profile,
                                        "SELECT " COUNTED_FUNCTION_COLUMNS " " COUNTED_FUNCTIONS
                                        " ORDER BY self_instructions DESC, total_instructions DESC, function LIMIT %d",
                                        limit_sql(limit));
    rows_add_shares(functions, "self_share", "self_instructions", document_instructions(document));
    rows_add_shares(functions, "total_share", "total_instructions", document_instructions(document));
    json_object_set_new(document, "functions", functions);
    document_set_omitted(document, "functions_omitted", profile, "SELECT count(*) " COUNTED_FUNCTIONS, functions);
}

static bool total_is_estimate(const json_t *function)
{
    return field_number(function, "total_exact") == 0;
}

static void table_add_function(Table *table, const json_t *function)
{
    const char *mark = total_is_estimate(function) ? "~" : "";
    bool has_total = json_is_number(json_object_get(function, "total_instructions"));
    table_add(table, text_percent(field_number(function, "self_share")).text);
    table_take(table,
               has_total ? g_strconcat(mark, text_percent(field_number(function, "total_share")).text, NULL) : NULL);
    table_add(table, text_count(field_count(function, "self_instructions")).text);
    table_take(table, has_total ? g_strconcat(mark, text_count(field_count(function, "total_instructions")).text, NULL)
                                : NULL);
    table_add(table, field_calls(function).text);
    table_take(table, field_name(function, "function", NAME_WIDTH_IN_TABLE));
    table_take(table, field_name(function, "module", MODULE_WIDTH));
    table_take(table, field_source(function));
}

void counted_write(const json_t *document, GString *out)
{
    if (document_instructions(document) == 0) {
        append_no_instructions(out);
        return;
    }
    const char *unit = instructions_word(document_is_bytecode(document));
    g_autoptr(Table) table = table_new();
    table_add_columns(table, ALIGN_RIGHT, (const char *[]){"self", "total", unit, "with callees", "calls", NULL});
    table_add_columns(table, ALIGN_LEFT, (const char *[]){"function", "module", "source", NULL});
    const json_t *functions = json_object_get(document, "functions");
    bool has_estimate = false;
    EACH_ROW (function, functions) {
        table_add_function(table, function);
        has_estimate |= total_is_estimate(function);
    }
    table_render(table, out);
    append_omitted(out, document, "functions_omitted", "function", "functions");

    append_break(out);
    append_share_basis(out, document);
    g_string_append(out, document_mode_is(document, "flow") ? " Total includes callees; the system's code has none.\n"
                                                            : " Total includes callees.\n");
    if (has_estimate)
        g_string_append_printf(out, "~ on a total: an estimate, since %s folds some of its callees' work elsewhere.\n",
                               field_count(document_run(document), "contexts_limited")
                                   ? "a recursion or the limit on contexts"
                                   : "a recursion");
}
