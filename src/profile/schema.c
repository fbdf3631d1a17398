#include "profile/schema.h"

#include <stddef.h>

/* run.value has no type, so that each value keeps its own. */
const char schema_tables[] =
    "CREATE TABLE run (key TEXT, value);"
    "CREATE TABLE modules (module TEXT, path TEXT, build_id TEXT, module_id INTEGER PRIMARY KEY);"
    "CREATE TABLE functions (id INTEGER PRIMARY KEY, function TEXT, module TEXT, file TEXT, line INTEGER,"
    " calls INTEGER, exact INTEGER, self_ns INTEGER, total_ns INTEGER, wait_ns INTEGER, p50_ns REAL, p99_ns REAL,"
    " self_instructions INTEGER, total_instructions INTEGER, function_id INTEGER, module_id INTEGER, address INTEGER,"
    " inlined_too INTEGER, calls_seen INTEGER, coverage REAL, calls_timed INTEGER, mean_ns REAL, min_ns REAL,"
    " p90_ns REAL, max_ns REAL);"
    "CREATE TABLE latencies (function TEXT, function_id INTEGER, from_ns REAL, to_ns REAL, calls REAL);"
    "CREATE TABLE _contexts (id INTEGER PRIMARY KEY, parent INTEGER, process INTEGER, thread INTEGER,"
    " function_id INTEGER, site INTEGER, samples INTEGER, self_ns INTEGER, wait_ns INTEGER);"
    "CREATE TABLE _samples (time_ns INTEGER, context INTEGER, state INTEGER, weight_ns INTEGER, offset INTEGER);"
    "CREATE TABLE _locations (function_id INTEGER, offset INTEGER, depth INTEGER, inlined TEXT, file TEXT,"
    " line INTEGER, PRIMARY KEY (function_id, offset, depth) ON CONFLICT REPLACE) WITHOUT ROWID;"
    "CREATE TABLE blocks (context INTEGER, function TEXT, offset INTEGER, file TEXT, line INTEGER,"
    " instructions INTEGER, count INTEGER, function_id INTEGER);"
    "CREATE TABLE findings (rank INTEGER PRIMARY KEY, kind TEXT, function TEXT, object TEXT, share REAL,"
    " share_error REAL, calls_per_s REAL, found_at_ns INTEGER, explanation TEXT, function_id INTEGER,"
    " ns_per_call REAL, hottest_file TEXT, hottest_line INTEGER);"
    "CREATE TABLE experiments (id INTEGER, parent INTEGER, hypothesis TEXT, focus TEXT, priority TEXT, verdict TEXT,"
    " started_ns INTEGER, ended_ns INTEGER, cost_predicted REAL, cost_observed REAL, function_id INTEGER, share REAL);"
    "CREATE TABLE refinements (parent INTEGER, child INTEGER);"
    "CREATE TABLE costs (time_ns INTEGER, cost REAL);"
    "CREATE TABLE loops (id INTEGER PRIMARY KEY, parent INTEGER, function TEXT, file TEXT, line INTEGER,"
    " iterations INTEGER, share REAL, verdict TEXT, reason TEXT, function_id INTEGER);"
    "CREATE TABLE dependences (loop INTEGER, kind TEXT, from_function TEXT, from_line INTEGER, to_function TEXT,"
    " to_line INTEGER, variable TEXT, distance INTEGER, count INTEGER, from_function_id INTEGER,"
    " to_function_id INTEGER);"
    "CREATE TABLE phases (phase INTEGER, share REAL, intervals INTEGER, label TEXT);"
    "CREATE TABLE skipped (what TEXT, reason TEXT);";

/* Each join is a LEFT JOIN on a primary key, which SQLite drops from a query that doesn't use its columns. */
const SchemaView schema_views[] = {
    {"contexts", "SELECT c.id, parent, process, thread, function, site, NULL AS calls, samples, c.self_ns, c.wait_ns,"
                 " NULL AS self_instructions, c.function_id"
                 " FROM _contexts c LEFT JOIN functions f ON f.id = c.function_id"},
    {"calls", "SELECT parent AS context, site, id AS callee_context, NULL AS count, 0 AS folded"
              " FROM _contexts WHERE parent IS NOT NULL"},
    {"samples", "SELECT time_ns, thread, context,"
                " CASE state WHEN 0 THEN 'running' WHEN 1 THEN 'runnable' ELSE 'blocked' END AS state,"
                " NULL AS object, weight_ns, offset FROM _samples s LEFT JOIN _contexts c ON c.id = s.context"},
    {"locations", "SELECT function, l.function_id, offset, depth, inlined, l.file, l.line"
                  " FROM _locations l LEFT JOIN functions f ON f.id = l.function_id"},
    {"lines", "SELECT function, l.function_id, inlined, l.file, l.line, count(*) AS samples,"
              " sum(weight_ns) AS self_ns FROM _samples s CROSS JOIN _contexts c ON c.id = s.context"
              " CROSS JOIN _locations l ON l.function_id = c.function_id AND l.offset = s.offset AND depth = 0"
              " LEFT JOIN functions f ON f.id = l.function_id"
              " WHERE state = 0 GROUP BY l.function_id, inlined, l.file, l.line"},
    {NULL, NULL},
};
