/* Chrome's trace events, for Perfetto: each thread's stacks along time. A frame that neighbouring samples share is one
 * slice, and a wait is a slice of its own under the innermost frame.
 *
 * Slices can't overlap and must keep their weights, so a thread's samples are laid end to end. They add up to its life.
 */
#include "base/scoped.h"
#include "report/export/formats.h"
#include "report/timeline.h"

enum {
    MOST_SLICES = 5 * 1000 * 1000
};

typedef struct {
    const char *name; /* as JSON, and interned */
    StackId stack;    /* 0 for a wait */
    int32_t process, thread;
    uint64_t start_ns, end_ns;
} Slice;

typedef struct {
    const Export *export;
    const StackId *merged; /* by context */
    const uint64_t *depths;
    GStringChunk *texts;
    const char **names; /* by function */
    GArray *slices;
    GArray *open; /* by depth, the index of each slice that may go on */
    int32_t process, thread;
    uint64_t now_ns;
} Chart;

static const char *chart_quote(const Chart *chart, const char *foreign)
{
    g_autofree char *printable = text_printable(foreign);
    g_autoptr(json_t) string = json_string(printable);
    g_autoptr(GString) quoted = g_string_new(NULL);
    document_dump(string, JSON_ENCODE_ANY, quoted);
    return g_string_chunk_insert_const(chart->texts, quoted->str);
}

static Slice *chart_open_slice(const Chart *chart, guint depth)
{
    return &g_array_index(chart->slices, Slice, g_array_index(chart->open, guint, depth));
}

static void chart_close_from(const Chart *chart, guint depth)
{
    for (guint i = depth; i < chart->open->len; i++)
        chart_open_slice(chart, i)->end_ns = chart->now_ns;
    g_array_set_size(chart->open, MIN(depth, chart->open->len));
}

static void chart_open(const Chart *chart, guint count)
{
    Slice slice = {.process = chart->process, chart->thread, chart->now_ns, 0};
    for (; count > 0; count--) {
        g_array_append_val(chart->open, chart->slices->len);
        g_array_append_val(chart->slices, slice);
    }
}

/* Keeps the slices that the stack shares with the last one, and opens the rest. */
static void chart_move_to(const Chart *chart, StackId stack)
{
    const Stacks *stacks = chart->export->stacks;
    StackId shared = stack;
    while (shared && (chart->depths[shared] > chart->open->len ||
                      chart_open_slice(chart, (guint)chart->depths[shared] - 1)->stack != shared))
        shared = stacks_at(stacks, shared)->key.parent;
    if (shared == stack)
        return;
    chart_close_from(chart, (guint)chart->depths[shared]);
    chart_open(chart, (guint)(chart->depths[stack] - chart->depths[shared]));
    for (StackId id = stack; id != shared; id = stacks_at(stacks, id)->key.parent) {
        Slice *slice = chart_open_slice(chart, (guint)chart->depths[id] - 1);
        FunctionId function = stacks_at(stacks, id)->key.function;
        slice->stack = id;
        slice->name = chart->names[function] =
            chart->names[function] ?: chart_quote(chart, function_table_at(chart->export->functions, function)->name);
    }
}

static const char *chart_wait_name(const Chart *chart, const Stretch *stretch)
{
    if (stretch->state == THREAD_RUNNING)
        return NULL;
    g_autofree char *name =
        stretch->state == THREAD_RUNNABLE
            ? g_strdup("[runnable]")
            : g_strdup_printf("[blocked: %s%s%s]", stretch->cause, *stretch->object ? " " : "", stretch->object);
    return chart_quote(chart, name);
}

static void chart_add(const Stretch *stretch, void *data)
{
    Chart *chart = data;
    if (chart->slices->len > MOST_SLICES)
        return;
    if (stretch->process != chart->process || stretch->thread != chart->thread) {
        chart_close_from(chart, 0);
        chart->process = stretch->process;
        chart->thread = stretch->thread;
        chart->now_ns = stretch->thread_start_ns;
    }
    StackId stack = chart->merged[stretch->stack];
    guint depth = (guint)chart->depths[stack];
    chart_move_to(chart, stack);
    const char *wait = chart_wait_name(chart, stretch);
    if (chart->open->len <= depth || chart_open_slice(chart, depth)->stack ||
        chart_open_slice(chart, depth)->name != wait) {
        chart_close_from(chart, depth);
        chart_open(chart, wait != NULL);
        if (wait)
            chart_open_slice(chart, depth)->name = wait;
    }
    chart->now_ns += stretch->weight_ns;
}

static void put_microseconds(GString *out, const char *key, uint64_t ns)
{
    g_string_append_printf(out, ",\"%s\":%" G_GUINT64_FORMAT ".%03u", key, ns / 1000, (unsigned)(ns % 1000));
}

static void put_names(const Chart *chart, GString *out)
{
    Profile *profile = chart->export->profile;
    g_autoptr(Query) query = profile_query(profile, "SELECT 'process', process, process, max(program) FROM threads"
                                                    " WHERE program IS NOT NULL GROUP BY process UNION ALL"
                                                    " SELECT 'thread', process, thread, name FROM threads"
                                                    " WHERE name IS NOT NULL");
    while (profile_next_row(profile, query))
        g_string_append_printf(out,
                               "{\"ph\":\"M\",\"name\":\"%s_name\",\"pid\":%d,\"tid\":%d,\"args\":{\"name\":%s}},\n",
                               column_text(query, 0), sqlite3_column_int(query, 1), sqlite3_column_int(query, 2),
                               chart_quote(chart, column_text(query, 3)));
}

static GBytes *chart_write(const Chart *chart)
{
    GString *out = g_string_new("{\"traceEvents\":[\n");
    put_names(chart, out);
    EACH_ITEM (Slice, slice, chart->slices) {
        g_string_append_printf(out, "{\"ph\":\"X\",\"cat\":\"%s\",\"name\":%s,\"pid\":%d,\"tid\":%d",
                               slice->stack ? "function" : "wait", slice->name, slice->process, slice->thread);
        put_microseconds(out, "ts", slice->start_ns);
        put_microseconds(out, "dur", slice->end_ns - slice->start_ns);
        g_string_append(out, "},\n");
    }
    if (g_str_has_suffix(out->str, ",\n"))
        g_string_erase(out, (gssize)out->len - 2, 1);
    g_string_append_printf(out, "],\"displayTimeUnit\":\"ms\",\"otherData\":{\"command\":%s}}\n",
                           chart_quote(chart, export_run_text(chart->export, "command")));
    return g_string_free_to_bytes(out);
}

GBytes *trace_write(Export *export)
{
    StackId last_context = stacks_last(export->stacks);
    g_autofree StackId *merged = stacks_merge(export->stacks, true);
    g_autofree uint64_t *depths = stacks_depths(export->stacks, NULL);
    g_autoptr(GStringChunk) texts = g_string_chunk_new(1 << 16);
    g_autofree const char **names = g_new0(const char *, export->functions->rows->len);
    g_autoptr(GArray) slices = g_array_new(FALSE, FALSE, sizeof(Slice));
    g_autoptr(GArray) open = g_array_new(FALSE, FALSE, sizeof(guint));
    Chart chart = {export, merged, depths, texts, names, slices, .open = open};
    timeline_visit(export->profile, last_context, chart_add, &chart);
    chart_close_from(&chart, 0);
    if (slices->len <= MOST_SLICES)
        return chart_write(&chart);
    fail(export->error, SONDE_ERROR_USAGE,
         "the trace of %s would have over %s slices, too many for its viewers; use sonde html, or record with a lower"
         " --rate",
         profile_name(export->profile), text_count(MOST_SLICES).text);
    return NULL;
}
