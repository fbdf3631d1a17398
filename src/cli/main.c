#include "base/text.h"
#include "cli/commands.h"

#include <locale.h>
#include <stdio.h>

typedef struct {
    const char *name;
    int (*run)(int argc, char **argv);
    const char *job;
} Command;

static const Command commands[] = {
    {"report", command_report, "Show a profile"},
    {"sql", command_sql, "Ask a profile anything else"},
};

int command_fail(const GError *error, int status)
{
    g_autofree char *message = text_printable(error->message);
    fprintf(stderr, "sonde: %s\n", message);
    return status;
}

int main(int argc, char **argv)
{
    setlocale(LC_CTYPE, "");
    for (size_t i = 0; argc > 1 && i < G_N_ELEMENTS(commands); i++)
        if (g_str_equal(argv[1], commands[i].name))
            return commands[i].run(argc - 1, argv + 1);
    return EXIT_SONDE_FAILED;
}
