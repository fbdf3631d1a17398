#include "cli/commands.h"
#include "cli/measuring.h"
#include "cli/quantity.h"
#include "probe/probe_run.h"

typedef struct {
    char **patterns;
    gboolean timed;
} OwnOptions;

static bool check(void *own_options, GError **error)
{
    const OwnOptions *own = own_options;
    if (!own->patterns)
        return fail(error, SONDE_ERROR_USAGE, "no function to probe; name one with -f, as in: -f 'parse_*'");
    return patterns_check("-f", own->patterns, error);
}

static bool measure(Session *session, G_GNUC_UNUSED const RecordOptions *sampling, void *own_options, GError **error)
{
    const OwnOptions *own = own_options;
    return probe_run(session, &(ProbeOptions){own->patterns, own->timed}, error);
}

static const MeasuringCommand probe_command = {
    .name = "probe",
    .summary = "Counts the calls of the named functions, by patching the running program.",
    .examples = "Examples:\n"
                "  sonde probe -f malloc -f free -- ./server\n"
                "  sonde probe --time -f 'libsqlite3:sqlite3_step' -- sqlite3 shop.db '.read report.sql'\n"
                "  sonde probe --time -f handle_request -p 4312 --duration 10s\n"
                "  sonde probe --budget none -f 'shop::Basket::*' -- ./shop",
    .patches = true,
    .check = check,
    .measure = measure,
};

int command_probe(G_GNUC_UNUSED int argc, char **argv)
{
    OwnOptions own = {0};
    const GOptionEntry entries[] = {
        {"function", 'f', 0, G_OPTION_ARG_FILENAME_ARRAY, &own.patterns, "Probe the functions that match; repeatable",
         "[MODULE:]GLOB"},
        {"time", 0, 0, G_OPTION_ARG_NONE, &own.timed, "Also measure how long calls take", NULL},
        G_OPTION_ENTRY_NULL,
    };
    int status = measuring_run(&probe_command, entries, &own, argv);
    g_strfreev(own.patterns);
    return status;
}
