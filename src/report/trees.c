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

static void node_add_figures(Table *table, const json_t *node)
{
    double self_share = field_number(node, "self_share");
    table_add(table, text_percent(field_number(node, "total_share")).text);
    table_add(table, self_share > 0 ? text_percent(self_share).text : NULL);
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

static void tree_write(const json_t *document, const char *share_title, const char *legend, GString *out)
{
    if (document_sampled_ns(document) == 0) {
        append_no_samples(out);
        return;
    }
    uint64_t limit = field_count(document, "limit");
    Outline outline = {3, node_add_figures, node_label, limit ? node_is_plain : NULL, "frames"};
    g_autoptr(Table) table = table_new();
    table_add_columns(table, ALIGN_RIGHT, (const char *[]){share_title, "self", NULL});
    table_add_columns(table, ALIGN_LEFT, (const char *[]){"module", "function", NULL});
    outline_fill(&outline, json_object_get(document, "nodes"), table);
    table_render(table, out);
    if (field_count(document, "folded") > 0) {
        g_string_append(out, "… and ");
        append_folded(out, document);
        g_string_append_c(out, '\n');
    }

    append_break(out);
    g_string_append_printf(out, "%s\nShares are estimates, of %s of sampled CPU time. Branches under %g%%", legend,
                           text_duration(document_sampled_ns(document)).text, SMALLEST_SHARE_SHOWN * 100);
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
               "Under each function are the callers that its own time came from; only a fork is indented.", out);
}
