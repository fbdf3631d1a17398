#include "report/export/export.h"
#include "cli/commands.h"
#include "cli/quantity.h"
#include "cli/reading.h"
#include "cli/saving.h"
#include "report/flow/graphs.h"

#include <unistd.h>

static const ReadingCommand export_command = {
    .name = "export",
    .operands = "FILE",
    .summary = "Writes a profile in another tool's format.",
    .details = "Formats:\n"
               "  pprof      For go tool pprof, and whatever else reads its format\n"
               "  folded     A line for each stack, for flamegraph.pl and speedscope\n"
               "  callgrind  For KCachegrind and callgrind_annotate\n"
               "  trace      Each thread's stacks along time, for Perfetto\n"
               "  dot        The call graph, for Graphviz; of `sonde flow`, control flow and dependences\n"
               "  bbv        A frequency vector for each interval of time, for SimPoint\n"
               "\n"
               "Examples:\n"
               "  sonde export xz.sonde --format pprof -o xz.pb.gz\n"
               "  sonde export server.sonde --format folded --state waiting -o - | flamegraph.pl > waits.svg\n"
               "  sonde export flow.sonde --format dot --loop solver.c:120 -o - | dot -Tsvg > loop.svg",
};

static const char *const endings[] = {
    [EXPORT_PPROF] = ".pb.gz",      [EXPORT_FOLDED] = ".folded", [EXPORT_CALLGRIND] = ".callgrind",
    [EXPORT_TRACE] = ".trace.json", [EXPORT_DOT] = ".dot",       [EXPORT_BBV] = ".bb",
};

static bool format_parse(const char *name, const char *path, int *format, GError **error)
{
    if (name)
        return choice_parse("--format", name, export_format_names, format, error);
    for (*format = 0; path && *format < (int)G_N_ELEMENTS(endings); ++*format)
        if (g_str_has_suffix(path, endings[*format]))
            return true;
    g_autofree char *names = g_strjoinv(", ", (char **)export_format_names);
    return fail(error, SONDE_ERROR_USAGE, "the export needs a format; add --format with one of %s", names);
}

static bool check_fit_for_output(const Saving *saving, ExportFormat format, GError **error)
{
    return saving->destination || format != EXPORT_PPROF || !isatty(STDOUT_FILENO) ||
           fail(error, SONDE_ERROR_USAGE, "pprof's format is binary, and no use on a terminal; name a file with -o");
}

typedef struct {
    char *format, *state, *path;
    char *function, *loop, *graph;
    gboolean json;
} Options;

static void options_clear(Options *options)
{
    char *texts[] = {options->format, options->state, options->path, options->function, options->loop, options->graph};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_free(texts[i]);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Options, options_clear)

static char **options_parse(Options *options, char **argv, GError **error)
{
    const GOptionEntry entries[] = {
        {"format", 0, 0, G_OPTION_ARG_STRING, &options->format, "One of the formats below (by the ending of OUT)",
         "FORMAT"},
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &options->path, "Save it here; - is standard output", "OUT"},
        {"state", 0, 0, G_OPTION_ARG_STRING, &options->state,
         "For folded and dot: running (the default), waiting or all", "STATE"},
        {"function", 'f', 0, G_OPTION_ARG_FILENAME, &options->function,
         "For dot of a flow: draw this function (the hottest)", "GLOB"},
        {"loop", 0, 0, G_OPTION_ARG_FILENAME, &options->loop, "Or this loop: its id, or FILE:LINE", "LOOP"},
        {"graph", 0, 0, G_OPTION_ARG_STRING, &options->graph, "Draw control, dependences or both (the default)",
         "GRAPH"},
        {"json", 0, 0, G_OPTION_ARG_NONE, &options->json, "Say what was saved as JSON", NULL},
        G_OPTION_ENTRY_NULL,
    };
    return reading_parse(&export_command, entries, argv, error);
}

static bool check_graph_options(const Options *options, ExportFormat format, TimeKind time, GError **error)
{
    if (format != EXPORT_DOT)
        return fail(error, SONDE_ERROR_USAGE, "--function, --loop and --graph choose what to draw; add --format dot");
    if (time != TIME_RUNNING)
        return fail(error, SONDE_ERROR_USAGE, "the graphs of a flow hold counts, not time; leave out --state");
    return !options->function || !options->loop ||
           fail(error, SONDE_ERROR_USAGE, "give --function or --loop, not both");
}

static GBytes *export_chosen(Profile *profile, const Options *options, ExportFormat format, TimeKind time,
                             Folding *folding, GError **error)
{
    if (!options->function && !options->loop && !options->graph && !(format == EXPORT_DOT && profile_is_flow(profile)))
        return export_profile(profile, format, time, folding, error);
    int graphs = GRAPH_BOTH;
    if (!check_graph_options(options, format, time, error) ||
        (options->graph && !choice_parse("--graph", options->graph, graph_choice_names, &graphs, error)))
        return NULL;
    return flow_graphs_write(profile, &(GraphRequest){options->function, options->loop, graphs}, error);
}

static char *export_run(char **argv, GError **error)
{
    g_auto(Options) options = {0};
    g_auto(GStrv) operands = options_parse(&options, argv, error);
    int format = 0;
    TimeKind time = TIME_RUNNING;
    if (!operands || !format_parse(options.format, options.path, &format, error) ||
        !state_parse(options.state, &time, error))
        return NULL;
    options.path = options.path ?: saving_default_path(operands[0], endings[format]);
    g_auto(Saving) saving = {0};
    g_autoptr(Profile) profile = profile_open(operands[0], error);
    if (!profile || !saving_open(&saving, options.path, error) || !check_fit_for_output(&saving, format, error))
        return NULL;
    Folding folding = {0};
    g_autoptr(GBytes) bytes = export_chosen(profile, &options, format, time, &folding, error);
    return bytes ? saving_finish(&saving, bytes, folding, options.json, error) : NULL;
}

int command_export(G_GNUC_UNUSED int argc, char **argv)
{
    return reading_run(export_run, argv);
}
