#include "report/flow/directive.h"
#include "report/flow/phrases.h"
#include "report/flow/views.h"

#include <string.h>

#define BLOCKED_LOOPS                                                                                                  \
    "FROM loops WHERE verdict IN ('serial', 'unknown') AND share >= " G_STRINGIFY(SMALLEST_SHARE_SHOWN)

/* Where there is no room for all, those go first that merely call another's loop, as a program's outer layers do. */
#define TELLING_LOOPS                                                                                                  \
    "WITH blocked AS (SELECT * " BLOCKED_LOOPS ") SELECT * FROM blocked WHERE id IN (SELECT id FROM blocked b"         \
    " ORDER BY most_iterations < 2 OR EXISTS (SELECT 1 FROM blocked WHERE parent = b.id"                               \
    " AND function_id != b.function_id AND share > 0.95 * b.share), share DESC, id LIMIT %d) ORDER BY share DESC, id"

static void rows_set_kind(const json_t *rows, const char *kind)
{
    EACH_ROW (row, rows)
        json_object_set_new(row, "kind", json_string(kind));
}

static json_t *advice_rank(Profile *profile, int limit)
{
    g_autoptr(json_t) loops =
        document_select(profile, "SELECT * FROM loops WHERE rank ORDER BY rank LIMIT %d", limit_sql(limit));
    g_autoptr(json_t) tasks =
        document_select(profile, "SELECT * FROM tasks WHERE rank ORDER BY rank LIMIT %d", limit_sql(limit));
    loops_add_directives(loops);
    tasks_add_directives(tasks);
    rows_set_kind(loops, "loop");
    rows_set_kind(tasks, "task");
    json_t *advice = json_array();
    size_t count = limit_count(limit, json_array_size(loops) + json_array_size(tasks));
    for (size_t next_loop = 0, next_task = 0; next_loop + next_task < count;) {
        json_t *loop = json_array_get(loops, next_loop);
        json_t *task = json_array_get(tasks, next_task);
        bool loop_is_first = !task || (loop && field_count(loop, "rank") <= field_count(task, "rank"));
        json_array_append(advice, loop_is_first ? loop : task);
        next_loop += loop_is_first;
        next_task += !loop_is_first;
    }
    return advice;
}

static json_t *verdicts_count(Profile *profile)
{
    g_autoptr(json_t) rows =
        document_select(profile, "SELECT count(*) FILTER (WHERE verdict = 'parallel') AS parallel,"
                                 " count(*) FILTER (WHERE verdict = 'reduction') AS reduction,"
                                 " count(*) FILTER (WHERE verdict = 'serial') AS serial,"
                                 " count(*) FILTER (WHERE verdict = 'unknown') AS unknown FROM loops");
    return json_incref(json_array_get(rows, 0));
}

void advice_build(Profile *profile, int limit, json_t *document)
{
    json_t *advice = advice_rank(profile, limit);
    json_object_set_new(document, "verdicts", verdicts_count(profile));
    json_object_set_new(document, "advice", advice);
    document_set_omitted(document, "advice_omitted", profile,
                         "SELECT (SELECT count(rank) FROM loops) + (SELECT count(rank) FROM tasks)", advice);
    json_t *blocked = document_select(profile, TELLING_LOOPS, limit_sql(limit));
    loops_add_dependences(profile, blocked, 1);
    json_object_set_new(document, "blocked", blocked);
    document_set_omitted(document, "blocked_omitted", profile, "SELECT count(*) " BLOCKED_LOOPS, blocked);
    thread_flows_build(profile, limit, document);
}

static void write_loop(const json_t *loop, GString *out)
{
    append_loop_heading(out, loop);
    append_directive(out, loop, "");
    append_reason(out, loop);
    append_loop_grain(out, loop);
}

static void write_task(const json_t *task, GString *out)
{
    g_autofree char *place = place_text(task);
    g_string_append_printf(out, "%s at %s: independent, %s of all instructions\n",
                           field_count(task, "recursive") ? "Recursive calls" : "Calls", place,
                           text_percent(field_number(task, "share")).text);
    append_directive(out, task, "  (on each call; then taskwait, all within parallel and single)");
    g_string_append(out, "   Calls: ");
    append_printable(out, field_text(task, "calls", "?"));
    g_string_append(out, ".\n");
    append_task_grain(out, task);
}

static void write_advice(const json_t *document, GString *out)
{
    const json_t *advice = json_object_get(document, "advice");
    g_string_append(out, json_array_size(advice) > 0 ? "What could run in parallel, best first:\n"
                                                     : "This run showed nothing that would pay to run in parallel.\n");
    EACH_ROW (row, advice) {
        g_string_append_printf(out, "\n%" G_GUINT64_FORMAT ". ", field_count(row, "rank"));
        if (g_str_equal(field_text(row, "kind", ""), "loop"))
            write_loop(row, out);
        else
            write_task(row, out);
    }
    append_omitted(out, document, "advice_omitted", "place", "places");
}

static void write_blocked_loop(const json_t *loop, GString *out)
{
    const json_t *dependence = json_array_get(json_object_get(loop, "dependences"), 0);
    append_loop_heading(out, loop);
    append_reason(out, loop);
    bool is_in_reason = strstr(field_text(loop, "reason", ""), field_text(dependence, "variable", ""));
    if (!field_count(dependence, "blocking") || is_in_reason)
        return;
    g_string_append(out, "   Blocked by: ");
    append_dependence(out, dependence);
    if (field_count(loop, "dependences_omitted") > 0)
        g_string_append_printf(out, "; it carries %s more", text_count(field_count(loop, "dependences_omitted")).text);
    g_string_append(out, ".\n");
}

static void write_blocked(const json_t *document, GString *out)
{
    const json_t *loops = json_object_get(document, "blocked");
    if (json_array_size(loops) == 0)
        return;
    g_string_append(out, "\nThe heaviest loops that were not found parallel:\n\n");
    EACH_ROW (loop, loops)
        write_blocked_loop(loop, out);
    append_omitted(out, document, "blocked_omitted", "loop", "loops");
}

static void write_verdicts(const json_t *verdicts, GString *out)
{
    static const char *const names[] = {"parallel", "reduction", "serial", "unknown"};
    g_string_append(out, "Loops:");
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        g_string_append_printf(out, "%s %s %s", i ? "," : "", text_count(field_count(verdicts, names[i])).text,
                               names[i]);
    g_string_append(out, ". sonde report has more: --loops, --loop ID, --tasks.\n");
}

static bool lacks_lines(const json_t *loops)
{
    EACH_ROW (loop, loops)
        if (field_text(loop, "file", NULL))
            return false;
    return true;
}

static bool has_gap_in_clause(const json_t *advice)
{
    EACH_ROW (row, advice)
        if (strstr(field_text(row, "clause", ""), "..."))
            return true;
    return false;
}

static void write_gaps(const json_t *document, GString *out)
{
    const json_t *advice = json_object_get(document, "advice");
    const json_t *blocked = json_object_get(document, "blocked");
    if (json_array_size(advice) + json_array_size(blocked) > 0 && lacks_lines(advice) && lacks_lines(blocked))
        g_string_append(out, "For lines and the names of variables, build with -g and run sonde flow again.\n");
    else if (has_gap_in_clause(advice))
        g_string_append(out,
                        "Where a clause has ..., fill in the length or the name. A build at -O0 keeps more names.\n");
}

void advice_write(const json_t *document, GString *out)
{
    write_advice(document, out);
    write_blocked(document, out);
    if (json_array_size(json_object_get(document, "thread_flows")) > 0) {
        append_break(out);
        thread_flows_write(document, out);
    }
    append_flow_caveat(out);
    write_verdicts(json_object_get(document, "verdicts"), out);
    write_gaps(document, out);
}
