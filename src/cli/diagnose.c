#include "search/diagnose.h"
#include "cli/commands.h"
#include "cli/measuring.h"
#include "cli/quantity.h"

typedef struct {
    char *strategy_name; /* these three as they were typed */
    char *hints_path;
    char *slower_than;
    DiagnoseOptions options;
} OwnOptions;

static bool check(void *own_options, GError **error)
{
    OwnOptions *own = own_options;
    DiagnoseOptions *options = &own->options;
    int strategy;
    if (!choice_parse("--strategy", own->strategy_name ?: strategy_names[STRATEGY_DEEP], strategy_names, &strategy,
                      error) ||
        !patterns_check("--within", options->within, error))
        return false;
    options->strategy = (Strategy)strategy;
    if (own->slower_than && !options->within)
        return fail(error, SONDE_ERROR_USAGE,
                    "--slower-than needs to know whose calls to time; add --within, as in: --within handle_request");
    return (!own->slower_than ||
            duration_parse("--slower-than", own->slower_than, 0, &options->slower_than_ns, error)) &&
           (!own->hints_path || (options->hints = hints_read(own->hints_path, error)));
}

static bool measure(Session *session, const RecordOptions *sampling, void *own_options, GError **error)
{
    return diagnose_run(session, sampling, &((const OwnOptions *)own_options)->options, error);
}

static const MeasuringCommand diagnose_command = {
    .name = "diagnose",
    .summary = "Searches a program for what takes its time, be it code, a lock, I/O or a limit, and explains each.",
    .examples = "Examples:\n"
                "  sonde diagnose -- sqlite3 shop.db '.read report.sql'\n"
                "  sonde diagnose -p 4312 --duration 10s\n"
                "  sonde diagnose -p 4312 --within handle_request --slower-than 10ms\n"
                "  sonde diagnose --budget 1% -o nightly.sonde -- ./nightly-job",
    .patches = true,
    .samples = true,
    .check = check,
    .measure = measure,
};

int command_diagnose(G_GNUC_UNUSED int argc, char **argv)
{
    OwnOptions own = {0};
    const GOptionEntry entries[] = {
        {"strategy", 0, 0, G_OPTION_ARG_FILENAME, &own.strategy_name, "deep, or callgraph: a level at a time (deep)",
         "NAME"},
        {"within", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &own.options.within, "Search only inside these functions' calls",
         "[MODULE:]GLOB"},
        {"slower-than", 0, 0, G_OPTION_ARG_FILENAME, &own.slower_than, "And only those of them that take longer",
         "TIME"},
        {"hints", 0, 0, G_OPTION_ARG_FILENAME, &own.hints_path, "Start from what an earlier diagnosis found", "FILE"},
        G_OPTION_ENTRY_NULL,
    };
    int status = measuring_run(&diagnose_command, entries, &own, argv);
    g_free(own.strategy_name);
    g_free(own.hints_path);
    g_free(own.slower_than);
    g_strfreev(own.options.within);
    g_clear_pointer(&own.options.hints, hints_free);
    return status;
}
