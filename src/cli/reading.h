/* What the commands that read profiles share: their arguments, and the way they end. */
#pragma once

#include "report/stacks.h"

typedef struct {
    const char *name;     /* sql */
    const char *operands; /* FILE QUERY */
    const char *summary;  /* for --help, above the options */
    const char *details;  /* and below them */
    const char *divider;  /* looks like an option, but stays among the operands; or NULL */
} ReadingCommand;

/* Parses the options and returns the operands, as many as the command names. Free them with g_strfreev(). */
char **reading_parse(const ReadingCommand *command, const GOptionEntry *options, char **argv, GError **error);

/* The values of --state and --limit. Where the text is NULL, they leave `running`, and the limit as it is. */
bool state_parse(const char *text, TimeKind *time, GError **error);
bool limit_parse(const char *text, int *limit, GError **error);

/* Prints the text on standard output, or the error if there is no text, and returns the exit status. */
int reading_finish(const char *text, const GError *error);

/* Runs a command that returns its text or an error, and finishes with that. */
int reading_run(char *(*command)(char **argv, GError **error), char **argv);
