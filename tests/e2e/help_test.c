/* What sonde says of itself: --help, the man page as groff sets it, and completion as bash and zsh do it. */
#include "support/run.h"

#include <unistd.h>

#define INSERT_ALL "\033*"
#define KEEP_LINE "\024"

typedef struct {
    const char *command;
    const char *set_up; /* binds those two keys */
} Shell;

static const Shell shells[] = {
    {"bash --norc",
     ". /usr/share/bash-completion/bash_completion; . " PACKAGING_DIR "/sonde.bash; complete -W ripe fruit; "
     "bind -x '\"\\C-t\": echo \"$READLINE_LINE\" >>../lines; READLINE_LINE='\n"},
    {"zsh -f", "fpath=(" PACKAGING_DIR " $fpath); autoload compinit; compinit -uD; compdef 'compadd ripe' fruit; "
               "zle -C all complete-word _generic; zstyle ':completion:all:*' completer _all_matches _complete; "
               "zstyle ':completion:all:*' insert true; keep() { print -r -- $BUFFER >>../lines; BUFFER= }; "
               "zle -N keep; bindkey -e '\\e*' all '^T' keep\n"},
};

static int compare_words(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

/* The first group of each match, sorted and with spaces between. */
static char *find_all(const char *text, const char *pattern)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(regex, text, 0, &match); g_match_info_matches(match); g_match_info_next(match, NULL))
        g_ptr_array_add(found, g_match_info_fetch(match, 1));
    g_ptr_array_sort(found, compare_words);
    g_ptr_array_add(found, NULL);
    return g_strjoinv(" ", (char **)found->pdata);
}

static char **list_commands(void)
{
    g_autoptr(Run) run = run_native("sonde --help");
    g_autofree char *names = find_all(run->output, "^  ([a-z]+) +[A-Z][a-z]");
    char **commands = g_strsplit(names, " ", -1);
    assert_true(g_strv_length(commands) >= 16);
    return commands;
}

static char *read_help(const char *command)
{
    g_autoptr(Run) run = run_command("env LC_ALL=C sonde %s --help", command);
    assert_status(run, 0);
    return g_steal_pointer(&run->output);
}

static void every_help_has_an_example_of_its_command(G_GNUC_UNUSED void **state)
{
    g_autofree char *overview = read_help("");
    assert_non_null(strstr(overview, "Examples:\n  sonde "));
    g_auto(GStrv) commands = list_commands();
    for (char **command = commands; *command; command++) {
        g_autofree char *help = read_help(*command);
        g_autofree char *example = g_strdup_printf("\nExamples?:\n(  .*\n)*  sonde %s\\b", *command);
        if (!g_regex_match_simple(example, help, 0, 0) || !strstr(help, "[OPTION...]"))
            test_fail("this lacks an example or a readable usage:\n%s", help);
        g_autoptr(Run) asked = run_command("sonde help %s", *command);
        assert_status(asked, 0);
        assert_string_equal(asked->output, help);
    }
}

static void the_version_is_one_line(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run = run_native("sonde --version");
    assert_string_equal(run->output, "sonde " SONDE_VERSION "\n");
}

static void a_near_miss_names_the_command_and_runs_nothing(G_GNUC_UNUSED void **state)
{
    static const char *const cases[][2] = {
        {"reprot x", "mean: sonde report$"},      {"diagnoze -- echo", "mean: sonde diagnose$"},
        {"diag", "mean: sonde diagnose$"},        {"Count", "mean: sonde count$"},
        {"symbolise", "mean: sonde symbolize$"},  {"help exprt", "mean: sonde export$"},
        {"./server", "it: sonde -- \\./server$"}, {"mount", "it: sonde -- mount$"},
        {"x.sonde", "sonde report x\\.sonde$"},   {"''", "see sonde --help"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Run) run = run_command("sonde %s", cases[i][0]);
        assert_status(run, 125);
        assert_says_one_line(run, cases[i][1]);
    }
}

static char *squeeze(const char *text)
{
    g_autoptr(GRegex) layout = g_regex_new("[\\s`]", 0, 0, NULL);
    return g_regex_replace_literal(layout, text, -1, 0, "", 0, NULL);
}

static void the_man_page_holds_every_line_of_every_help_and_sets_without_a_warning(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) set = run_native("groff -man -ww -Tutf8 -P-cbu -rLL=150n " SONDE_DIR "/sonde.1");
    assert_string_equal(set->errors, "");
    g_autofree char *page = squeeze(set->output);
    g_auto(GStrv) commands = list_commands();
    for (char **command = commands; *command; command++) {
        g_autofree char *help = read_help(*command);
        g_auto(GStrv) lines = g_strsplit(help, "\n", -1);
        for (char **line = lines; *line; line++) {
            g_autofree char *wanted = squeeze(*line);
            if (!strstr(page, wanted) && !g_regex_match_simple("^Usage:|Options:$|^  -h,", *line, 0, 0))
                test_fail("the man page lacks this line of %s's help: %s", *command, *line);
        }
    }
}

/* Types each line at a terminal, and returns the lines as they stand with all their completions inserted. */
static char **complete(const Shell *shell, const GPtrArray *cases)
{
    g_autoptr(GString) keys = g_string_new(shell->set_up);
    for (guint i = 0; i < cases->len; i += 2)
        g_string_append_printf(keys, "%s" INSERT_ALL KEEP_LINE, (char *)cases->pdata[i]);
    g_string_append(keys, "exit\n");
    assert_true(g_file_set_contents("keys", keys->str, -1, NULL));
    g_autoptr(Run) run =
        run_command("env TERM=vt100 HISTFILE= INPUTRC=/dev/null sh -c 'rm -f lines; mkdir -p files; cd files; "
                    ">a.sonde >a.txt; script -qec \"%s\" /dev/null <../keys >&2; cat ../lines'",
                    shell->command);
    assert_status(run, 0);
    char **lines = g_strsplit(run->output, "\n", -1);
    assert_int_equal(g_strv_length(lines), cases->len / 2 + 1);
    return lines;
}

/* `cases` holds pairs: what is typed, and a glob for the sorted words that it should bring. */
static void add_case(GPtrArray *cases, const char *line, const char *words)
{
    g_ptr_array_add(cases, g_strdup(line));
    g_ptr_array_add(cases, find_all(words, "(\\S+)"));
}

/* The truth is the list with which sonde refuses a wrong value. */
static void add_values(GPtrArray *cases, const char *option, const char *operands)
{
    g_autoptr(Run) run = run_command("sonde %s wrong %s", option, operands);
    assert_says(run, "wrong.*(of:|choose) [a-z-]+, ");
    g_autofree char *values = find_all(run->errors, "(?:of:|choose|,| or) ([a-z-]+)");
    g_autofree char *line = g_strdup_printf("sonde %s ", option);
    add_case(cases, line, values);
}

static void add_options(GPtrArray *cases, const char *command)
{
    g_autofree char *help = read_help(command);
    g_autofree char *options = find_all(help, "(?:^  (?:-., )?|OLD\\.\\.\\. \\[)(--[a-z-]+)");
    g_autofree char *line = g_strdup_printf("sonde %s --", command);
    add_case(cases, line, options);
}

static void add_operands(GPtrArray *cases)
{
    static const char *const fixed[][2] = {
        {"sonde di", "diagnose diff"},
        {"sonde help sy", "symbolize"},
        {"sonde --vers", "--version"},
        {"sonde --sampler pt", "ptrace"},
        {"sonde record --sampler=pt", "--sampler=ptrace"},
        {"sonde report a", "a.sonde"},
        {"sonde diff a.sonde --json a", "a.sonde"},
        {"sonde diagnose --hints a", "a.sonde"},
        {"sonde html a.sonde -o a", "a.sonde a.txt"},
        {"sonde record --budget a", "a"},
        {"sonde count -- setpri", "setpriv"},
        {"sonde -- fruit ", "ripe"},
        {"sonde probe -f libc:malloc --budget=1% --time -- fruit -p ", "ripe"},
        {"sonde record -o a.sonde fruit ", "ripe"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(fixed); i++)
        add_case(cases, fixed[i][0], fixed[i][1]);
    g_autofree char *line = g_strdup_printf("sonde record -p %.0d", getpid() / 10);
    g_autofree char *among_others = g_strdup_printf("*%d*", getpid());
    add_case(cases, line, among_others);
}

static void assert_completes(const Shell *shell, const GPtrArray *cases)
{
    g_auto(GStrv) lines = complete(shell, cases);
    for (guint i = 0; i < cases->len; i += 2) {
        const char *typed = cases->pdata[i];
        const char *expected = cases->pdata[i + 1];
        g_autofree char *offered = find_all(lines[i / 2] + (strrchr(typed, ' ') - typed), "(?!-- )(?<= )(\\S*[^\\s=])");
        if (!g_pattern_match_simple(expected, offered))
            test_fail("%s completes '%s' with: %s\nand not with: %s", shell->command, typed, offered, expected);
    }
}

static void bash_and_zsh_complete_what_sonde_takes(G_GNUC_UNUSED void **state)
{
    g_autoptr(GPtrArray) cases = g_ptr_array_new_with_free_func(g_free);
    g_auto(GStrv) commands = list_commands();
    for (char **command = commands; *command; command++)
        add_options(cases, *command);
    add_values(cases, "diagnose --strategy", "-- true");
    add_values(cases, "record --sampler", "-- true");
    add_values(cases, "watch --policy", "-- true");
    add_values(cases, "report --view", OLD_PROFILE);
    add_values(cases, "export --format", OLD_PROFILE);
    add_values(cases, "export --format dot --state", OLD_PROFILE);
    add_values(cases, "export --format dot --graph", OLD_PROFILE);
    add_operands(cases);
    for (size_t i = 0; i < G_N_ELEMENTS(shells); i++)
        assert_completes(&shells[i], cases);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_help_has_an_example_of_its_command),
        cmocka_unit_test(the_version_is_one_line),
        cmocka_unit_test(a_near_miss_names_the_command_and_runs_nothing),
        cmocka_unit_test(the_man_page_holds_every_line_of_every_help_and_sets_without_a_warning),
        cmocka_unit_test(bash_and_zsh_complete_what_sonde_takes),
    };
    return suite_run(tests, G_N_ELEMENTS(tests), argc, argv);
}
