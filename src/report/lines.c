#include "report/sections.h"
#include "report/table.h"
#include "report/words.h"

static const char *weight_key(const json_t *document)
{
    return document_mode_is(document, "count") ? "instructions" : "self_ns";
}

void lines_build(Profile *profile, int limit, json_t *document)
{
    const char *weight = weight_key(document);
    json_t *lines = document_select(profile,
                                    "SELECT function_id, function, inlined, file, line, %s FROM lines WHERE %s > 0"
                                    " ORDER BY %s DESC, function_id, line LIMIT %d",
                                    weight, weight, weight, limit_sql(limit));
    rows_add_shares(lines, "share", weight, document_whole(document));
    json_object_set_new(document, "lines", lines);

    g_autoptr(json_t) sums = document_select(
        profile, "SELECT count(*) AS lines, total(%s) AS weight FROM lines WHERE %s > 0", weight, weight);
    const json_t *all = json_array_get(sums, 0);
    json_object_set_new(document, "lines_omitted",
                        json_integer((json_int_t)(field_count(all, "lines") - json_array_size(lines))));
    json_object_set_new(document, "share_without_lines",
                        document_real(1 - field_number(all, "weight") / document_whole(document)));
}

static void table_add_line(Table *table, const json_t *line, bool is_counted)
{
    table_add(table, text_percent(field_number(line, "share")).text);
    table_add(table, is_counted ? text_count(field_count(line, "instructions")).text
                                : text_duration(field_number(line, "self_ns")).text);
    table_take(table, field_source(line));
    table_take(table, field_name(line, "function", NAME_WIDTH_IN_TABLE));
    table_take(table, field_name(line, "inlined", NAME_WIDTH_IN_TABLE));
}

void lines_write(const json_t *document, GString *out)
{
    const json_t *lines = json_object_get(document, "lines");
    if (json_array_size(lines) == 0 && document_mode_is(document, "watch")) {
        g_string_append(out, "A profile of watch goes by functions. For lines, run: sonde record -- CMD\n");
        return;
    }
    if (json_array_size(lines) == 0) {
        append_no_lines(out);
        return;
    }
    bool is_counted = document_mode_is(document, "count");
    const char *unit = instructions_word(document_is_bytecode(document));
    g_autoptr(Table) table = table_new();
    table_add_columns(table, ALIGN_RIGHT, (const char *[]){"share", is_counted ? unit : "self time", NULL});
    table_add_columns(table, ALIGN_LEFT, (const char *[]){"source", "function", "inlined", NULL});
    EACH_ROW (line, lines)
        table_add_line(table, line, is_counted);
    table_render(table, out);
    append_omitted(out, document, "lines_omitted", "line", "lines");

    append_break(out);
    append_share_basis(out, document);
    if (field_number(document, "share_without_lines") > 0)
        g_string_append_printf(out, " Code without line information has %s.",
                               text_percent(field_number(document, "share_without_lines")).text);
    g_string_append_c(out, '\n');
}
