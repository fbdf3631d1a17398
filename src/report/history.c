#include "report/nesting.h"
#include "report/outline.h"
#include "report/sections.h"
#include "report/words.h"

#include <math.h>

static void experiments_add_parents(Profile *profile, const json_t *experiments)
{
    g_autoptr(GHashTable) lists = rows_add_lists(experiments, "id", "parents");
    g_autoptr(json_t) edges =
        document_select(profile, "SELECT DISTINCT child, parent FROM refinements ORDER BY parent");
    EACH_ROW (edge, edges) {
        json_t *parents = g_hash_table_lookup(lists, GSIZE_TO_POINTER(field_count(edge, "child")));
        if (parents)
            json_array_append(parents, json_object_get(edge, "parent"));
    }
}

void history_build(Profile *profile, int limit, json_t *document)
{
    g_autoptr(json_t) experiments =
        document_select(profile, "SELECT * FROM experiments ORDER BY verdict = 'true' DESC, share DESC, id");
    experiments_add_parents(profile, experiments);
    json_t *rows = rows_nest(experiments, limit, document);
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
