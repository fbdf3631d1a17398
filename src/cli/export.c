#include "report/export/export.h"
#include "cli/commands.h"
#include "cli/quantity.h"
#include "cli/reading.h"
#include "cli/saving.h"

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
               "  dot        The call graph, for Graphviz\n"
               "\n"
               "Examples:\n"
               "  sonde export xz.sonde --format pprof -o xz.pb.gz\n"
               "  sonde export server.sonde --format folded --state waiting -o - | flamegraph.pl > waits.svg",
};

static const char *const endings[] = {
    [EXPORT_PPROF] = ".pb.gz",      [EXPORT_FOLDED] = ".folded", [EXPORT_CALLGRIND] = ".callgrind",
    [EXPORT_TRACE] = ".trace.json", [EXPORT_DOT] = ".dot",
};

static bool format_parse(const char *name, int *format, GError **error)
{
    if (name)
        return choice_parse("--format", name, export_format_names, format, error);
    g_autofree char *names = g_strjoinv(", ", (char **)export_format_names);
    return fail(error, SONDE_ERROR_USAGE, "the export needs a format; add --format with one of %s", names);
}

static bool check_fit_for_output(const Saving *saving, ExportFormat format, GError **error)
{
    return saving->destination || format != EXPORT_PPROF || !isatty(STDOUT_FILENO) ||
           fail(error, SONDE_ERROR_USAGE, "pprof's format is binary, and no use on a terminal; name a file with -o");
}

static char *export_run(char **argv, GError **error)
{
    g_autofree char *format_name = NULL;
    g_autofree char *state = NULL;
    g_autofree char *path = NULL;
    gboolean json = FALSE;
    const GOptionEntry options[] = {
        {"format", 0, 0, G_OPTION_ARG_STRING, &format_name, "One of the formats below", "FORMAT"},
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &path, "Save it here; - is standard output", "OUT"},
        {"state", 0, 0, G_OPTION_ARG_STRING, &state, "For folded and dot: running (the default), waiting or all",
         "STATE"},
        {"json", 0, 0, G_OPTION_ARG_NONE, &json, "Say what was saved as JSON", NULL},
        G_OPTION_ENTRY_NULL,
    };
    g_auto(GStrv) operands = reading_parse(&export_command, options, argv, error);
    int format = 0;
    TimeKind time = TIME_RUNNING;
    if (!operands || !format_parse(format_name, &format, error) || !state_parse(state, &time, error))
        return NULL;
    path = path ?: saving_default_path(operands[0], endings[format]);
    g_auto(Saving) saving = {0};
    g_autoptr(Profile) profile = profile_open(operands[0], error);
    if (!profile || !saving_open(&saving, path, error) || !check_fit_for_output(&saving, format, error))
        return NULL;
    Folding folding;
    g_autoptr(GBytes) bytes = export_profile(profile, format, time, &folding, error);
    return bytes ? saving_finish(&saving, bytes, folding, json, error) : NULL;
}

int command_export(G_GNUC_UNUSED int argc, char **argv)
{
    return reading_run(export_run, argv);
}
