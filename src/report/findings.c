#include "report/sections.h"
#include "report/words.h"

#include <math.h>

void findings_build(Profile *profile, int limit, json_t *document)
{
    json_t *findings = document_select(profile,
                                       "SELECT d.*, f.module FROM findings d LEFT JOIN functions f"
                                       " ON f.id = d.function_id ORDER BY rank LIMIT %d",
                                       limit_sql(limit));
    json_object_set_new(document, "findings", findings);
    document_set_omitted(document, "findings_omitted", profile, "SELECT count(*) FROM findings", findings);
}

typedef struct {
    const char *name;
    const char *label;
    const char *time; /* goes after its share of the whole */
    bool goes_by_object;
} Kind;

static const Kind kinds[] = {
    {"cpu", "CPU", "on CPU", false},
    {"lock", "Lock", "waiting for locks", true},
    {"io", "I/O", "on I/O", false},
    {"small_io", "Small I/O", "on small I/O", false},
    {"wait", "Wait", "in other waits", false},
    {"imbalance", "Imbalance", "waiting for a slow worker", true},
    {"throttled", "Throttled", "throttled", true},
    {"runqueue", "Run queue", "waiting for a CPU", false},
    {"faults", "Faults", "in page faults", false},
};

enum {
    LEAST_LABEL_WIDTH = 5
};

static Kind kind_of(const json_t *finding)
{
    const char *name = field_text(finding, "kind", "");
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        if (g_str_equal(kinds[i].name, name))
            return kinds[i];
    return (Kind){name, "Other", "", false};
}

static void write_explanation(const char *explanation, int indent, GString *out)
{
    g_auto(GStrv) lines = g_strsplit(explanation, "\n", -1);
    for (char **line = lines; *line; line++) {
        if (!**line)
            continue;
        if (line == lines)
            g_string_append(out, ": ");
        else
            g_string_append_printf(out, "\n%*s", indent, "");
        append_printable(out, *line);
    }
    g_string_append_c(out, '\n');
}

static const char *object_of(const json_t *finding)
{
    return kind_of(finding).goes_by_object ? field_text(finding, "object", NULL) : NULL;
}

static const char *subject_of(const json_t *finding)
{
    Kind kind = kind_of(finding);
    return object_of(finding)
               ?: g_str_equal(kind.name, "runqueue") ? kind.time
                                                     : field_text(finding, "function", "the program");
}

static void write_finding(const json_t *finding, int rank_width, int label_width, GString *out)
{
    Kind kind = kind_of(finding);
    g_autofree char *name = name_fit(subject_of(finding), NAME_WIDTH_IN_LINE);
    size_t line_start = out->len;
    g_string_append_printf(out, "%*" G_GUINT64_FORMAT ". %-*s ", rank_width, field_count(finding, "rank"), label_width,
                           kind.label);
    int indent = (int)(out->len - line_start);
    g_string_append_printf(out, "%s %s %s", name, object_of(finding) ? "costs" : "takes",
                           text_percent(field_number(finding, "share")).text);
    double error_points = field_number(finding, "share_error") * 100;
    if (!isnan(error_points))
        g_string_append_printf(out, " ±%.*f", error_points < 0.95 ? 1 : 0, error_points);
    write_explanation(field_text(finding, "explanation", ""), indent, out);
}

/* A profile of format 1 has only CPU time. */
static bool is_of_thread_time(const json_t *run)
{
    return json_object_get(run, "searched_ns") != NULL;
}

static void write_no_findings(const json_t *document, GString *out)
{
    const json_t *run = document_run(document);
    double threshold = field_number(run, "threshold");
    if (json_object_get(run, "calls_slow") && field_count(run, "calls_slow") == 0)
        g_string_append(out, field_count(run, "calls_other")
                                 ? "There is nothing to explain. Lower --slower-than, or watch for longer.\n"
                                 : "No call was timed, so there is nothing to compare.\n");
    else if (json_object_get(run, "within") && field_count(run, "searched_ns") == 0)
        g_string_append(out, "No sample fell in those calls. Check the name; and a function that is inlined, or that "
                             "ends by jumping to another, is on no stack.\n");
    else if (document_conclusion_is(document, "idle"))
        g_string_append(out, "There is no bottleneck: the program was idle, waiting for something to do.\n");
    else if (document_conclusion_is(document, "too_short"))
        g_string_append(out,
                        "The run was too short to conclude anything. Give the program more work: a second or more.\n");
    else if (isnan(threshold))
        g_string_append(out, "There is no bottleneck.\n");
    else
        g_string_append_printf(out, "There is no bottleneck: no function explains %g%% or more of the %stime.\n",
                               threshold * 100, is_of_thread_time(run) ? "" : "CPU ");
}

static void write_calls(const json_t *run, const char *key, GString *out)
{
    g_autofree char *time_key = g_strconcat(key, "_ns", NULL);
    uint64_t calls = field_count(run, key);
    if (calls > 0)
        g_string_append_printf(out, " (%s on average)",
                               text_duration(field_number(run, time_key) / (double)calls).text);
}

static void write_confinement(const json_t *run, GString *out)
{
    if (!field_text(run, "within", NULL))
        return;
    g_string_append(out, "Within ");
    append_printable(out, field_text(run, "within", ""));
    if (!json_object_get(run, "slower_than_ns")) {
        g_string_append_printf(out, ": %s of thread time.\n", text_duration(field_number(run, "searched_ns")).text);
        return;
    }
    g_string_append(out, ": ");
    append_counted(out, field_count(run, "calls_slow"), "timed call", "timed calls");
    g_string_append_printf(out, " took over %s", text_duration(field_number(run, "slower_than_ns")).text);
    write_calls(run, "calls_slow", out);
    g_string_append_printf(out, ", and %s did not", text_count(field_count(run, "calls_other")).text);
    write_calls(run, "calls_other", out);
    if (field_count(run, "call_longest_ns") > 0)
        g_string_append_printf(out, "; the longest took %s", text_duration(field_number(run, "call_longest_ns")).text);
    g_string_append(out, ".\n");
    if (field_number(run, "untimed_share") >= SMALLEST_SHARE_SHOWN)
        g_string_append_printf(out, "Calls that were not timed are left out: %s of the time in all calls.\n",
                               text_percent(field_number(run, "untimed_share")).text);
}

static double share_of_kind(const json_t *run, const Kind *kind)
{
    g_autofree char *key = g_strconcat("share_", kind->name, NULL);
    return field_number(run, key);
}

static void write_division(const json_t *run, GString *out)
{
    size_t start = out->len;
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        if (share_of_kind(run, &kinds[i]) >= 2 * SMALLEST_SHARE_SHOWN)
            g_string_append_printf(out, "%s%s %s", out->len > start ? ", " : "Thread time: ",
                                   text_percent(share_of_kind(run, &kinds[i])).text, kinds[i].time);
    g_string_append(out, out->len > start ? ".\n" : "");
}

static void write_idleness(const json_t *run, GString *out)
{
    double idle_ns = field_number(run, "idle_ns");
    if (!(idle_ns > SMALLEST_SHARE_SHOWN * field_number(run, "searched_ns")))
        return;
    g_string_append_printf(out, "Set aside as idle: %s of waiting for something to do", text_duration(idle_ns).text);
    if (field_count(run, "threads_idle") > 0) {
        g_string_append(out, ", with ");
        append_counted(out, field_count(run, "threads_idle"), "thread", "threads");
        g_string_append(out, " that did little else");
    }
    g_string_append(out, ".\n");
}

static void write_remarks(const json_t *document, GString *out)
{
    const json_t *run = document_run(document);
    size_t count = json_array_size(json_object_get(document, "findings"));
    if (count == 0)
        write_no_findings(document, out);

    if (count > 0)
        append_break(out);
    g_auto(GStrv) notes = g_strsplit(field_text(document_run(document), "conclusion_note", ""), "\n", -1);
    for (char **note = notes; *note; note++) {
        append_printable(out, *note);
        g_string_append_c(out, '\n');
    }
    if (count > 0)
        g_string_append_printf(out, "Shares are of sampled %s time; ± gives a 95%% interval, in points.\n",
                               is_of_thread_time(run) ? "thread" : "CPU");
    if (json_object_get(run, "hints_started"))
        g_string_append_printf(out, "Functions that the hints put first: %s; that they left out: %s.\n",
                               text_count(field_count(run, "hints_started")).text,
                               text_count(field_count(run, "hints_pruned")).text);
}

void findings_write(const json_t *document, GString *out)
{
    const json_t *findings = json_object_get(document, "findings");
    size_t count = json_array_size(findings);
    const json_t *run = document_run(document);
    write_confinement(run, out);
    if (count > 0 || document_conclusion_is(document, "flat"))
        write_division(run, out);
    write_idleness(run, out);
    append_break(out);
    size_t label_width = LEAST_LABEL_WIDTH;
    for (size_t i = 0; i < count; i++)
        label_width = MAX(label_width, strlen(kind_of(json_array_get(findings, i)).label));
    for (size_t i = 0; i < count; i++)
        write_finding(json_array_get(findings, i), count < 10 ? 1 : 2, (int)label_width, out);
    append_omitted(out, document, "findings_omitted", "finding", "findings");
    write_remarks(document, out);
}

void findings_add_words(json_t *document)
{
    const json_t *run = document_run(document);
    EACH_ROW (finding, json_object_get(document, "findings")) {
        json_object_set_new(finding, "label", json_string(kind_of(finding).label));
        json_object_set_new(finding, "subject", json_string(subject_of(finding)));
    }
    json_t *division = json_array();
    for (const Kind *kind = kinds; kind < kinds + G_N_ELEMENTS(kinds); kind++)
        if (share_of_kind(run, kind) > 0)
            json_array_append_new(division, json_pack("{sssssf}", "kind", kind->name, "words", kind->time, "share",
                                                      share_of_kind(run, kind)));
    json_object_set_new(document, "division", division);
    g_autoptr(GString) remarks = g_string_new(NULL);
    write_confinement(run, remarks);
    write_remarks(document, remarks);
    write_idleness(run, remarks);
    json_object_set_new(document, "remarks", document_string(remarks->str));
}
