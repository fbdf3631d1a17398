#include "report/call_tree.h"
#include "report/outline.h"
#include "report/sections.h"
#include "report/words.h"

void top_down_build(Profile *profile, int limit, json_t *document)
{
    call_tree_build(profile, TREE_TOP_DOWN, limit, document);
}

void bottom_up_build(Profile *profile, int limit, json_t *document)
{
    call_tree_build(profile, TREE_BOTTOM_UP, limit, document);
}

void contexts_build(Profile *profile, int limit, json_t *document)
{
    call_tree_build(profile, TREE_BY_SITE, limit, document);
}

/* Its source line, or else its offset in the caller. */
static char *node_site(const json_t *node)
{
    if (field_count(node, "site_line") > 0)
        return source_fit(field_text(node, "site_file", "?"), field_count(node, "site_line"));
    const json_t *site = json_object_get(node, "site");
    json_int_t offset = json_integer_value(site);
    return json_is_integer(site) ? g_strdup_printf("%c0x%llx", offset < 0 ? '-' : '+', llabs(offset)) : NULL;
}

static void table_add_count(Table *table, const json_t *node, const char *key)
{
    table_add(table, json_object_get(node, key) ? text_count(field_count(node, key)).text : NULL);
}

static void node_add_figures(Table *table, const json_t *node)
{
    double self_share = field_number(node, "self_share");
    table_add(table, text_percent(field_number(node, "total_share")).text);
    table_add(table, self_share > 0 ? text_percent(self_share).text : NULL);
    table_add_count(table, node, "total_instructions");
    table_add_count(table, node, "calls");
    table_take(table, node_site(node));
    table_take(table, field_name(node, "module", MODULE_WIDTH));
}

static void append_folded(GString *out, const json_t *row)
{
    g_string_append_printf(out, "%s folded, %s", text_count(field_count(row, "folded")).text,
                           text_percent(field_number(row, "folded_share")).text);
}

static char *node_label(const json_t *node)
{
    g_autofree char *name = name_fit(field_text(node, "function", "?"), NAME_WIDTH_IN_LINE);
    GString *label = g_string_new(name);
    if (json_is_true(json_object_get(node, "recursive")))
        g_string_append(label, " (recursive)");
    if (field_count(node, "folded") > 0) {
        g_string_append(label, "  [");
        append_folded(label, node);
        g_string_append_c(label, ']');
    }
    return g_string_free(label, FALSE);
}

static bool node_is_plain(const json_t *node)
{
    return field_number(node, "self_share") + field_number(node, "folded_share") < SMALLEST_SHARE_SHOWN;
}

static bool nodes_hold_recursion(const json_t *nodes)
{
    EACH_ROW (node, nodes)
        if (json_is_true(json_object_get(node, "recursive")))
            return true;
    return false;
}

static void tree_write(const json_t *document, const char *share_title, const char *legend, GString *out)
{
    bool is_counted = document_mode_is(document, "count");
    if (document_whole(document) == 0) {
        (is_counted ? append_no_instructions : append_no_samples)(out);
        return;
    }
    uint64_t limit = field_count(document, "limit");
    Outline outline = {6, node_add_figures, node_label, limit ? node_is_plain : NULL, "frames"};
    const char *unit = instructions_word(document_is_bytecode(document));
    g_autoptr(Table) table = table_new();
    table_add_columns(table, ALIGN_RIGHT, (const char *[]){share_title, "self", unit, "calls", NULL});
    table_add_columns(table, ALIGN_LEFT, (const char *[]){"called at", "module", "function", NULL});
    outline_fill(&outline, json_object_get(document, "nodes"), table);
    table_render(table, out);
    if (field_count(document, "folded") > 0) {
        g_string_append(out, "… and ");
        append_folded(out, document);
        g_string_append_c(out, '\n');
    }

    append_break(out);
    g_string_append_printf(out, "%s\n", legend);
    if (is_counted && nodes_hold_recursion(json_object_get(document, "nodes")))
        g_string_append(out, "The work of a recursive call is at the outermost call, marked (recursive).\n");
    append_share_basis(out, document);
    g_string_append_printf(out, " Branches under %g%%", SMALLEST_SHARE_SHOWN * 100);
    if (limit)
        g_string_append_printf(out, ", or past the first %s,", text_count(limit).text);
    g_string_append(out, " are folded.\n");
}

void top_down_write(const json_t *document, GString *out)
{
    tree_write(document, "total", "Under each function are its callees; only a fork is indented.", out);
}

void bottom_up_write(const json_t *document, GString *out)
{
    tree_write(document, "share",
               document_mode_is(document, "count")
                   ? "Under each function are the callers that its own instructions came from; only a fork is indented."
                   : "Under each function are the callers that its own time came from; only a fork is indented.",
               out);
}

void contexts_write(const json_t *document, GString *out)
{
    tree_write(document, "total",
               "Under each function are its callees, once for each call site; only a fork is indented.", out);
}
