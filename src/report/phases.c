/* The phases of a profile of watch: what each weighs, when it ran, and where. */
#include "report/sections.h"
#include "report/table.h"
#include "report/words.h"

#include <math.h>

enum {
    SLICES = 40, /* of the timeline, a character each */
    FUNCTIONS_KEPT = 10,
    FUNCTIONS_NAMED = 3,
    LABEL_WIDTH = 36,
    NAME_WIDTH = 26,
};

#define SMALLEST_SHARE_NAMED 0.02

/* An interval's time is spread evenly over the slices that it covers. */
static void spread(double *slices, double from, double to, double cpu_ns)
{
    for (int slice = (int)fmin(from, SLICES); slice < SLICES && slice < to; slice++)
        slices[slice] += cpu_ns * (fmin(to, slice + 1) - fmax(from, slice)) / (to - from);
}

static void add_timelines(Profile *profile, const json_t *phases, double slice_ns)
{
    size_t count = json_array_size(phases);
    g_autofree double *slices = g_new0(double, count *SLICES);
    g_autoptr(Query) query =
        profile_query(profile, "SELECT phase, start_ns, end_ns, cpu_ns FROM intervals WHERE end_ns > start_ns");
    while (profile_next_row(profile, query))
        if (column_count(query, 0) - 1 < count)
            spread(slices + (column_count(query, 0) - 1) * SLICES, (double)column_count(query, 1) / slice_ns,
                   (double)column_count(query, 2) / slice_ns, (double)column_count(query, 3));
    EACH_ROW (phase, phases) {
        json_t *timeline = json_array();
        for (size_t slice = 0; slice < SLICES; slice++)
            json_array_append_new(timeline, document_real(slices[phase_index * SLICES + slice] / slice_ns));
        json_object_set_new(phase, "timeline", timeline);
    }
}

static void add_functions(Profile *profile, const json_t *phases)
{
    g_autoptr(json_t) rows = document_select(
        profile, "SELECT s.phase, c.function_id, function, module, sum(weight_ns) AS self_ns FROM _samples s"
                 " JOIN _contexts c ON c.id = s.context JOIN functions f ON f.id = c.function_id"
                 " GROUP BY 1, 2 ORDER BY 5 DESC, 3");
    EACH_ROW (phase, phases)
        json_object_set_new(phase, "functions", json_array());
    EACH_ROW (row, rows) {
        const json_t *phase = json_array_get(phases, field_count(row, "phase") - 1);
        json_t *functions = json_object_get(phase, "functions");
        json_object_del(row, "phase");
        if (functions && json_array_size(functions) < FUNCTIONS_KEPT)
            json_array_append(functions, row);
    }
    EACH_ROW (phase, phases)
        rows_add_shares(json_object_get(phase, "functions"), "self_share", "self_ns", field_number(phase, "cpu_ns"));
}

json_t *phases_select(Profile *profile, int limit)
{
    json_t *phases = document_select(profile,
                                     "SELECT phase, label, function_id, share, cpu_ns, intervals, intervals_profiled,"
                                     " samples FROM phases ORDER BY phase LIMIT %d",
                                     limit_sql(limit));
    EACH_ROW (phase, phases)
        if (field_count(phase, "phase") != phase_index + 1)
            profile_mark_damaged(profile, "a phase is missing");
    return phases;
}

void phases_build(Profile *profile, int limit, json_t *document)
{
    json_t *phases = phases_select(profile, limit);
    document_set_count(document, "timeline_ns", profile, "SELECT max(end_ns) FROM intervals");
    add_timelines(profile, phases, fmax(field_number(document, "timeline_ns"), 1) / SLICES);
    add_functions(profile, phases);
    json_object_set_new(document, "phases", phases);
    document_set_omitted(document, "phases_omitted", profile, "SELECT count(*) FROM phases", phases);
}

static double busiest_slice(const json_t *phases)
{
    double most = 0;
    EACH_ROW (phase, phases)
        EACH_ROW (slice, json_object_get(phase, "timeline"))
            most = fmax(most, json_number_value(slice));
    return most;
}

static char *lane_text(const json_t *phase, double most)
{
    static const char *const bars[] = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    const size_t top = G_N_ELEMENTS(bars) - 1;
    GString *lane = g_string_new("|");
    EACH_ROW (slice, json_object_get(phase, "timeline")) {
        double cpus = json_number_value(slice);
        g_string_append(lane, bars[cpus > 0 ? (size_t)fmax(round(cpus / most * (double)top), 1) : 0]);
    }
    return g_string_free(g_string_append_c(lane, '|'), FALSE);
}

static void write_table(const json_t *document, const json_t *phases, GString *out)
{
    ShortText end = text_duration(field_number(document, "timeline_ns"));
    g_autofree char *axis = g_strdup_printf("0%*s%s", SLICES + 1 - (int)g_utf8_strlen(end.text, -1), "", end.text);
    g_autoptr(Table) table = table_new();
    table_add_columns(table, ALIGN_RIGHT, (const char *[]){"phase", "share", "intervals", "profiled", NULL});
    table_add_columns(table, ALIGN_LEFT, (const char *[]){axis, "label", NULL});
    double most = busiest_slice(phases);
    EACH_ROW (phase, phases) {
        table_add(table, text_count(field_count(phase, "phase")).text);
        table_add(table, text_percent(field_number(phase, "share")).text);
        table_add(table, text_count(field_count(phase, "intervals")).text);
        table_add(table, text_count(field_count(phase, "intervals_profiled")).text);
        table_take(table, lane_text(phase, most));
        table_take(table, field_name(phase, "label", LABEL_WIDTH));
    }
    table_render(table, out);
}

static void write_functions(const json_t *phase, GString *out)
{
    const json_t *functions = json_object_get(phase, "functions");
    if (json_array_size(functions) == 0)
        return;
    g_string_append_printf(out, "Phase %s is", text_count(field_count(phase, "phase")).text);
    for (size_t i = 0; i < MIN(json_array_size(functions), FUNCTIONS_NAMED); i++) {
        const json_t *function = json_array_get(functions, i);
        double share = field_number(function, "self_share");
        g_autofree char *name = name_fit(field_text(function, "function", "?"), NAME_WIDTH);
        if (i == 0 || share >= SMALLEST_SHARE_NAMED)
            g_string_append_printf(out, "%s %s %s", i ? "," : "", text_percent(share).text, name);
    }
    g_string_append_c(out, '\n');
}

void phases_write(const json_t *document, GString *out)
{
    const json_t *phases = json_object_get(document, "phases");
    if (json_array_size(phases) == 0) {
        g_string_append(out, "There are no phases. Only sonde watch --policy phase tracks them, and only in a program "
                             "that uses the CPU.\n");
        return;
    }
    write_table(document, phases, out);
    append_omitted(out, document, "phases_omitted", "phase", "phases");
    append_break(out);
    EACH_ROW (phase, phases)
        write_functions(phase, out);
    g_string_append(out, "Bars show CPU time. To see one phase: sonde report FILE --phase N\n");
}
