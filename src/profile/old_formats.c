#include "profile/old_formats.h"

#include "profile/schema.h"

#define NO_SYSCALLS "syscalls", .columns = "name, number, count"
#define SAMPLES_WITHOUT_PHASES "_samples", .select = "SELECT *, NULL AS phase FROM main._samples"

static const SchemaView before_phases[] = {
    {"phases", .columns = "phase, share, intervals, label, cpu_ns, intervals_profiled, samples, function_id"},
    {"intervals", .columns = "id, start_ns, end_ns, phase, cpu_ns, profiled"},
    {"_hits", .columns = "interval, bucket, hits"},
    {0},
};

static const SchemaView formats_3_and_4[] = {
    {SAMPLES_WITHOUT_PHASES},
    {0},
};

static const SchemaView format_2[] = {
    {"functions", .select = "SELECT *, NULL AS total_exact, 0 AS bytecode FROM main.functions"},
    {NO_SYSCALLS},
    {SAMPLES_WITHOUT_PHASES},
    {0},
};

static const SchemaView format_1[] = {
    {"functions", .select = "SELECT *, NULL AS system, NULL AS total_exact, 0 AS bytecode FROM main.functions"},
    {NO_SYSCALLS},
    {"_samples", .select = "SELECT *, 0 AS cause, NULL AS owner, NULL AS object_id, NULL AS bytes, 0 AS scope,"
                           " NULL AS phase FROM main._samples"},
    {"_objects", .columns = "id, kind, name"},
    {"_holders", .columns = "object_id, context, offset, owner, inferred"},
    {"threads", .columns = "process, thread, name, program, rank, started_ns, wall_ns, running_ns, runnable_ns,"
                           " blocked_ns, throttled_ns, wakeups, faults_per_s, transfers_per_s, bytes_per_s, idle"},
    {"findings",
     .select = "SELECT *, NULL AS process, NULL AS thread, NULL AS loop, NULL AS holder FROM main.findings"},
    {"experiments",
     .select = "SELECT *, NULL AS object, NULL AS process, NULL AS thread, NULL AS loop FROM main.experiments"},
    {0},
};

void old_format_append_views(GString *sql, int format)
{
    if (format >= PROFILE_VERSION)
        return;
    schema_append_temporary_views(sql, format == 1 ? format_1 : format == 2 ? format_2 : formats_3_and_4, LAYOUT_PLAIN);
    schema_append_temporary_views(sql, before_phases, LAYOUT_PLAIN);
}
