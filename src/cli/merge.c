#include "profile/merge.h"
#include "base/error.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/reading.h"
#include "profile/draft_rows.h"
#include "profile/load.h"
#include "profile/output.h"
#include "report/view.h"
#include "search/conclusion.h"

static const ReadingCommand merge_command = {
    .name = "merge",
    .operands = "FILE...",
    .summary = "Joins the profiles of runs that went side by side into one. Diagnoses are searched again, as a whole.",
    .details = "Example:\n"
               "  mpirun -n 4 sh -c 'sonde diagnose -o rank$PMI_RANK.sonde -- ./solver'\n"
               "  sonde merge rank*.sonde -o job.sonde",
};

static Draft *merge_files(Merger *merger, char **paths, GError **error)
{
    for (char **path = paths; *path; path++) {
        g_autoptr(Draft) part = draft_load(*path, error);
        if (!part || !merger_add(merger, part, *path, error))
            return NULL;
    }
    Draft *draft = merger_finish(merger);
    if (draft_mode_is(draft, "diagnose")) {
        g_autoptr(Catalog) catalog = catalog_new(draft);
        conclusion_reach_again(catalog);
    }
    return draft;
}

static char *merge_run(char **argv, GError **error)
{
    g_autofree char *path = NULL;
    gboolean json = FALSE;
    const GOptionEntry options[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &path, "Save the merged profile here", "FILE"},
        {"json", 0, 0, G_OPTION_ARG_NONE, &json, "Print its summary as JSON", NULL},
        G_OPTION_ENTRY_NULL,
    };
    g_auto(GStrv) operands = reading_parse(&merge_command, options, argv, error);
    if (!operands || (!path && !fail(error, SONDE_ERROR_USAGE, "the merged profile needs a name; add: -o all.sonde")))
        return NULL;
    g_autoptr(ProfileOutput) output = profile_output_open(path, error);
    g_autoptr(Merger) merger = merger_new();
    const Draft *draft = output ? merge_files(merger, operands, error) : NULL;
    g_autoptr(Profile) profile =
        draft && profile_output_commit(output, draft, error) ? profile_output_read(output, error) : NULL;
    g_autofree char *summary =
        profile ? report_view(profile, &(ViewRequest){"summary", LIMIT_DEFAULT, .json = json}, error) : NULL;
    g_autofree char *name = text_printable(path);
    return summary && !json ? g_strdup_printf("%sSaved %s\n", summary, name) : g_steal_pointer(&summary);
}

int command_merge(G_GNUC_UNUSED int argc, char **argv)
{
    return reading_run(merge_run, argv);
}
