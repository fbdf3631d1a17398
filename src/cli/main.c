#include "base/text.h"
#include "cli/commands.h"
#include "cli/hidden_variables.h"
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
          "  sonde COMMAND [ARGUMENT...]\n"
          "  sonde help COMMAND                the same as: sonde COMMAND --help\n"
          "  sonde --version\n\n"
          "Commands:\n",
          stream);
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        fprintf(stream, "  %-11s%s\n", commands[i].name, commands[i].job);
    fputs("\nExamples:\n"
          "  sonde -- xz -6 -k data.tar\n"
          "  sonde html xz.sonde\n",
          stream);
}

/* Only --help comes here. GLib's ellipsis would be a question mark wherever the locale isn't UTF-8, and its
 * two lists of options read better as one. */
static void print_help(const char *help)
{
    g_autoptr(GString) text = g_string_new(help);
    g_string_replace(text, "…", "...", 0);
    g_string_replace(text, "\nHelp Options:", "\nOptions:", 1);
    g_string_replace(text, "Show help options", "Show this help", 1);
    g_string_replace(text, "\n\nApplication Options:", "", 1);
    fputs(text->str, stdout);
}

static bool is_one_of(const char *word, const char *const *words)
{
    return g_strv_contains(words, word);
}

/* Whether so many letters added, dropped, changed or swapped make one word of the other. */
static bool is_within_slips(const char *typed, const char *name, int slips)
{
    for (; *typed && g_ascii_tolower(*typed) == *name; typed++)
        name++;
    if (!*typed || !*name)
        return strlen(typed) + strlen(name) <= (size_t)slips;
    return slips > 0 &&
           (is_within_slips(typed + 1, name, slips - 1) || is_within_slips(typed, name + 1, slips - 1) ||
            is_within_slips(typed + 1, name + 1, slips - 1) ||
            (typed[0] == name[1] && typed[1] == name[0] && is_within_slips(typed + 2, name + 2, slips - 1)));
}

static const char *guess_command(const char *typed)
{
    int most_slips = MIN(2, (int)strlen(typed) / 3);
    for (int slips = 0; slips <= most_slips; slips++)
        for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
            if (is_within_slips(typed, commands[i].name, slips) ||
                (most_slips > 0 && g_str_has_prefix(commands[i].name, typed)))
                return commands[i].name;
    return NULL;
}

static int refuse_command(const char *word)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *program = g_find_program_in_path(word);
    const char *guess = program ? NULL : guess_command(word);
    if (guess)
        fail(&error, SONDE_ERROR_USAGE, "'%s' is no command of sonde's; did you mean: sonde %s", word, guess);
    else
        fail(&error, SONDE_ERROR_USAGE, "'%s' is no command of sonde's; see sonde --help, or to %s %s", word,
             g_str_has_suffix(word, ".sonde") ? "read it: sonde report" : "profile it: sonde --", word);
    return command_fail(error, EXIT_SONDE_FAILED);
}

static int run_command(int argc, char **argv)
{
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        if (g_str_equal(argv[0], commands[i].name))
            return commands[i].run(argc, argv);
    return refuse_command(argv[0]);
}

static bool asks_for_help(const char *word)
{
    return is_one_of(word, (const char *[]){"--help", "-h", "help", NULL});
}

int main(int argc, char **argv)
{
    hidden_variables_reveal();
    setlocale(LC_CTYPE, "");
    g_set_print_handler(print_help);
    if (argc < 2) {
        print_usage(stderr);
        return EXIT_SONDE_FAILED;
    }
    if (asks_for_help(argv[1])) {
        if (argc > 2 && argv[2][0] != '-' && !asks_for_help(argv[2]))
            return run_command(2, (char *[]){argv[2], "--help", NULL});
        print_usage(stdout);
        return 0;
    }
    if (is_one_of(argv[1], (const char *[]){"--version", "-V", "version", NULL})) {
        puts("sonde " SONDE_VERSION);
        return 0;
    }
    if (g_str_equal(argv[1], HOST_COMMAND))
        return command_host_agent(argc - 1, argv + 1);
    return argv[1][0] == '-' ? command_diagnose(argc, argv) : run_command(argc - 1, argv + 1);
}
