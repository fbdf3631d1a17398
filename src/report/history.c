#include "report/outline.h"
#include "report/sections.h"
#include "report/words.h"

#include <math.h>

typedef struct {
    GHashTable *children; /* from an id to the array of its experiments, best first; the roots are under 0 */
    GPtrArray *stack;     /* experiments that wait for their place in the order */
    int limit;
} Walk;

static gpointer field_key(const json_t *row, const char *key)
{
    return GSIZE_TO_POINTER(field_count(row, key));
}

static void lists_append(GHashTable *lists, gpointer key, json_t *row)
{
    if (!g_hash_table_contains(lists, key))
        g_hash_table_insert(lists, key, json_array());
    json_array_append(g_hash_table_lookup(lists, key), row);
}

static void list_free(gpointer list)
{
    json_decref(list);
}

/* Stacks the first children of an experiment and counts the rest. A list is taken once, so a cycle ends. */
static void walk_take_children(Walk *walk, gpointer id, json_int_t depth, json_t *parent_row)
{
    const json_t *children = g_hash_table_lookup(walk->children, id);
    size_t shown = limit_count(walk->limit, json_array_size(children));
    json_object_set_new(parent_row, "folded", json_integer((json_int_t)(json_array_size(children) - shown)));
    while (shown-- > 0) {
        json_t *child = json_array_get(children, shown);
        json_object_set_new(child, "depth", json_integer(depth));
        g_ptr_array_add(walk->stack, child);
    }
    g_hash_table_remove(walk->children, id);
}

static void experiments_add_parents(Profile *profile, const json_t *experiments)
{
    g_autoptr(GHashTable) lists = rows_add_lists(experiments, "id", "parents");
    g_autoptr(json_t) edges =
        document_select(profile, "SELECT DISTINCT child, parent FROM refinements ORDER BY parent");
    for (size_t i = 0; i < json_array_size(edges); i++) {
        const json_t *edge = json_array_get(edges, i);
        json_t *parents = g_hash_table_lookup(lists, field_key(edge, "child"));
        if (parents)
            json_array_append(parents, json_object_get(edge, "parent"));
    }
}

void history_build(Profile *profile, int limit, json_t *document)
{
    g_autoptr(json_t) experiments =
        document_select(profile, "SELECT * FROM experiments ORDER BY verdict = 'true' DESC, share DESC, id");
    experiments_add_parents(profile, experiments);
    g_autoptr(GHashTable) children = g_hash_table_new_full(NULL, NULL, NULL, list_free);
    for (size_t i = 0; i < json_array_size(experiments); i++)
        lists_append(children, field_key(json_array_get(experiments, i), "parent"), json_array_get(experiments, i));

    g_autoptr(GPtrArray) stack = g_ptr_array_new();
    Walk walk = {children, stack, limit};
    json_t *rows = json_array();
    walk_take_children(&walk, NULL, 0, document);
    while (stack->len > 0) {
        json_t *row = g_ptr_array_steal_index(stack, stack->len - 1);
        json_array_append(rows, row);
        walk_take_children(&walk, field_key(row, "id"), (json_int_t)field_count(row, "depth") + 1, row);
    }
    json_object_set_new(document, "experiments", rows);
    document_set_omitted(document, "experiments_omitted", profile, "SELECT count(*) FROM experiments", rows);
}

static void table_add_figure(Table *table, double figure, ShortText (*format)(double))
{
    table_add(table, isnan(figure) ? NULL : format(figure).text);
}

static void experiment_add_figures(Table *table, const json_t *row)
{
    table_add_printf(table, "%" G_GUINT64_FORMAT, field_count(row, "id"));
    table_add_figure(table, field_number(row, "started_ns"), text_duration);
    table_add_figure(table, field_number(row, "ended_ns") - field_number(row, "started_ns"), text_duration);
    table_add_figure(table, field_number(row, "cost_observed"), text_percent);
    table_add_figure(table, field_number(row, "share"), text_percent);
    table_add(table, field_text(row, "priority", NULL));
    table_add(table, field_text(row, "hypothesis", NULL));
    table_add(table, field_text(row, "verdict", NULL));
}

static char *experiment_label(const json_t *row)
{
    g_autofree char *focus = name_fit(field_text(row, "focus", "?"), NAME_WIDTH_IN_LINE);
    GString *label = g_string_new(focus);
    if (field_text(row, "loop", NULL)) {
        g_string_append(label, ", loop at ");
        append_printable(label, field_text(row, "loop", ""));
    }
    g_autofree char *object = field_name(row, "object", NAME_WIDTH_IN_LINE);
    if (object)
        g_string_append_printf(label, ", on %s", object);
    if (field_count(row, "thread") || field_count(row, "process"))
        g_string_append_printf(label, ", in %s %" G_GUINT64_FORMAT, field_count(row, "thread") ? "thread" : "process",
                               field_count(row, "thread") ?: field_count(row, "process"));
    size_t parents = json_array_size(json_object_get(row, "parents"));
    if (parents > 1)
        g_string_append_printf(label, " (%s parents)", text_count(parents).text);
    if (field_count(row, "folded") > 0)
        g_string_append_printf(label, "  [%s folded]", text_count(field_count(row, "folded")).text);
    return g_string_free(label, FALSE);
}

static bool experiment_is_plain(const json_t *row)
{
    return g_str_equal(field_text(row, "verdict", ""), "true") && field_count(row, "folded") == 0;
}

void history_write(const json_t *document, GString *out)
{
    const json_t *experiments = json_object_get(document, "experiments");
    if (json_array_size(experiments) == 0) {
        g_string_append(out, "The run ended before the first experiment.\n");
        return;
    }
    Outline outline = {8, experiment_add_figures, experiment_label,
                       field_count(document, "limit") ? experiment_is_plain : NULL, "true experiments"};
    g_autoptr(Table) table = table_new();
    table_add_columns(table, ALIGN_RIGHT, (const char *[]){"id", "started", "took", "cost", "share", NULL});
    table_add_columns(table, ALIGN_LEFT, (const char *[]){"priority", "hypothesis", "verdict", "focus", NULL});
    outline_fill(&outline, experiments, table);
    table_render(table, out);
    append_omitted(out, document, "experiments_omitted", "experiment", "experiments");
    append_break(out);
    g_string_append(
        out, "Under each experiment are its refinements; only a fork is indented. Costs and shares are estimates.\n");
}
