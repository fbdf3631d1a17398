/* A diff for a terminal, or in Markdown for a pull request. Both say the same, in the same order. */
#include "report/diff/diff.h"
#include "report/table.h"
#include "report/words.h"

#include <math.h>

enum {
    FRAMES_SHOWN = 4,
    FRAME_WIDTH = 36,
    VALUE_WIDTH = 100,
};

typedef struct {
    const json_t *document;
    bool is_markdown;
    GString *out;
} Teller;

static bool is_time(const Teller *teller)
{
    return g_str_has_suffix(field_text(teller->document, "measure", ""), "_ns");
}

static ShortText amount(const Teller *teller, double value)
{
    return is_time(teller) ? text_duration(fabs(value)) : text_count((uint64_t)fmin(fabs(value), 0x1p63));
}

static ShortText with_sign(double value, ShortText size)
{
    ShortText text;
    g_snprintf(text.text, sizeof text.text, "%s%s", value > 0 ? "+" : value < 0 ? "-" : "", size.text);
    return text;
}

static ShortText signed_share(double share)
{
    if (isnan(share))
        return (ShortText){"new"};
    return share != 0 && fabs(share) < 0.00005 ? (ShortText){"<0.01%"} : with_sign(share, text_percent(fabs(share)));
}

/* Nothing in a code span is markup, but for the backtick that would end it. The caller frees it. */
static char *quoted(const Teller *teller, const char *foreign, size_t width)
{
    g_autofree char *name = name_fit(foreign, width);
    if (!teller->is_markdown || !*name)
        return g_steal_pointer(&name);
    GString *span = g_string_new(name);
    g_string_replace(span, "`", "\\x60", 0);
    return g_string_free(g_string_append_c(g_string_prepend_c(span, '`'), '`'), FALSE);
}

static void put_quoted(const Teller *teller, const char *foreign, size_t width)
{
    g_autofree char *text = quoted(teller, foreign, width);
    g_string_append(teller->out, *text ? text : "none");
}

static void put_side(const Teller *teller, const char *key)
{
    const json_t *runs = json_object_get(teller->document, key);
    put_quoted(teller, field_text(json_array_get(runs, 0), "profile", ""), VALUE_WIDTH);
    if (json_array_size(runs) > 1)
        g_string_append_printf(teller->out, " and %zu more", json_array_size(runs) - 1);
}

static void put_figure(const Teller *teller, const char *title, const json_t *figure)
{
    const char *bold = teller->is_markdown ? "**" : "";
    double noise = field_number(figure, "noise");
    double change = field_number(figure, "change");
    g_string_append_printf(teller->out, "%s%s: %s → %s, %s%s%s", teller->is_markdown ? "- " : "", title,
                           amount(teller, field_number(figure, "old")).text,
                           amount(teller, field_number(figure, "new")).text, bold,
                           change == 0 ? "unchanged" : signed_share(field_number(figure, "share")).text, bold);
    if (noise > 0)
        g_string_append_printf(teller->out, ", %s the noise of ±%s", fabs(change) > noise ? "beyond" : "within",
                               text_percent(noise / fmax(field_number(figure, "old"), 1)).text);
    g_string_append_c(teller->out, '\n');
}

static const char *measure_title(const Teller *teller)
{
    static const char *const titles[][2] = {
        {"instructions", "Instructions"}, {"bytecodes", "Bytecodes"},   {"running_ns", "CPU time"},
        {"waiting_ns", "Waiting time"},   {"thread_ns", "Thread time"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(titles); i++)
        if (g_str_equal(titles[i][0], field_text(teller->document, "measure", "")))
            return titles[i][1];
    return "Calls";
}

static void put_warnings(const Teller *teller)
{
    EACH_ROW (warning, json_object_get(teller->document, "warnings")) {
        g_string_append_printf(teller->out, "%sWarning: %s", teller->is_markdown ? "- " : "",
                               field_text(warning, "message", ""));
        if (field_text(warning, "old", NULL)) {
            g_string_append(teller->out, ": ");
            put_quoted(teller, field_text(warning, "old", ""), VALUE_WIDTH);
            g_string_append(teller->out, " → ");
            put_quoted(teller, field_text(warning, "new", ""), VALUE_WIDTH);
        }
        g_string_append_c(teller->out, '\n');
    }
}

static void put_gate(const Teller *teller)
{
    const json_t *total = json_object_get(teller->document, "total");
    double limit = field_number(json_object_get(teller->document, "gate"), "fail_above");
    const char *verdict = diff_verdict(teller->document);
    const char *bold = teller->is_markdown ? "**" : "";
    if (g_str_equal(verdict, "failed")) {
        append_break(teller->out);
        g_string_append_printf(teller->out, "%sFailed%s: the rise is above the limit of %g%%.\n", bold, bold,
                               limit * 100);
    } else if (g_str_equal(verdict, "passed")) {
        append_break(teller->out);
        g_string_append_printf(teller->out, "%sPassed%s: there is no rise above the limit of %g%%.%s\n", bold, bold,
                               limit * 100,
                               field_number(total, "noise") > limit * field_number(total, "old")
                                   ? " The noise could hide a greater rise; more runs would narrow it."
                                   : "");
    }
}

static void table_add_change(const Teller *teller, Table *table, const json_t *row)
{
    double change = field_number(row, "change");
    table_add(table, signed_share(field_number(row, "share")).text);
    table_add(table, with_sign(change, amount(teller, change)).text);
    table_take(table, field_number(row, "noise") > 0
                          ? g_strconcat("±", amount(teller, field_number(row, "noise")).text, NULL)
                          : NULL);
    table_add(table, amount(teller, field_number(row, "old")).text);
    table_add(table, amount(teller, field_number(row, "new")).text);
}

static void table_add_function(const Teller *teller, Table *table, const json_t *row)
{
    double total = field_number(row, "new_total") - field_number(row, "old_total");
    double calls = field_number(row, "new_calls") - field_number(row, "old_calls");
    bool is_estimate = !is_time(teller) && !json_is_true(json_object_get(row, "total_exact"));
    table_take(table, isnan(total)
                          ? NULL
                          : g_strconcat(is_estimate ? "~" : "", with_sign(total, amount(teller, total)).text, NULL));
    table_add(table, isnan(total) || isnan(calls) || calls == 0 ? NULL : with_sign(calls, amount(teller, calls)).text);
    table_take(table, quoted(teller, field_text(row, "function", "?"), NAME_WIDTH_IN_TABLE));
    table_take(table, quoted(teller, field_text(row, "module", ""), MODULE_WIDTH));
    g_autofree char *source = field_source(row);
    table_take(table, source ? quoted(teller, source, NAME_WIDTH_IN_TABLE) : NULL);
}

static bool is_frame(const json_t *path, size_t index, const char *name)
{
    return g_strcmp0(json_string_value(json_array_get(path, index)), name) == 0;
}

/* The calls within a library give way to the program's own that led there, and what lies above main says nothing. */
static void table_add_path(const Teller *teller, Table *table, const json_t *row)
{
    const json_t *path = json_object_get(row, "path");
    const char *owner = field_text(row, "owner", NULL);
    size_t depth = json_array_size(path);
    size_t own_depth = depth;
    while (own_depth > 0 && !is_frame(path, own_depth - 1, owner))
        own_depth--;
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t shown = 0; depth > 0 && shown < FRAMES_SHOWN; shown++) {
        bool skips = shown == 1 && own_depth > 0 && depth > own_depth + 1;
        depth = skips ? own_depth + 1 : depth;
        g_autofree char *name = quoted(teller, json_string_value(json_array_get(path, --depth)), FRAME_WIDTH);
        g_string_append_printf(text, "%s%s", skips ? " ← … ← " : shown > 0 ? " ← " : "", name);
        depth = is_frame(path, depth, "main") ? 0 : depth;
    }
    table_add(table, g_string_append(text, depth > 0 ? " ← …" : "")->str);
}

static void put_list(const Teller *teller, const char *key, Table *table,
                     void (*add_rest)(const Teller *teller, Table *table, const json_t *row))
{
    const json_t *rows = json_object_get(teller->document, key);
    if (json_array_size(rows) == 0)
        return;
    EACH_ROW (row, rows) {
        table_add_change(teller, table, row);
        add_rest(teller, table, row);
    }
    append_break(teller->out);
    (teller->is_markdown ? table_render_markdown : table_render)(table, teller->out);
    g_autofree char *omitted_key = g_strconcat(key, "_omitted", NULL);
    uint64_t omitted = field_count(teller->document, omitted_key);
    if (omitted > 0)
        g_string_append_printf(teller->out, "%s… and %s more that changed (raise --limit)\n",
                               teller->is_markdown ? "\n" : "", text_count(omitted).text);
}

static void put_lists(const Teller *teller)
{
    static const char *const changes[] = {"of total", "change", "noise", "old", "new", NULL};
    g_autoptr(Table) functions = table_new();
    table_add_columns(functions, ALIGN_RIGHT, changes);
    table_add_columns(functions, ALIGN_RIGHT, (const char *[]){"with callees", "calls", NULL});
    table_add_columns(functions, ALIGN_LEFT, (const char *[]){"function", "module", "source", NULL});
    put_list(teller, "functions", functions, table_add_function);
    g_autoptr(Table) contexts = table_new();
    table_add_columns(contexts, ALIGN_RIGHT, changes);
    table_add_column(contexts, "context", ALIGN_LEFT);
    put_list(teller, "contexts", contexts, table_add_path);
}

static bool has_estimated_total(const json_t *document)
{
    EACH_ROW (row, json_object_get(document, "functions"))
        if (json_is_false(json_object_get(row, "total_exact")))
            return true;
    return false;
}

static void put_basis(const Teller *teller)
{
    const json_t *document = teller->document;
    double noise = field_number(json_object_get(document, "total"), "noise");
    bool has_changes = json_array_size(json_object_get(document, "functions")) > 0;
    append_break(teller->out);
    if (json_array_size(json_object_get(document, "contexts")) > 0)
        g_string_append(
            teller->out,
            "A change is in the function itself; that of a context which came or went includes its callees.\n");
    if (isnan(noise))
        g_string_append(teller->out, "These are estimates whose noise is unknown, so any change may be chance. To tell,"
                                     " give several runs a side.\n");
    else if (noise > 0)
        g_string_append(teller->out,
                        has_changes ? "Figures are means. Only changes beyond the noise of these runs are listed.\n"
                                    : "No function changed beyond the noise of these runs.\n");
    else if (has_changes)
        g_string_append_printf(teller->out, "The counts are exact%s.\n",
                               has_estimated_total(document) ? ", but for totals marked ~" : "");
    else
        g_string_append(teller->out, "No function's count changed.\n");
}

static char *tell(const json_t *document, bool is_markdown)
{
    Teller teller = {document, is_markdown, g_string_new(is_markdown ? "### " : "")};
    put_side(&teller, "old");
    g_string_append(teller.out, " → ");
    put_side(&teller, "new");
    g_string_append(teller.out, "\n\n");
    put_figure(&teller, measure_title(&teller), json_object_get(document, "total"));
    if (json_object_get(document, "wall_ns"))
        put_figure(&teller, "Wall time", json_object_get(document, "wall_ns"));
    put_warnings(&teller);
    put_lists(&teller);
    put_basis(&teller);
    put_gate(&teller);
    return g_string_free(teller.out, FALSE);
}

char *diff_text(const json_t *document)
{
    return tell(document, false);
}

char *diff_markdown(const json_t *document)
{
    return tell(document, true);
}
