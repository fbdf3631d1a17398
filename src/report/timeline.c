#include "report/timeline.h"

#include "base/text.h"
#include "report/document.h"

/* A profile of format 1 has neither waits nor threads' lives, so there a sample ends when it was taken. */
void timeline_visit(Profile *profile, StackId last_stack, StretchVisitor *visit, void *data)
{
    g_autoptr(Query) query = profile_query(
        profile, "SELECT s.process, s.thread, coalesce(started_ns, time_ns - weight_ns), weight_ns, context,"
                 " (state != 'running') + (state = 'blocked'), cause, object FROM samples s LEFT JOIN"
                 " (SELECT thread, min(started_ns) AS started_ns FROM threads GROUP BY 1) USING (thread)"
                 " ORDER BY s.process, s.thread, time_ns");
    Stretch last = {0};
    while (profile_next_row(profile, query)) {
        if (column_count(query, 4) == 0 || column_count(query, 4) > last_stack) {
            profile_mark_damaged(profile, "a sample has no context");
            return;
        }
        Stretch stretch = {sqlite3_column_int(query, 0),    sqlite3_column_int(query, 1),
                           column_count(query, 2),          column_count(query, 3),
                           (StackId)column_count(query, 4), (ThreadState)column_count(query, 5),
                           column_text(query, 6),           column_text(query, 7)};
        if (stretch.process == last.process && stretch.thread == last.thread)
            stretch.start_ns = MAX(stretch.start_ns, last.start_ns + last.ns);
        visit(&stretch, data);
        last = stretch;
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
