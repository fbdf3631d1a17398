#include "cli/commands.h"
#include "cli/reading.h"
#include "report/summary.h"

static const ReadingCommand report_command = {.name = "report", .operands = "FILE", .summary = "Shows a profile."};

int command_report(G_GNUC_UNUSED int argc, char **argv)
{
    const GOptionEntry options[] = {G_OPTION_ENTRY_NULL};
    g_autoptr(GError) error = NULL;
    g_auto(GStrv) operands = reading_parse(&report_command, options, argv, &error);
    g_autoptr(Profile) profile = operands ? profile_open(operands[0], &error) : NULL;
    g_autofree char *text = profile ? report_summary(profile, &error) : NULL;
    return reading_finish(text, error);
}
