#include "report/metrics/metrics.h"
#include "cli/commands.h"
#include "cli/reading.h"

enum {
    DEFAULT_ROWS = 10
};

static const ReadingCommand metrics_command = {
    .name = "metrics",
    .operands = "FILE",
    .summary = "Describes a run of `sonde count`: its mix of instructions, hotness, block lengths, indirect calls,\n"
               "stack depth, recursion, allocations and boxing.",
    .details = "Examples:\n"
               "  sonde count -o app.sonde -- java -jar app.jar\n"
               "  sonde metrics app.sonde --own",
};

static char *metrics_run(char **argv, GError **error)
{
    gboolean own = FALSE;
    g_auto(GStrv) modules = NULL;
    g_autofree char *limit = NULL;
    gboolean json = FALSE;
    const GOptionEntry options[] = {
        {"own", 0, 0, G_OPTION_ARG_NONE, &own, "Only the program's own code, without libraries", NULL},
        {"module", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &modules, "Only the modules that match; repeatable", "GLOB"},
        {"limit", 0, 0, G_OPTION_ARG_STRING, &limit, "Show N rows of each list; 0 for all", "N"},
        {"json", 0, 0, G_OPTION_ARG_NONE, &json, "Print the metrics as JSON", NULL},
        G_OPTION_ENTRY_NULL,
    };
    g_auto(GStrv) operands = reading_parse(&metrics_command, options, argv, error);
    MetricsRequest request = {own, modules, DEFAULT_ROWS};
    if (!operands || !limit_parse(limit, &request.limit, error) ||
        (own && modules && !fail(error, SONDE_ERROR_USAGE, "give --own or --module, not both")))
        return NULL;
    g_autoptr(Profile) profile = profile_open(operands[0], error);
    return profile ? report_metrics(profile, &request, json, error) : NULL;
}

int command_metrics(G_GNUC_UNUSED int argc, char **argv)
{
    return reading_run(metrics_run, argv);
}
