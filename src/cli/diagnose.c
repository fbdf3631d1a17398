#include "search/diagnose.h"
#include "cli/commands.h"
#include "cli/measuring.h"
#include "cli/quantity.h"

typedef struct {
    char *strategy_name;
    int strategy;
} OwnOptions;

static bool check(void *own_options, GError **error)
{
    OwnOptions *own = own_options;
    return choice_parse("--strategy", own->strategy_name ?: strategy_names[STRATEGY_DEEP], strategy_names,
                        &own->strategy, error);
}

static bool measure(Session *session, const RecordOptions *sampling, void *own_options, GError **error)
{
    return diagnose_run(session, sampling, (Strategy)((const OwnOptions *)own_options)->strategy, error);
}

static const MeasuringCommand diagnose_command = {
    .name = "diagnose",
    .summary = "Runs a program, searches for the functions that take its CPU time, and explains each.",
    .examples = "Examples:\n"
                "  sonde diagnose -- sqlite3 shop.db '.read report.sql'\n"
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
        G_OPTION_ENTRY_NULL,
    };
    int status = measuring_run(&diagnose_command, entries, &own, argv);
    g_free(own.strategy_name);
    return status;
}
