#include "report/sections.h"
#include "report/table.h"
#include "report/words.h"

#include <math.h>

enum {
    NEVER_CALLED_IN_TABLE = 3, /* more than these become one line */
    MOST_HISTOGRAMS = 3,
    HISTOGRAM_ROWS = 10,
    BAR_WIDTH = 32,
};

#define PROBED_FUNCTIONS "FROM functions WHERE inlined_too IS NOT NULL"
/* A zero shows this only if the probe was in throughout and no inlined copy could have run instead. */
#define NEVER_CALLED "(calls IS 0 AND exact IS 1 AND inlined_too IS 0)"

static void functions_add_latencies(Profile *profile, const json_t *functions)
{
    g_autoptr(GHashTable) lists = rows_add_lists(functions, "function_id", "latencies");
    g_autoptr(json_t) bars = document_select(
        profile, "SELECT function_id, from_ns, to_ns, calls FROM latencies WHERE calls > 0 ORDER BY from_ns");
    rows_distribute(bars, lists);
}

void probed_build(Profile *profile, int limit, json_t *document)
{
    json_t *never_called = document_select(profile, "SELECT function_id, function, module " PROBED_FUNCTIONS
                                                    " AND " NEVER_CALLED " ORDER BY function");
    if (limit == 0 || json_array_size(never_called) <= NEVER_CALLED_IN_TABLE)
        json_array_clear(never_called);
    const char *rows = json_array_size(never_called) ? PROBED_FUNCTIONS " AND NOT " NEVER_CALLED : PROBED_FUNCTIONS;
    json_t *functions =
        document_select(profile,
                        "SELECT function_id, function, module, file, line, calls, exact, inlined_too, calls_seen,"
                        " coverage, calls_timed, total_ns, mean_ns, min_ns, p50_ns, p90_ns, p99_ns, max_ns %s"
                        " ORDER BY total_ns DESC, calls DESC, function LIMIT %d",
                        rows, limit_sql(limit));
    functions_add_latencies(profile, functions);
    g_autofree char *count_sql = g_strconcat("SELECT count(*) ", rows, NULL);
    json_object_set_new(document, "probed", functions);
    document_set_omitted(document, "probed_omitted", profile, count_sql, functions);
    json_object_set_new(document, "never_called", never_called);
}

static bool function_is_timed(const json_t *function)
{
    return field_count(function, "calls_timed") > 0;
}

static bool function_total_is_scaled(const json_t *function)
{
    return function_is_timed(function) &&
           (!field_count(function, "exact") || field_count(function, "calls_timed") < field_count(function, "calls"));
}

static void table_add_duration(Table *table, const json_t *function, const char *key, const char *mark)
{
    double ns = field_number(function, key);
    if (isnan(ns) || !function_is_timed(function))
        table_skip(table, 1);
    else
        table_add_printf(table, "%s%s", mark, text_duration(ns).text);
}

static char *function_note(const json_t *function)
{
    g_autoptr(GString) note = g_string_new(NULL);
    if (!field_count(function, "exact") && field_number(function, "coverage") == 1)
        g_string_assign(note, "may have missed early calls");
    else if (!field_count(function, "exact") && !isnan(field_number(function, "coverage")))
        g_string_printf(note, "probed for %s of the run", text_percent(field_number(function, "coverage")).text);
    if (field_count(function, "inlined_too"))
        g_string_append(note, note->len ? "; partial" : "partial");
    return note->len ? g_strdup(note->str) : NULL;
}

static void table_add_function(Table *table, const json_t *function)
{
    static const char *const durations[] = {"mean_ns", "p50_ns", "p90_ns", "p99_ns", "max_ns"};
    table_add(table, field_calls(function).text);
    for (size_t i = 0; i < G_N_ELEMENTS(durations); i++)
        table_add_duration(table, function, durations[i], "");
    table_add_duration(table, function, "total_ns", function_total_is_scaled(function) ? "~" : "");
    table_add(table, function_is_timed(function) ? text_count(field_count(function, "calls_timed")).text : NULL);
    table_take(table, field_name(function, "function", NAME_WIDTH_IN_TABLE));
    table_take(table, field_name(function, "module", MODULE_WIDTH));
    table_take(table, function_note(function));
}

static void write_table(const json_t *functions, GString *out)
{
    g_autoptr(Table) table = table_new();
    table_add_columns(table, ALIGN_RIGHT,
                      (const char *[]){"calls", "mean", "p50", "p90", "p99", "max", "total", "timed", NULL});
    table_add_columns(table, ALIGN_LEFT, (const char *[]){"function", "module", "note", NULL});
    EACH_ROW (function, functions)
        table_add_function(table, function);
    table_render(table, out);
}

typedef struct {
    double from_ns, to_ns, calls;
} Bar;

static int bar_octave(const json_t *bar)
{
    return ilogb(fmax(field_number(bar, "from_ns"), 1));
}

/* Joins the stored bars, which are in order, into rows that each span the same whole number of doublings. */
static void histogram_merge(const json_t *bars, Bar rows[HISTOGRAM_ROWS])
{
    size_t count = json_array_size(bars);
    int64_t first = bar_octave(json_array_get(bars, 0));
    int64_t octaves_per_row = MAX(bar_octave(json_array_get(bars, count - 1)) - first, 0) / HISTOGRAM_ROWS + 1;
    for (size_t i = 0; i < count; i++) {
        const json_t *bar = json_array_get(bars, i);
        int64_t index = count <= HISTOGRAM_ROWS ? (int64_t)i : (bar_octave(bar) - first) / octaves_per_row;
        Bar *row = &rows[CLAMP(index, 0, HISTOGRAM_ROWS - 1)];
        if (row->calls == 0)
            row->from_ns = field_number(bar, "from_ns");
        row->to_ns = field_number(bar, "to_ns");
        row->calls += fmax(field_number(bar, "calls"), 0);
    }
}

static void write_histogram(const json_t *function, GString *out)
{
    Bar rows[HISTOGRAM_ROWS] = {0};
    histogram_merge(json_object_get(function, "latencies"), rows);
    double all_calls = 0;
    for (size_t i = 0; i < HISTOGRAM_ROWS; i++)
        all_calls += rows[i].calls;

    g_autoptr(Table) table = table_new();
    table_add_columns(table, ALIGN_RIGHT, (const char *[]){"from", "to", "calls", NULL});
    table_add_column(table, "", ALIGN_LEFT);
    for (const Bar *row = rows; row < rows + HISTOGRAM_ROWS; row++) {
        if (row->calls == 0)
            continue;
        double share = row->calls / all_calls;
        g_autoptr(GString) bar = g_string_new(NULL);
        for (int cell = 0; cell < BAR_WIDTH && cell + 0.5 < share * BAR_WIDTH; cell++)
            g_string_append(bar, "█");
        table_add(table, text_duration(row->from_ns).text);
        table_add(table, isnan(row->to_ns) ? NULL : text_duration(row->to_ns).text);
        table_add(table, text_percent(share).text);
        table_add(table, bar->str);
    }
    g_autofree char *name = name_fit(field_text(function, "function", "?"), NAME_WIDTH_IN_LINE);
    append_break(out);
    g_string_append_printf(out, "Latency of %s\n", name);
    table_render(table, out);
}

static void write_histograms(const json_t *functions, GString *out)
{
    g_autoptr(GPtrArray) timed = g_ptr_array_new();
    EACH_ROW (function, functions)
        if (json_array_size(json_object_get(function, "latencies")) > 0)
            g_ptr_array_add(timed, function);
    for (guint i = 0; timed->len <= MOST_HISTOGRAMS && i < timed->len; i++)
        write_histogram(timed->pdata[i], out);
}

static void write_legend(const json_t *functions, GString *out)
{
    bool scaled = false;
    EACH_ROW (function, functions)
        scaled |= function_total_is_scaled(function);
    g_autoptr(GString) legend = g_string_new(NULL);
    append_calls_legend(legend, functions);
    if (scaled)
        g_string_append(legend,
                        "~ on a total: an estimate, scaled up from the timed calls, as are that row's other times.\n");
    if (legend->len > 0) {
        append_break(out);
        g_string_append(out, legend->str);
    }
}

void probed_write(const json_t *document, GString *out)
{
    const json_t *functions = json_object_get(document, "probed");
    const json_t *never_called = json_object_get(document, "never_called");
    if (json_array_size(functions) > 0)
        write_table(functions, out);
    else if (json_array_size(never_called) == 0)
        g_string_append(out, "No function was probed.\n");
    append_omitted(out, document, "probed_omitted", "function", "functions");
    if (json_array_size(never_called) > 0) {
        g_string_append(out, "Never called: ");
        append_names(out, never_called, "function");
        g_string_append_c(out, '\n');
    }
    write_legend(functions, out);
    write_histograms(functions, out);
}
