/* The part of the layout that `sonde flow` fills. */
#include "profile/schema.h"

#define SPOT(end) end "function_id INTEGER, " end "file_id INTEGER, " end "line INTEGER"
#define GRAIN                                                                                                          \
    "share REAL, instructions INTEGER, unit_instructions REAL, critical_instructions REAL, speedup_2 REAL,"            \
    " speedup_8 REAL, speedup_64 REAL, rank INTEGER"
#define BOTH_SPOTS SPOT("from_") ", " SPOT("to_")
#define ONE_SPOT SPOT("")

/* Dependences lie in the order of their loops, so that those of one are found without a scan. */
const char schema_flow_tables[] =
    "CREATE TABLE _loops (id INTEGER PRIMARY KEY, parent INTEGER, " ONE_SPOT ", inlined_id INTEGER, offset INTEGER,"
    " copies INTEGER, lanes INTEGER, entries INTEGER, iterations INTEGER, most_iterations INTEGER, verdict INTEGER,"
    " reason_id INTEGER, clause_id INTEGER, " GRAIN ");"
    "CREATE TABLE _loop_variables (loop INTEGER, variable_id INTEGER, role_id INTEGER, operation_id INTEGER);"
    "CREATE TABLE _dependences (loop INTEGER, number INTEGER, kind INTEGER, " BOTH_SPOTS ", variable_id INTEGER,"
    " distance INTEGER, count INTEGER, through INTEGER, blocking INTEGER, exact INTEGER, PRIMARY KEY (loop, number))"
    " WITHOUT ROWID;"
    "CREATE TABLE _flows (" BOTH_SPOTS ", variable_id INTEGER, count INTEGER);"
    "CREATE TABLE _thread_flows (process INTEGER, from_thread INTEGER, to_thread INTEGER, from_function_id INTEGER,"
    " to_function_id INTEGER, bytes INTEGER);"
    "CREATE TABLE _tasks (id INTEGER PRIMARY KEY, " ONE_SPOT ", loop INTEGER, calls TEXT, call_count INTEGER,"
    " recursive INTEGER, " GRAIN ");"
    "CREATE TABLE _blocks (" ONE_SPOT ", last_line INTEGER, offset INTEGER, instructions INTEGER, count INTEGER,"
    " loop INTEGER);"
    "CREATE TABLE _edges (function_id INTEGER, offset INTEGER, to_function_id INTEGER, to_offset INTEGER,"
    " kind INTEGER, count INTEGER);"
    "CREATE TABLE _names (id INTEGER PRIMARY KEY, name TEXT);";

/* Each is looked up only by a query that uses its column. */
#define FUNCTION(end) "(SELECT function FROM functions WHERE id = r." end "function_id)"
#define NAME(column) "(SELECT name FROM _names WHERE id = r." column "_id)"

#define ESTIMATES "instructions, unit_instructions, critical_instructions, speedup_2, speedup_8, speedup_64, rank"

/* The CASEs give the words for the numbers of LoopVerdict, DependenceKind, Medium and EdgeKind. */
/* clang-format off */
const SchemaView schema_flow_views[] = {
    {"loops",
     .columns = "id, parent, function, file, line, iterations, share, verdict, reason, function_id, inlined, offset,"
                " copies, lanes, entries, most_iterations, clause, " ESTIMATES,
     .select_flow = "SELECT id, parent, " FUNCTION("") ", " NAME("file") ", line, iterations, share,"
                    " CASE verdict WHEN 0 THEN 'parallel' WHEN 1 THEN 'reduction' WHEN 2 THEN 'unknown'"
                    " ELSE 'serial' END, " NAME("reason") ", function_id, " NAME("inlined") ", offset, copies, lanes,"
                    " entries, most_iterations, " NAME("clause") ", " ESTIMATES " FROM _loops r"},
    {"dependences",
     .columns = "loop, kind, from_function, from_line, to_function, to_line, variable, distance, count,"
                " from_function_id, to_function_id, from_file, to_file, through, blocking, exact",
     .select_flow = "SELECT loop, CASE kind WHEN 0 THEN 'RAW' WHEN 1 THEN 'WAR' ELSE 'WAW' END, "
                    FUNCTION("from_") ", from_line, " FUNCTION("to_") ", to_line, " NAME("variable") ", distance,"
                    " count, from_function_id, to_function_id, " NAME("from_file") ", " NAME("to_file") ","
                    " CASE through WHEN 0 THEN 'memory' WHEN 1 THEN 'register' ELSE 'kernel' END, blocking, exact"
                    " FROM _dependences r"},
    {"loop_variables",
     .columns = "loop, variable, role, operation",
     .select_flow = "SELECT loop, " NAME("variable") ", " NAME("role") ", " NAME("operation")
                    " FROM _loop_variables r"},
    {"flows",
     .columns = "from_function, from_line, to_function, to_line, variable, count, from_file, to_file,"
                " from_function_id, to_function_id",
     .select_flow = "SELECT " FUNCTION("from_") ", from_line, " FUNCTION("to_") ", to_line, " NAME("variable") ","
                    " count, " NAME("from_file") ", " NAME("to_file") ", from_function_id, to_function_id"
                    " FROM _flows r"},
    {"tasks",
     .columns = "id, function, file, line, loop, calls, call_count, recursive, share, " ESTIMATES ", function_id",
     .select_flow = "SELECT id, " FUNCTION("") ", " NAME("file") ", line, loop, calls, call_count, recursive, share, "
                    ESTIMATES ", function_id FROM _tasks r"},
    {"thread_flows",
     .columns = "process, from_thread, to_thread, from_function, to_function, bytes, from_function_id, to_function_id",
     .select_flow = "SELECT process, from_thread, to_thread, " FUNCTION("from_") ", " FUNCTION("to_") ", bytes,"
                    " from_function_id, to_function_id FROM _thread_flows r"},
    {"edges",
     .columns = "function, offset, to_function, to_offset, kind, count, function_id, to_function_id",
     .select_flow = "SELECT " FUNCTION("") ", offset, " FUNCTION("to_") ", to_offset, CASE kind WHEN 0 THEN 'direct'"
                    " WHEN 1 THEN 'indirect' WHEN 2 THEN 'call' ELSE 'indirect_call' END, count, function_id,"
                    " to_function_id FROM _edges r"},
    {"blocks",
     .columns = "context, function, offset, file, line, instructions, count, function_id, loop, last_line",
     .select_flow = "SELECT NULL, " FUNCTION("") ", offset, " NAME("file") ", line, instructions, count, function_id,"
                    " loop, last_line FROM _blocks r",
     .is_packed = true},
    {0},
};
/* clang-format on */
