#include "base/text.h"
#include "cli/commands.h"
#include "jvm/records.h"

#include <locale.h>
#include <stdio.h>

typedef struct {
    const char *name;
    int (*run)(int argc, char **argv);
    const char *job;
} Command;

static const Command commands[] = {
    {"diagnose", command_diagnose, "Search for a program's bottlenecks and explain them"},
    {"record", command_record, "Sample its stacks"},
    {"probe", command_probe, "Count and time the calls of named functions"},
    {"count", command_count, "Count every call and basic block exactly, by calling context"},
    {"flow", command_flow, "Find the loops and calls that could run in parallel"},
    {"watch", command_watch, "Follow a long run cheaply, by its phases; or send it to a collector"},
    {"collect", command_collect, "Receive the profiles of a fleet, and serve them merged"},
    {"report", command_report, "Show a profile"},
    {"html", command_html, "Make a page of it, with a flame graph"},
    {"metrics", command_metrics, "Describe a counted run: its mix, hotness, call sites and allocations"},
    {"sql", command_sql, "Ask a profile anything else"},
    {"diff", command_diff, "Compare profiles, and fail if the program has slowed"},
    {"export", command_export, "Hand a profile to pprof, KCachegrind, Perfetto and others"},
    {"merge", command_merge, "Join the profiles of runs that went side by side"},
    {"symbolize", command_symbolize, "Add names and lines to a profile, from debug files"},
    {"doctor", command_doctor, "Say what works on this machine, why not, and the fix"},
};

int command_fail(const GError *error, int status)
{
    g_autofree char *message = text_printable(error->message);
    fprintf(stderr, "sonde: %s\n", message);
    return status;
}

static void print_usage(FILE *stream)
{
    fputs("Sonde tells why an unmodified program is slow, and never slows it more than you allow.\n\n"
          "Usage:\n"
          "  sonde -- PROGRAM [ARGUMENT...]    short for: sonde diagnose -- PROGRAM [ARGUMENT...]\n"
          "  sonde -p PID [--duration 10s]     the same for a running process\n"
          "  sonde COMMAND [--help]\n\n"
          "Commands:\n",
          stream);
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        fprintf(stream, "  %-11s%s\n", commands[i].name, commands[i].job);
}

static bool is_one_of(const char *word, const char *const *words)
{
    return g_strv_contains(words, word);
}

int main(int argc, char **argv)
{
    setlocale(LC_CTYPE, "");
    if (argc < 2) {
        print_usage(stderr);
        return EXIT_SONDE_FAILED;
    }
    if (is_one_of(argv[1], (const char *[]){"--help", "-h", "help", NULL})) {
        print_usage(stdout);
        return 0;
    }
    if (g_str_equal(argv[1], "--version")) {
        puts("sonde " SONDE_VERSION);
        return 0;
    }
    if (g_str_equal(argv[1], HOST_COMMAND))
        return command_host_agent(argc - 1, argv + 1);
    if (argv[1][0] == '-')
        return command_diagnose(argc, argv);
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        if (g_str_equal(argv[1], commands[i].name))
            return commands[i].run(argc - 1, argv + 1);

    g_autoptr(GError) error = NULL;
    fail(&error, SONDE_ERROR_USAGE, "'%s' is no command of sonde's; see sonde --help, or to profile it: sonde -- %s",
         argv[1], argv[1]);
    return command_fail(error, EXIT_SONDE_FAILED);
}
