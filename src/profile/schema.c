#include "profile/schema.h"

#include <string.h>

/* run.value has no type, so that each value keeps its own. */
const char schema_tables[] =
    "CREATE TABLE run (key TEXT, value);"
    "CREATE TABLE modules (module TEXT, path TEXT, build_id TEXT, module_id INTEGER PRIMARY KEY);"
    "CREATE TABLE functions (id INTEGER PRIMARY KEY, function TEXT, module TEXT, file TEXT, line INTEGER,"
    " calls INTEGER, exact INTEGER, self_ns INTEGER, total_ns INTEGER, wait_ns INTEGER, p50_ns REAL, p99_ns REAL,"
    " self_instructions INTEGER, total_instructions INTEGER, function_id INTEGER, module_id INTEGER, address INTEGER,"
    " inlined_too INTEGER, calls_seen INTEGER, coverage REAL, calls_timed INTEGER, mean_ns REAL, min_ns REAL,"
    " p90_ns REAL, max_ns REAL, system INTEGER, total_exact INTEGER, bytecode INTEGER);"
    "CREATE TABLE latencies (function TEXT, function_id INTEGER, from_ns REAL, to_ns REAL, calls REAL);"
    "CREATE TABLE _contexts (id INTEGER PRIMARY KEY, parent INTEGER, process INTEGER, thread INTEGER,"
    " function_id INTEGER, site INTEGER, samples INTEGER, self_ns INTEGER, wait_ns INTEGER);"
    "CREATE TABLE _samples (time_ns INTEGER, context INTEGER, state INTEGER, weight_ns INTEGER, offset INTEGER,"
    " cause INTEGER, owner INTEGER, object_id INTEGER, bytes INTEGER, scope INTEGER, phase INTEGER);"
    "CREATE TABLE _objects (id INTEGER PRIMARY KEY, kind INTEGER, name TEXT);"
    "CREATE TABLE _holders (object_id INTEGER, context INTEGER, offset INTEGER, owner INTEGER, inferred INTEGER);"
    "CREATE TABLE threads (process INTEGER, thread INTEGER, name TEXT, program TEXT, rank INTEGER, started_ns INTEGER,"
    " wall_ns INTEGER, running_ns INTEGER, runnable_ns INTEGER, blocked_ns INTEGER, throttled_ns INTEGER,"
    " wakeups INTEGER, faults_per_s REAL, transfers_per_s REAL, bytes_per_s REAL, idle INTEGER);"
    "CREATE TABLE _locations (function_id INTEGER, offset INTEGER, depth INTEGER, inlined TEXT, file TEXT,"
    " line INTEGER, PRIMARY KEY (function_id, offset, depth) ON CONFLICT REPLACE) WITHOUT ROWID;"
    "CREATE TABLE syscalls (name TEXT, number INTEGER, count INTEGER);"
    "CREATE TABLE findings (rank INTEGER PRIMARY KEY, kind TEXT, function TEXT, object TEXT, share REAL,"
    " share_error REAL, calls_per_s REAL, found_at_ns INTEGER, explanation TEXT, function_id INTEGER,"
    " ns_per_call REAL, hottest_file TEXT, hottest_line INTEGER, process INTEGER, thread INTEGER, loop TEXT,"
    " holder TEXT);"
    "CREATE TABLE experiments (id INTEGER, parent INTEGER, hypothesis TEXT, focus TEXT, priority TEXT, verdict TEXT,"
    " started_ns INTEGER, ended_ns INTEGER, cost_predicted REAL, cost_observed REAL, function_id INTEGER, share REAL,"
    " object TEXT, process INTEGER, thread INTEGER, loop TEXT);"
    "CREATE TABLE refinements (parent INTEGER, child INTEGER);"
    "CREATE TABLE costs (time_ns INTEGER, cost REAL);"
    "CREATE TABLE phases (phase INTEGER, share REAL, intervals INTEGER, label TEXT, cpu_ns INTEGER,"
    " intervals_profiled INTEGER, samples INTEGER, function_id INTEGER);"
    "CREATE TABLE intervals (id INTEGER PRIMARY KEY, start_ns INTEGER, end_ns INTEGER, phase INTEGER, cpu_ns INTEGER,"
    " profiled INTEGER);"
    "CREATE TABLE _hits (interval INTEGER, bucket INTEGER, hits INTEGER);"
    "CREATE TABLE skipped (what TEXT, reason TEXT);";

const char schema_count_tables[] =
    "CREATE TABLE _chunks (kind INTEGER, number INTEGER, size INTEGER, bytes BLOB, PRIMARY KEY (kind, number));"
    "CREATE TABLE _lines (id INTEGER PRIMARY KEY, function_id INTEGER, inlined_id INTEGER, file_id INTEGER,"
    " line INTEGER, instructions INTEGER);"
    "CREATE TABLE _sites (function_id INTEGER, offset INTEGER, opcode_id INTEGER, target_id INTEGER, count INTEGER);"
    "CREATE TABLE _names (id INTEGER PRIMARY KEY, name TEXT);";

/* The words for the numbers of ThreadState, Cause and Scope. */
#define STATE "CASE s.state WHEN 0 THEN 'running' WHEN 1 THEN 'runnable' ELSE 'blocked' END"
#define CAUSE                                                                                                          \
    "CASE s.cause WHEN 0 THEN 'cpu' WHEN 1 THEN 'queue' WHEN 2 THEN 'lock' WHEN 3 THEN 'io' WHEN 4 THEN 'small_io'"    \
    " WHEN 5 THEN 'fault' WHEN 6 THEN 'team' WHEN 7 THEN 'condition' WHEN 8 THEN 'timed_condition'"                    \
    " WHEN 9 THEN 'sleep' WHEN 10 THEN 'events' WHEN 11 THEN 'child' WHEN 12 THEN 'kernel' ELSE 'unseen' END"
#define SCOPE "CASE s.scope WHEN 0 THEN 'searched' WHEN 1 THEN 'compared' ELSE 'outside' END"

/* Each join is a LEFT JOIN on a primary key, which SQLite drops from a query that doesn't use its columns. */
const SchemaView schema_views[] = {
    {"contexts",
     .select = "SELECT c.id, parent, process, thread, function, site, NULL AS calls, samples, c.self_ns, c.wait_ns,"
               " NULL AS self_instructions, c.function_id, NULL AS total_instructions"
               " FROM _contexts c LEFT JOIN functions f ON f.id = c.function_id",
     .is_packed = true},
    {"calls",
     .select = "SELECT parent AS context, site, id AS callee_context, NULL AS count, 0 AS folded"
               " FROM _contexts WHERE parent IS NOT NULL",
     .is_packed = true},
    {"samples", .select = "SELECT time_ns, c.thread, context, " STATE
                          " AS state, o.name AS object, weight_ns, offset, c.process, " CAUSE
                          " AS cause, bytes, owner, " SCOPE
                          " AS scope, phase FROM _samples s LEFT JOIN _contexts c ON c.id = s.context"
                          " LEFT JOIN _objects o ON o.id = s.object_id"},
    {"waits", .select = "SELECT " STATE " AS state, " CAUSE " AS cause, function, c.function_id, o.name AS object,"
                        " count(*) AS samples, sum(weight_ns) AS weight_ns FROM _samples s"
                        " LEFT JOIN _contexts c ON c.id = coalesce(s.owner, s.context)"
                        " LEFT JOIN functions f ON f.id = c.function_id LEFT JOIN _objects o ON o.id = s.object_id"
                        " WHERE s.cause > 0 GROUP BY s.state, s.cause, c.function_id, s.object_id"},
    {"holders", .select =
                    "SELECT o.name AS object, c.thread, context, function, c.function_id, inferred FROM _holders h"
                    " LEFT JOIN _contexts c ON c.id = coalesce(h.owner, h.context)"
                    " LEFT JOIN functions f ON f.id = c.function_id LEFT JOIN _objects o ON o.id = h.object_id"},
    {"locations", .select = "SELECT function, l.function_id, offset, depth, inlined, l.file, l.line"
                            " FROM _locations l LEFT JOIN functions f ON f.id = l.function_id"},
    {"lines",
     .select = "SELECT function, l.function_id, inlined, l.file, l.line, count(*) AS samples,"
               " sum(weight_ns) AS self_ns, NULL AS instructions"
               " FROM _samples s CROSS JOIN _contexts c ON c.id = s.context"
               " CROSS JOIN _locations l ON l.function_id = c.function_id AND l.offset = s.offset AND depth = 0"
               " LEFT JOIN functions f ON f.id = l.function_id"
               " WHERE state = 0 GROUP BY l.function_id, inlined, l.file, l.line",
     .select_counted =
         "SELECT function, l.function_id, i.name AS inlined, n.name AS file, l.line, NULL AS samples,"
         " NULL AS self_ns, instructions FROM _lines l LEFT JOIN functions f ON f.id = l.function_id"
         " LEFT JOIN _names i ON i.id = inlined_id LEFT JOIN _names n ON n.id = file_id WHERE instructions > 0"},
    {"sites",
     .select = "SELECT NULL AS function, NULL AS function_id, NULL AS offset, NULL AS opcode, NULL AS target,"
               " NULL AS count LIMIT 0",
     .select_counted = "SELECT function, s.function_id, offset, o.name AS opcode, t.name AS target, count FROM _sites s"
                       " LEFT JOIN functions f ON f.id = s.function_id LEFT JOIN _names o ON o.id = opcode_id"
                       " LEFT JOIN _names t ON t.id = target_id"},
    {0},
};

static void append_no_rows(GString *sql, const char *columns)
{
    g_string_append(sql, "SELECT NULL");
    for (const char *comma = strchr(columns, ','); comma; comma = strchr(comma + 1, ','))
        g_string_append(sql, ", NULL");
    g_string_append(sql, " LIMIT 0");
}

static void append_view(GString *sql, const char *kind, const SchemaView *view, Layout layout)
{
    const char *own = layout == LAYOUT_COUNTED ? view->select_counted
                      : layout == LAYOUT_FLOW  ? view->select_flow
                                               : NULL;
    g_string_append_printf(sql, "CREATE %s %s", kind, view->name);
    if (view->columns)
        g_string_append_printf(sql, " (%s)", view->columns);
    g_string_append(sql, " AS ");
    if (own || view->select)
        g_string_append(sql, own ?: view->select);
    else if (view->columns)
        append_no_rows(sql, view->columns);
    g_string_append_c(sql, ';');
}

/* Other SQLite clients can't unpack chunks. A view of a table that isn't there tells them so, in its error. */
void schema_append_stored_views(GString *sql, const SchemaView *views, Layout layout)
{
    static const char unreadable[] = "SELECT * FROM \"this table is packed; read it with sonde sql\"";
    for (const SchemaView *view = views; view->name; view++) {
        bool is_packed = layout == LAYOUT_COUNTED && view->is_packed;
        append_view(sql, "VIEW", is_packed ? &(SchemaView){view->name, .select = unreadable} : view, layout);
    }
}

void schema_append_temporary_views(GString *sql, const SchemaView *views, Layout layout)
{
    for (const SchemaView *view = views; view->name; view++)
        if (layout != LAYOUT_COUNTED || !view->is_packed)
            append_view(sql, "TEMP VIEW", view, layout);
}
