#include "cli/reading.h"

#include "cli/commands.h"
#include "cli/exhaustion.h"
#include "cli/quantity.h"

#include <stdio.h>
#include <string.h>

/* No option holds white space, so a query may begin with an SQL comment. */
static bool looks_like_option(const char *argument)
{
    return argument[0] == '-' && argument[1] && !strpbrk(argument, " \t\n");
}

/* As in "--to=new.sonde". */
static bool divider_is_joined(const ReadingCommand *command, const char *argument)
{
    return command->divider && g_str_has_prefix(argument, command->divider) &&
           argument[strlen(command->divider)] == '=';
}

/* Sorts out what GLib left: operands, unknown options, and the "--" after which there are only operands. */
static char **collect_operands(const ReadingCommand *command, char **arguments, GError **error)
{
    g_autoptr(GStrvBuilder) operands = g_strv_builder_new();
    bool options_ended = false;
    for (char **argument = arguments; *argument; argument++) {
        if (options_ended || !looks_like_option(*argument) || g_strcmp0(*argument, command->divider) == 0) {
            g_strv_builder_add(operands, *argument);
        } else if (divider_is_joined(command, *argument)) {
            g_strv_builder_add_many(operands, command->divider, strchr(*argument, '=') + 1, NULL);
        } else if (g_str_equal(*argument, "--")) {
            options_ended = true;
        } else {
            fail(error, SONDE_ERROR_USAGE, "unknown option %s; see: sonde %s --help", *argument, command->name);
            return NULL;
        }
    }
    return g_strv_builder_end(operands);
}

char **reading_parse(const ReadingCommand *command, const GOptionEntry *options, char **argv, GError **error)
{
    g_autofree char *program = g_strconcat("sonde ", command->name, NULL);
    g_set_prgname(program);
    g_autoptr(GOptionContext) context = g_option_context_new(command->operands);
    g_option_context_set_summary(context, command->summary);
    g_option_context_set_description(context, command->details);
    g_option_context_set_ignore_unknown_options(context, TRUE);
    g_option_context_add_main_entries(context, options, NULL);

    g_auto(GStrv) arguments = g_strdupv(argv);
    g_autoptr(GError) cause = NULL;
    if (!g_option_context_parse_strv(context, &arguments, &cause)) {
        fail(error, SONDE_ERROR_USAGE, "%s; see: %s --help", cause->message, program);
        return NULL;
    }
    g_auto(GStrv) operands = collect_operands(command, arguments + 1, error);
    if (!operands)
        return NULL;
    g_auto(GStrv) expected = g_strsplit(command->operands, " ", -1);
    bool takes_more = g_str_has_suffix(command->operands, "...");
    if (takes_more ? !*operands : g_strv_length(operands) != g_strv_length(expected)) {
        fail(error, SONDE_ERROR_USAGE, "too %s arguments; use: %s %s (--help shows an example)",
             g_strv_length(operands) < g_strv_length(expected) ? "few" : "many", program, command->operands);
        return NULL;
    }
    return g_steal_pointer(&operands);
}

bool state_parse(const char *text, TimeKind *time, GError **error)
{
    int index = TIME_RUNNING;
    if (text && !choice_parse("--state", text, (const char *[]){"running", "waiting", "all", NULL}, &index, error))
        return false;
    *time = index;
    return true;
}

bool limit_parse(const char *text, int *limit, GError **error)
{
    gint64 number = *limit;
    if (text && g_ascii_strcasecmp(text, "all") == 0)
        number = 0;
    else if (text && !g_ascii_string_to_signed(text, 10, 0, G_MAXINT, &number, NULL))
        return fail(error, SONDE_ERROR_USAGE, "--limit takes a number of rows, or 0 for all, not '%s'", text);
    *limit = (int)number;
    return true;
}

int reading_finish(const char *text, const GError *error)
{
    if (!text)
        return command_fail(error, EXIT_READ_ERROR);
    if (fputs(text, stdout) != EOF && fflush(stdout) == 0)
        return 0;
    g_autoptr(GError) write_error = NULL;
    fail_errno(&write_error, "cannot write to standard output");
    return command_fail(write_error, EXIT_READ_ERROR);
}

int reading_run(char *(*command)(char **argv, GError **error), char **argv)
{
    exhaustion_watch();
    g_autoptr(GError) error = NULL;
    g_autofree char *text = command(argv, &error);
    return reading_finish(text, error);
}
