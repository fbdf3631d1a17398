#include "report/sections.h"
#include "report/table.h"
#include "report/words.h"

#include <math.h>

/* Time that is not the program's own work on a CPU. A long wait has many rows, so the threads are counted apart. */
#define WAITS                                                                                                          \
    "FROM samples s JOIN contexts c ON c.id = coalesce(owner, context) WHERE cause <> 'cpu'"                           \
    " GROUP BY state, cause, function_id, object"

static void add_thread_time(Profile *profile, json_t *document)
{
    g_autoptr(json_t) sums = document_select(
        profile, "SELECT sum(wall_ns) AS wall_ns, sum(running_ns) AS running_ns, sum(runnable_ns) AS runnable_ns,"
                 " sum(blocked_ns) AS blocked_ns FROM threads");
    json_object_set(document, "thread_time", json_array_get(sums, 0) ?: json_null());
}

static double thread_time_ns(const json_t *document, const char *key)
{
    return field_number(json_object_get(document, "thread_time"), key);
}

static void write_thread_time(const json_t *document, GString *out)
{
    double wall_ns = thread_time_ns(document, "wall_ns");
    g_string_append_printf(out, "Thread time is %s: %s running, %s runnable and %s blocked.\n",
                           text_duration(wall_ns).text,
                           text_percent(thread_time_ns(document, "running_ns") / wall_ns).text,
                           text_percent(thread_time_ns(document, "runnable_ns") / wall_ns).text,
                           text_percent(thread_time_ns(document, "blocked_ns") / wall_ns).text);
}

void waits_build(Profile *profile, int limit, json_t *document)
{
    add_thread_time(profile, document);
    json_t *waits =
        document_select(profile,
                        "SELECT state, cause, function_id, function, object, count(DISTINCT s.thread) AS threads,"
                        " sum(weight_ns) AS weight_ns " WAITS " ORDER BY sum(weight_ns) DESC LIMIT %d",
                        limit_sql(limit));
    rows_add_shares(waits, "share", "weight_ns", thread_time_ns(document, "wall_ns"));
    json_object_set_new(document, "waits", waits);
    document_set_omitted(document, "waits_omitted", profile, "SELECT count(*) FROM (SELECT 1 " WAITS ")", waits);
}

bool waits_are_telling(const json_t *document)
{
    return field_number(json_array_get(json_object_get(document, "waits"), 0), "share") >= TELLING_WAIT_SHARE;
}

void waits_write(const json_t *document, GString *out)
{
    const json_t *waits = json_object_get(document, "waits");
    if (json_array_size(waits) == 0) {
        g_string_append(out, "No thread was seen to wait.\n");
        return;
    }
    g_autoptr(Table) table = table_new();
    table_add_columns(table, ALIGN_RIGHT, (const char *[]){"share", "time", "threads", NULL});
    table_add_columns(table, ALIGN_LEFT, (const char *[]){"state", "cause", "function", "object", NULL});
    EACH_ROW (row, waits) {
        table_add(table, text_percent(field_number(row, "share")).text);
        table_add(table, text_duration(field_number(row, "weight_ns")).text);
        table_add(table, text_count(field_count(row, "threads")).text);
        table_add(table, field_text(row, "state", NULL));
        table_add(table, field_text(row, "cause", NULL));
        table_take(table, field_name(row, "function", NAME_WIDTH_IN_TABLE));
        table_take(table, field_name(row, "object", NAME_WIDTH_IN_TABLE));
    }
    table_render(table, out);
    append_omitted(out, document, "waits_omitted", "wait", "waits");
    append_break(out);
    write_thread_time(document, out);
    g_string_append(out, "The shares of that are estimates.\n");
}

void threads_build(Profile *profile, int limit, json_t *document)
{
    add_thread_time(profile, document);
    json_t *threads = document_select(profile, "SELECT * FROM threads ORDER BY idle, running_ns DESC, thread LIMIT %d",
                                      limit_sql(limit));
    json_object_set_new(document, "threads", threads);
    document_set_omitted(document, "threads_omitted", profile, "SELECT count(*) FROM threads", threads);
}

static void table_add_thread(Table *table, const json_t *thread)
{
    static const char *const parts[] = {"running_ns", "runnable_ns", "blocked_ns"};
    double wall_ns = field_number(thread, "wall_ns");
    table_add_printf(table, "%" G_GUINT64_FORMAT, field_count(thread, "process"));
    table_add_printf(table, "%" G_GUINT64_FORMAT, field_count(thread, "thread"));
    table_take(table, json_is_integer(json_object_get(thread, "rank"))
                          ? g_strdup(text_count(field_count(thread, "rank")).text)
                          : NULL);
    table_add(table, text_duration(wall_ns).text);
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        table_add(table, text_percent(field_number(thread, parts[i]) / fmax(wall_ns, 1)).text);
    table_take(table, field_name(thread, "name", MODULE_WIDTH));
    bool is_brief = !field_text(thread, "name", NULL);
    table_add(table, field_count(thread, "idle") ? "idle" : is_brief ? "known only by its samples" : NULL);
}

void threads_write(const json_t *document, GString *out)
{
    const json_t *threads = json_object_get(document, "threads");
    if (json_array_size(threads) == 0) {
        g_string_append(out, "This profile has no account of its threads.\n");
        return;
    }
    g_autoptr(Table) table = table_new();
    table_add_columns(table, ALIGN_RIGHT,
                      (const char *[]){"process", "thread", "rank", "time", "running", "runnable", "blocked", NULL});
    table_add_columns(table, ALIGN_LEFT, (const char *[]){"name", "note", NULL});
    EACH_ROW (thread, threads)
        table_add_thread(table, thread);
    table_render(table, out);
    append_omitted(out, document, "threads_omitted", "thread", "threads");
    append_break(out);
    write_thread_time(document, out);
}
