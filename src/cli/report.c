#include "cli/commands.h"
#include "cli/reading.h"
#include "report/view.h"

static const ReadingCommand report_command = {
    .name = "report",
    .operands = "FILE",
    .summary = "Shows a profile.",
    .details = "Views:\n"
               "  summary     What the run printed at its end (the default)\n"
               "  findings    The bottlenecks that `sonde diagnose` found\n"
               "  flat        Time or instructions, and calls, by function\n"
               "  top-down    The same by call path, from main to its callees\n"
               "  bottom-up   The hottest functions, and who called them\n"
               "  contexts    Counted calls and instructions by chain of call sites\n"
               "  lines       The hottest source lines\n"
               "  source      Source text, with each line's counted instructions\n"
               "  disassembly Machine code, with each instruction's count\n"
               "  waits       Where threads wait, and for what\n"
               "  threads     Each thread's time: running, runnable and blocked\n"
               "  phases      The phases that `sonde watch` found, along time\n"
               "  search      The experiments that led to the findings\n"
               "\n"
               "Views of a profile of `sonde flow`, beside summary and flat:\n"
               "  loops         The loop nest, with trips, verdicts and estimated speed-ups\n"
               "  dependences   Each loop's reason, variables and dependences\n"
               "  tasks         Calls that could run side by side\n"
               "  thread-flows  The bytes that threads passed to each other\n"
               "\n"
               "Examples:\n"
               "  sonde record -o xz.sonde -- xz -k big.tar\n"
               "  sonde report xz.sonde --bottom-up --limit 5\n"
               "  sonde report counts.sonde --source -f 'parse_*'\n"
               "  sonde report flow.sonde --loop solver.c:120",
};

#define SHORTHAND(view) view, 0, 0, G_OPTION_ARG_NONE, NULL, "Short for --view " view, NULL

static const GOptionEntry shorthands[] = {
    {SHORTHAND("findings")}, {SHORTHAND("flat")},         {SHORTHAND("top-down")}, {SHORTHAND("bottom-up")},
    {SHORTHAND("waits")},    {SHORTHAND("threads")},      {SHORTHAND("contexts")}, {SHORTHAND("lines")},
    {SHORTHAND("source")},   {SHORTHAND("disassembly")},  {SHORTHAND("loops")},    {SHORTHAND("dependences")},
    {SHORTHAND("tasks")},    {SHORTHAND("thread-flows")}, {SHORTHAND("phases")},   {SHORTHAND("search")},
    {SHORTHAND("summary")},
};

typedef struct {
    char **views;
    gboolean shorthand_given[G_N_ELEMENTS(shorthands)];
    char **functions;
    char *loop;
    char *phase;
    char *limit;
    gboolean json;
} Options;

static void options_clear(Options *options)
{
    g_strfreev(options->views);
    g_strfreev(options->functions);
    g_free(options->loop);
    g_free(options->phase);
    g_free(options->limit);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Options, options_clear)

static char **options_parse(Options *options, char **argv, GError **error)
{
    const GOptionEntry others[] = {
        {"view", 0, 0, G_OPTION_ARG_STRING_ARRAY, &options->views, "One of the views below", "VIEW"},
        {"phase", 0, 0, G_OPTION_ARG_STRING, &options->phase, "Show only this phase of a profile of watch", "N"},
        {"loop", 0, 0, G_OPTION_ARG_FILENAME, &options->loop, "Show the dependences of this loop: its id, or FILE:LINE",
         "LOOP"},
        {"function", 'f', 0, G_OPTION_ARG_FILENAME_ARRAY, &options->functions,
         "Annotate the functions that match GLOB or MODULE:GLOB; repeatable", "GLOB"},
        {"limit", 0, 0, G_OPTION_ARG_STRING, &options->limit,
         "Show N rows or functions, or N branches at each fork; 0 for all", "N"},
        {"json", 0, 0, G_OPTION_ARG_NONE, &options->json, "Print the view as JSON", NULL},
        G_OPTION_ENTRY_NULL,
    };
    /* The shorthands go after --view. */
    g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(GOptionEntry));
    g_array_append_vals(entries, others, G_N_ELEMENTS(others));
    g_array_insert_vals(entries, 1, shorthands, G_N_ELEMENTS(shorthands));
    for (size_t i = 0; i < G_N_ELEMENTS(shorthands); i++)
        g_array_index(entries, GOptionEntry, 1 + i).arg_data = &options->shorthand_given[i];
    return reading_parse(&report_command, (GOptionEntry *)(void *)entries->data, argv, error);
}

static bool options_choose_view(const Options *options, ViewRequest *request, GError **error)
{
    guint chosen = options->views ? g_strv_length(options->views) : 0;
    request->view = chosen ? options->views[0] : options->loop ? "dependences" : "summary";
    for (size_t i = 0; i < G_N_ELEMENTS(shorthands); i++) {
        if (options->shorthand_given[i]) {
            request->view = shorthands[i].long_name;
            chosen++;
        }
    }
    return chosen <= 1 || fail(error, SONDE_ERROR_USAGE, "give one view at a time");
}

static bool phase_parse(const char *text, unsigned *phase, GError **error)
{
    guint64 number = 0;
    if (text && !g_ascii_string_to_unsigned(text, 10, 1, UINT_MAX, &number, NULL))
        return fail(error, SONDE_ERROR_USAGE, "--phase takes a phase's number, from 1; list them with --phases");
    *phase = (unsigned)number;
    return true;
}

static char *report_run(char **argv, GError **error)
{
    g_auto(Options) options = {0};
    g_auto(GStrv) operands = options_parse(&options, argv, error);
    ViewRequest request = {
        .limit = LIMIT_DEFAULT, .json = options.json, .functions = options.functions, .loop = options.loop};
    if (!operands || !options_choose_view(&options, &request, error) ||
        !limit_parse(options.limit, &request.limit, error) || !phase_parse(options.phase, &request.phase, error))
        return NULL;
    g_autoptr(Profile) profile = profile_open(operands[0], error);
    return profile ? report_view(profile, &request, error) : NULL;
}

int command_report(G_GNUC_UNUSED int argc, char **argv)
{
    return reading_run(report_run, argv);
}
