#include "session/symbolize.h"
#include "base/error.h"
#include "base/scoped.h"
#include "cli/commands.h"
#include "cli/reading.h"
#include "profile/load.h"
#include "profile/output.h"
#include "report/document.h"
#include "report/words.h"

static const ReadingCommand symbolize_command = {
    .name = "symbolize",
    .operands = "FILE",
    .summary =
        "Adds names and source lines to a profile, from debug files or unstripped binaries with the same build ids.",
    .details = "Example:\n"
               "  sonde symbolize server.sonde --debug-dir ~/builds/1.4.2",
};

static char *describe(const Symbolized *result, bool as_json)
{
    json_t *lacking = json_array();
    EACH_POINTER (char, name, result->lacking)
        json_array_append_new(lacking, json_pack("{so}", "module", document_string(name)));
    g_autoptr(json_t) document = json_pack("{sisisiso}", "modules", result->modules, "functions", result->functions,
                                           "places", result->places, "lacking", lacking);
    if (as_json)
        return document_text(document);
    GString *out = g_string_new(NULL);
    g_string_append(out, "Found the files of ");
    append_counted(out, result->modules, "module", "modules");
    g_string_append(out, ": named ");
    append_counted(out, result->functions, "function", "functions");
    g_string_append(out, ", and added the lines of ");
    append_counted(out, result->places, "instruction.\n", "instructions.\n");
    if (result->lacking->len > 0) {
        g_string_append(out, "Names are still lacking in ");
        append_names(out, lacking, "module");
        g_string_append(out, ".\n");
    }
    return g_string_free(out, FALSE);
}

static char *symbolize_run(char **argv, GError **error)
{
    g_auto(GStrv) folders = NULL;
    g_autofree char *path = NULL;
    gboolean json = FALSE;
    const GOptionEntry options[] = {
        {"debug-dir", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &folders,
         "Look under this folder; repeatable (/usr/lib/debug)", "DIR"},
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &path, "Save the result here, and leave FILE as it is", "OUT"},
        {"json", 0, 0, G_OPTION_ARG_NONE, &json, "Print what was added as JSON", NULL},
        G_OPTION_ENTRY_NULL,
    };
    g_auto(GStrv) operands = reading_parse(&symbolize_command, options, argv, error);
    g_autoptr(Draft) draft = operands ? draft_load(operands[0], error) : NULL;
    g_autoptr(ProfileOutput) output = draft ? profile_output_open(path ?: operands[0], error) : NULL;
    folders = folders ?: g_strdupv((char *[]){"/usr/lib/debug", NULL});
    Symbolized result;
    if (!output || !symbolize_draft(draft, folders, &result, error))
        return NULL;
    G_GNUC_UNUSED g_autoptr(GPtrArray) lacking = result.lacking;
    if (result.modules == 0)
        fail(
            error, SONDE_ERROR_USAGE,
            "no file with symbols under %s has the build id of a module in %s; list those with: sonde sql %s 'SELECT * "
            "FROM modules'",
            folders[0], operands[0], operands[0]);
    return result.modules > 0 && profile_output_commit(output, draft, error) ? describe(&result, json) : NULL;
}

int command_symbolize(G_GNUC_UNUSED int argc, char **argv)
{
    return reading_run(symbolize_run, argv);
}
