/* The metrics as people read them. */
#include "report/metrics/metrics.h"
#include "report/sections.h"
#include "report/table.h"
#include "report/words.h"

static ShortText count_at(const json_t *object, const char *key)
{
    return text_count(field_count(object, key));
}

static ShortText share_of(const json_t *object, const char *key, uint64_t whole)
{
    return text_percent(whole ? field_number(object, key) / (double)whole : 0);
}

static void put_heading(GString *out, const char *title)
{
    append_break(out);
    g_string_append_printf(out, "%s: ", title);
}

static void table_add_place(Table *table, const json_t *row)
{
    table_take(table, field_name(row, "function", NAME_WIDTH_IN_TABLE));
    if (field_count(row, "line") > 0 || !json_object_get(row, "offset"))
        table_take(table, field_source(row));
    else
        table_add_printf(table, "%+" JSON_INTEGER_FORMAT, json_integer_value(json_object_get(row, "offset")));
}

static void write_scope(const json_t *document, GString *out)
{
    if (g_str_equal(field_text(document, "scope", ""), "all"))
        return;
    g_string_append(out, "Only ");
    append_names(out, json_object_get(document, "modules"), "module");
    g_string_append(out, ": ");
    append_instructions(out, field_count(document, "instructions"), document_is_bytecode(document));
    g_string_append_printf(out, ", %s of all. Shares are of those.\n",
                           share_of(document, "instructions", (uint64_t)document_instructions(document)).text);
}

static void table_add_kind(Table *table, const json_t *row, const char *key)
{
    table_add(table, row ? text_percent(field_number(row, "share")).text : NULL);
    table_add(table, row ? count_at(row, "instructions").text : NULL);
    table_add(table, field_text(row, key, NULL));
}

static void write_mix(const json_t *document, const char *unit, GString *out)
{
    const json_t *mix = json_object_get(document, "mix");
    uint64_t whole = field_count(document, "instructions");
    put_heading(out, "Mix");
    g_string_append_printf(out, "%s of the %s read memory, and %s write it.\n",
                           share_of(mix, "memory_reads", whole).text, unit, share_of(mix, "memory_writes", whole).text);
    const json_t *categories = json_object_get(mix, "categories");
    const json_t *mnemonics = json_object_get(mix, "mnemonics");
    g_autoptr(Table) table = table_new();
    table_add_columns(table, ALIGN_RIGHT, (const char *[]){"share", unit, NULL});
    table_add_column(table, "category", ALIGN_LEFT);
    table_add_columns(table, ALIGN_RIGHT, (const char *[]){"   share", unit, NULL});
    table_add_column(table, "commonest", ALIGN_LEFT);
    for (size_t i = 0; i < MAX(json_array_size(categories), json_array_size(mnemonics)); i++) {
        table_add_kind(table, json_array_get(categories, i), "category");
        table_add_kind(table, json_array_get(mnemonics, i), "mnemonic");
    }
    table_render(table, out);
}

static void write_hotness(const json_t *hotness, const char *unit, GString *out)
{
    put_heading(out, "Hotness");
    g_string_append(out, "the least code that makes a share of the work.\n");
    g_autoptr(Table) table = table_new();
    table_add_columns(table, ALIGN_RIGHT, (const char *[]){"share", "functions", "blocks", unit, NULL});
    EACH_ROW (row, hotness) {
        table_add(table, text_percent(field_number(row, "share")).text);
        table_add(table, count_at(row, "functions").text);
        table_add(table, count_at(row, "blocks").text);
        table_add(table, count_at(row, "instructions").text);
    }
    table_render(table, out);
}

static void write_blocks(const json_t *blocks, const char *unit, GString *out)
{
    put_heading(out, "Blocks");
    g_string_append_printf(out, "%s ran, of %.1f %s on average.\n", count_at(blocks, "count").text,
                           field_number(blocks, "mean_length"), unit);
    g_autoptr(Table) table = table_new();
    table_add_columns(table, ALIGN_RIGHT, (const char *[]){"share", "runs", "length", NULL});
    EACH_ROW (row, json_object_get(blocks, "lengths")) {
        table_add(table, text_percent(field_number(row, "share")).text);
        table_add(table, count_at(row, "count").text);
        if (field_count(row, "from") < field_count(row, "to"))
            table_add_printf(table, "%s–%s", count_at(row, "from").text, count_at(row, "to").text);
        else
            table_add(table, count_at(row, "to").text);
    }
    table_render(table, out);
}

static void write_varied_sites(const json_t *sites, GString *out)
{
    g_autoptr(Table) table = table_new();
    table_add_columns(table, ALIGN_RIGHT, (const char *[]){"calls", "targets", NULL});
    table_add_columns(table, ALIGN_LEFT, (const char *[]){"in", "at", "most often", NULL});
    EACH_ROW (row, sites) {
        const json_t *first = json_array_get(json_object_get(row, "callees"), 0);
        g_autofree char *callee = field_name(first, "function", NAME_WIDTH_IN_TABLE);
        table_add(table, count_at(row, "calls").text);
        table_add(table, count_at(row, "targets").text);
        table_add_place(table, row);
        table_add_printf(table, "%s (%s)", callee, share_of(first, "calls", field_count(row, "calls")).text);
    }
    append_break(out);
    table_render(table, out);
}

static void write_dispatch(const json_t *dispatch, GString *out)
{
    put_heading(out, "Indirect and virtual calls");
    g_string_append_printf(out, "%s, at ", count_at(dispatch, "calls").text);
    append_counted(out, field_count(dispatch, "sites"), "site.\n", "sites.\n");
    if (field_count(dispatch, "sites") == 0)
        return;
    const json_t *by_targets = json_object_get(dispatch, "by_targets");
    g_autoptr(Table) table = table_new();
    table_add_columns(table, ALIGN_RIGHT, (const char *[]){"share", "calls", "sites", "targets", NULL});
    EACH_ROW (row, by_targets) {
        table_add(table, text_percent(field_number(row, "share")).text);
        table_add(table, count_at(row, "calls").text);
        table_add(table, count_at(row, "sites").text);
        table_add_printf(table, "%s%s", count_at(row, "targets").text,
                         field_count(row, "targets") == json_array_size(by_targets) ? "+" : "");
    }
    table_render(table, out);
    if (json_array_size(json_object_get(dispatch, "top")) > 0)
        write_varied_sites(json_object_get(dispatch, "top"), out);
}

static void write_depth(const json_t *depth, GString *out)
{
    if (field_count(depth, "max") == 0)
        return;
    put_heading(out, "Stack depth");
    g_string_append_printf(out, "mean %.1f, median %s, greatest %s. A recursion counts once.\n",
                           field_number(depth, "mean"), count_at(depth, "median").text, count_at(depth, "max").text);
}

static void write_recursion(const json_t *recursion, uint64_t calls, GString *out)
{
    put_heading(out, "Recursion");
    append_counted(out, field_count(recursion, "calls"), "call", "calls");
    g_string_append_printf(out, ", %s of all, in ", share_of(recursion, "calls", calls).text);
    append_counted(out, field_count(recursion, "functions"), "function.\n", "functions.\n");
    g_autoptr(Table) table = table_new();
    table_add_column(table, "calls", ALIGN_RIGHT);
    table_add_columns(table, ALIGN_LEFT, (const char *[]){"function", "source", NULL});
    EACH_ROW (row, json_object_get(recursion, "top")) {
        table_add(table, count_at(row, "calls").text);
        table_add_place(table, row);
    }
    if (field_count(recursion, "functions") > 0)
        table_render(table, out);
}

static void write_sites(const char *title, const json_t *sites, GString *out)
{
    put_heading(out, title);
    g_string_append_printf(out, "%s, at ", count_at(sites, "count").text);
    append_counted(out, field_count(sites, "sites"), "site.\n", "sites.\n");
    g_autoptr(Table) table = table_new();
    table_add_columns(table, ALIGN_RIGHT, (const char *[]){"share", "count", NULL});
    table_add_columns(table, ALIGN_LEFT, (const char *[]){"what", "in", "at", NULL});
    EACH_ROW (row, json_object_get(sites, "top")) {
        table_add(table, text_percent(field_number(row, "share")).text);
        table_add(table, count_at(row, "count").text);
        table_take(table, field_name(row, "what", NAME_WIDTH_IN_TABLE));
        table_add_place(table, row);
    }
    if (field_count(sites, "sites") > 0)
        table_render(table, out);
}

void metrics_write(const json_t *document, GString *out)
{
    if (field_count(document, "instructions") == 0) {
        append_no_instructions(out);
        return;
    }
    const char *unit = instructions_word(document_is_bytecode(document));
    write_scope(document, out);
    write_mix(document, unit, out);
    write_hotness(json_object_get(document, "hotness"), unit, out);
    write_blocks(json_object_get(document, "blocks"), unit, out);
    if (field_number(document, "past_limit_share") > 0) {
        append_break(out);
        g_string_append_printf(
            out,
            "%s of the work came past the limit on contexts, so what follows is partial: depth leaves that out,\nand "
            "so do recursion through other functions and calls of another module's allocators.\n",
            text_percent(field_number(document, "past_limit_share")).text);
    }
    write_dispatch(json_object_get(document, "dispatch"), out);
    write_depth(json_object_get(document, "depth"), out);
    write_recursion(json_object_get(document, "recursion"), field_count(document, "calls"), out);
    write_sites("Allocations", json_object_get(document, "allocation"), out);
    if (json_is_object(json_object_get(document, "boxing")))
        write_sites("Boxing", json_object_get(document, "boxing"), out);
}
