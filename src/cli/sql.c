#include "cli/commands.h"
#include "cli/reading.h"
#include "report/answer.h"

#include <unistd.h>

static const ReadingCommand sql_command = {
    .name = "sql",
    .operands = "FILE QUERY",
    .summary = "Runs one read-only SQLite query on a profile.",
    .details = "Tables: run, modules, functions, latencies, contexts, calls, samples, locations, lines,\n"
               "threads, waits, holders, findings, experiments, refinements, costs, skipped;\n"
               "of count: blocks, sites, syscalls; of watch: phases, intervals;\n"
               "of flow: loops, dependences, loop_variables, flows, tasks, thread_flows, blocks, edges.\n"
               "docs/profile.md describes them.\n"
               "\n"
               "Examples:\n"
               "  sonde sql xz.sonde 'SELECT function, self_ns FROM functions ORDER BY self_ns DESC LIMIT 5'\n"
               "  sonde sql xz.sonde 'PRAGMA table_info(functions)'",
};

static char *sql_run(char **argv, GError **error)
{
    gboolean json = FALSE;
    gboolean csv = FALSE;
    const GOptionEntry options[] = {
        {"json", 0, 0, G_OPTION_ARG_NONE, &json, "Print an array of objects", NULL},
        {"csv", 0, 0, G_OPTION_ARG_NONE, &csv, "Print comma-separated values", NULL},
        G_OPTION_ENTRY_NULL,
    };
    g_auto(GStrv) operands = reading_parse(&sql_command, options, argv, error);
    if (!operands)
        return NULL;
    if (json && csv) {
        fail(error, SONDE_ERROR_USAGE, "give --json or --csv, not both");
        return NULL;
    }
    AnswerFormat format = json ? ANSWER_JSON : ANSWER_TABLE;
    if (csv)
        format = isatty(STDOUT_FILENO) ? ANSWER_PRINTABLE_CSV : ANSWER_CSV;
    g_autoptr(Profile) profile = profile_open(operands[0], error);
    return profile ? report_answer(profile, operands[1], format, error) : NULL;
}

int command_sql(G_GNUC_UNUSED int argc, char **argv)
{
    return reading_run(sql_run, argv);
}
