#include "cli/commands.h"
#include "cli/reading.h"
#include "cli/saving.h"
#include "report/page/page.h"

static const ReadingCommand html_command = {
    .name = "html",
    .operands = "FILE",
    .summary = "Makes one page of a profile, which opens anywhere and needs no network.",
    .details = "The page holds the source lines of the hottest functions, where it finds their files.\n"
               "\n"
               "Example:\n"
               "  sonde html server.sonde && xdg-open server.html",
};

static char *html_run(char **argv, GError **error)
{
    g_autofree char *path = NULL;
    gboolean no_source = FALSE;
    gboolean json = FALSE;
    const GOptionEntry options[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &path, "Save it here; - is standard output", "OUT"},
        {"no-source", 0, 0, G_OPTION_ARG_NONE, &no_source, "Leave out the text of source files", NULL},
        {"json", 0, 0, G_OPTION_ARG_NONE, &json, "Say what was saved as JSON", NULL},
        G_OPTION_ENTRY_NULL,
    };
    g_auto(GStrv) operands = reading_parse(&html_command, options, argv, error);
    if (!operands)
        return NULL;
    path = path ?: saving_default_path(operands[0], ".html");
    g_auto(Saving) saving = {0};
    g_autoptr(Profile) profile = profile_open(operands[0], error);
    if (!profile || !saving_open(&saving, path, error))
        return NULL;
    Folding folding;
    g_autoptr(GBytes) page = page_of_profile(profile, !no_source, &folding, error);
    return page ? saving_finish(&saving, page, folding, json, error) : NULL;
}

int command_html(G_GNUC_UNUSED int argc, char **argv)
{
    return reading_run(html_run, argv);
}
