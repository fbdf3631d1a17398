#include "report/export/export.h"

#include "report/export/formats.h"
#include "report/needs.h"

const char *const export_format_names[] = {"pprof", "folded", "callgrind", "trace", "dot", "bbv", NULL};

static const struct {
    GBytes *(*write)(Export *export);
    Need need;
    bool has_one_weight;
} formats[] = {
    [EXPORT_PPROF] = {pprof_write, NEEDS_STACKS, false},
    [EXPORT_FOLDED] = {folded_write, NEEDS_STACKS, true},
    [EXPORT_CALLGRIND] = {callgrind_write, NEEDS_STACKS, false},
    [EXPORT_TRACE] = {trace_write, NEEDS_THREADS, false},
    [EXPORT_DOT] = {dot_write, NEEDS_STACKS, true},
    [EXPORT_BBV] = {bbv_write, NEEDS_SAMPLES, false},
};

static bool check_request(const Profile *profile, const json_t *overview, ExportFormat format, TimeKind time,
                          GError **error)
{
    const char *name = export_format_names[format];
    if (time != TIME_RUNNING && format == EXPORT_BBV)
        return fail(error, SONDE_ERROR_USAGE, "the bbv format holds only running time; leave out --state");
    if (time != TIME_RUNNING && !formats[format].has_one_weight)
        return fail(error, SONDE_ERROR_USAGE, "the %s format holds both running and waiting time; leave out --state",
                    name);
    return need_check(formats[format].need, profile, overview, name, "format", error) &&
           (time == TIME_RUNNING || need_check(NEEDS_THREADS, profile, overview, "--state", "option", error));
}

GBytes *export_profile(Profile *profile, ExportFormat format, TimeKind time, Folding *folding, GError **error)
{
    g_autoptr(json_t) overview = json_object();
    overview_build(profile, overview);
    if (!profile_check(profile, error) || !check_request(profile, overview, format, time, error))
        return NULL;
    g_auto(FunctionTable) functions = function_table_read(profile);
    g_auto(Stacks) stacks = stacks_read(profile);
    if (!profile_check(profile, error))
        return NULL;
    if (formats[format].has_one_weight)
        stacks_weigh_by(&stacks, time);
    double past_limit_share = stacks_past_limit_share(&stacks, &functions);
    Export export = {profile, overview, &functions, &stacks, time, .error = error};
    g_autoptr(GBytes) bytes = formats[format].write(&export);
    *folding = export.folding;
    folding->past_limit_share = past_limit_share;
    return bytes && profile_check(profile, error) ? g_steal_pointer(&bytes) : NULL;
}
