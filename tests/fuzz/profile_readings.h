/* Command lines that between them run all the code that reads profiles. The fuzzer and the e2e tests share them. */
#pragma once

#include <glib.h>

/* $1 is the damaged profile, $2 a whole one, and $3 a folder of binaries. */
static const char *const readings[] = {
    "report $1",
    "report $1 --json --limit 0",
    "report $1 --flat",
    "report $1 --top-down",
    "report $1 --bottom-up",
    "report $1 --contexts",
    "report $1 --lines",
    "report $1 --source",
    "report $1 --disassembly --limit 20",
    "report $1 --phases",
    "report $1 --phase 1",
    "report $1 --waits",
    "report $1 --threads",
    "report $1 --view search",
    "report $1 --loops --limit 0",
    "report $1 --dependences",
    "report $1 --loop 1",
    "report $1 --tasks",
    "html $1 -o /dev/null",
    "metrics $1",
    "export $1 -o /dev/null --format pprof",
    "export $1 -o /dev/null --format folded --state all",
    "export $1 -o /dev/null --format callgrind",
    "export $1 -o /dev/null --format trace",
    "export $1 -o /dev/null --format bbv",
    "export $1 -o /dev/null --format dot",
    "export $1 -o /dev/null --format dot --function main",
    "export $1 -o /dev/null --format dot --loop 2",
    "sql $1 --csv 'SELECT * FROM blocks LIMIT 1000'",
    "sql $1 --json 'SELECT * FROM calls JOIN contexts ON id = callee_context WHERE context < 9'",
    "sql $1 'SELECT misspelt FROM functions'",
    "diff $1 $2 --html /dev/null",
    "diff $2 $1 --markdown --fail-above 2%",
    "diff $1 $2 --to $1 $1",
    "merge $1 $1 -o /dev/null",
    "merge $2 $1 -o /dev/null",
    "symbolize $1 --debug-dir $3 -o /dev/null",
};

static inline char **reading_arguments(unsigned reading, const char *damaged, const char *whole, const char *folder)
{
    char **arguments = NULL;
    g_shell_parse_argv(readings[reading], NULL, &arguments, NULL);
    const char *const paths[] = {damaged, whole, folder};
    for (char **argument = arguments; *argument; argument++) {
        if (**argument == '$') {
            g_autofree char *place = *argument;
            *argument = g_strdup(paths[place[1] - '1']);
        }
    }
    return arguments;
}
