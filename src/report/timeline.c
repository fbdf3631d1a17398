#include "report/timeline.h"

#include "base/text.h"
#include "report/document.h"

/* A running thread is sampled at the end of its stretch, and a blocked one at the start. */
static void stretch_place(Stretch *stretch, uint64_t time_ns, uint64_t life_ns)
{
    static const uint64_t halves_before[] = {[THREAD_RUNNING] = 2, [THREAD_RUNNABLE] = 1, [THREAD_BLOCKED] = 0};
    bool is_unseen = g_str_equal(stretch->cause, "unseen");
    uint64_t ns = is_unseen ? MAX(life_ns, stretch->weight_ns) : stretch->weight_ns;
    uint64_t latest_ns = life_ns ? stretch->thread_start_ns + life_ns - MIN(ns, life_ns) : UINT64_MAX;
    uint64_t from_ns = time_ns - MIN(ns / 2 * halves_before[stretch->state], time_ns);
    stretch->from_ns = CLAMP(from_ns, stretch->thread_start_ns, latest_ns);
    stretch->to_ns = stretch->from_ns + ns;
}

void timeline_visit(Profile *profile, StackId last_stack, StretchVisitor *visit, void *data)
{
    g_autoptr(Query) query = profile_query(
        profile,
        "SELECT context, s.process, s.thread, weight_ns, started_ns, (state != 'running') + (state = 'blocked'),"
        " cause, object, time_ns, wall_ns FROM samples s LEFT JOIN"
        " (SELECT thread, min(started_ns) AS started_ns, wall_ns FROM threads GROUP BY 1) USING (thread)"
        " ORDER BY s.process, s.thread, time_ns");
    while (profile_next_row(profile, query)) {
        if (column_count(query, 0) == 0 || column_count(query, 0) > last_stack) {
            profile_mark_damaged(profile, "a sample has no context");
            return;
        }
        Stretch stretch = {
            .stack = (StackId)column_count(query, 0),
            .process = sqlite3_column_int(query, 1),
            .thread = sqlite3_column_int(query, 2),
            .weight_ns = column_count(query, 3),
            .thread_start_ns = column_count(query, 4),
            .state = (ThreadState)column_count(query, 5),
            .cause = column_text(query, 6),
            .object = column_text(query, 7),
        };
        stretch_place(&stretch, column_count(query, 8), column_count(query, 9));
        if (stretch.weight_ns > 0)
            visit(&stretch, data);
    }
}

json_t *thread_labels_read(Profile *profile)
{
    json_t *labels = json_object();
    g_autoptr(Query) query =
        profile_query(profile, "SELECT printf('%d', thread), printf('%s (%d)', name, thread) FROM threads"
                               " WHERE name IS NOT NULL");
    while (profile_next_row(profile, query)) {
        g_autofree char *label = text_printable(column_text(query, 1));
        json_object_set_new(labels, column_text(query, 0), json_string(label));
    }
    return labels;
}

char *thread_label(const json_t *labels, int32_t thread)
{
    g_autofree char *id = g_strdup_printf("%d", thread);
    const char *label = field_text(labels, id, NULL);
    return label ? g_strdup(label) : g_strconcat("thread ", id, NULL);
}
