#include "support/run.h"

#undef fail /* cmocka's macro would rename sonde's function */
#include "profile/reader.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

/* Only there to end a hang: commands take about a second. */
enum {
    TIMEOUT_S = 120,
    POLL_US = 2000
};

/* The process groups of the commands that have not been finished, which a failed test leaves running. */
static GHashTable *unfinished;

/* Declares `name` as the text that the enclosing function's format and arguments make. */
#define FORMATTED(name, format)                                                                                        \
    va_list arguments;                                                                                                 \
    va_start(arguments, format);                                                                                       \
    g_autofree char *name = g_strdup_vprintf(format, arguments); /* NOLINT(bugprone-macro-parentheses) */              \
    va_end(arguments)

static void kill_group(void *pid, G_GNUC_UNUSED void *value, G_GNUC_UNUSED void *data)
{
    kill(-GPOINTER_TO_INT(pid), SIGKILL);
    waitpid(GPOINTER_TO_INT(pid), NULL, 0);
}

int run_kill_unfinished(G_GNUC_UNUSED void **state)
{
    if (unfinished)
        g_hash_table_foreach(unfinished, kill_group, NULL);
    g_clear_pointer(&unfinished, g_hash_table_unref);
    return 0;
}

void run_free(Run *run)
{
    if (unfinished && g_hash_table_remove(unfinished, GINT_TO_POINTER(run->pid)))
        kill_group(GINT_TO_POINTER(run->pid), NULL, NULL);
    g_free(run->output_path);
    g_free(run->errors_path);
    if (run->reader)
        profile_close(run->reader);
    else
        sqlite3_close(run->profile);
    g_free(run->profile_path);
    g_free(run->output);
    g_free(run->errors);
    g_free(run);
}

void run_fail(const Run *run, const char *format, ...)
{
    FORMATTED(message, format);
    test_fail("%s\n-- status %d, profile %s\n-- standard output:\n%.3000s-- standard error:\n%.3000s", message,
              run->status, run->profile_path ?: "absent", run->output ?: "", run->errors ?: "");
}

static char *file_text(const char *path)
{
    char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, NULL))
        test_fail("cannot read %s", path);
    return text;
}

static void prepare_child(G_GNUC_UNUSED void *unused)
{
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    signal(SIGINT, SIG_DFL); /* a shell's background jobs start with it ignored */
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
}

Run *run_start(const char *format, ...)
{
    FORMATTED(line, format);
    printf("$ %s\n", line);
    static unsigned count;
    Run *run = g_new0(Run, 1);
    run->has_profile = strstr(line, PROFILE) != NULL;
    run->output_path = g_strdup_printf("%d-%u.stdout", getpid(), ++count);
    run->errors_path = g_strdup_printf("%d-%u.stderr", getpid(), count);
    int output = open(run->output_path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    int errors = open(run->errors_path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (run->has_profile)
        unlink(PROFILE);
    g_auto(GStrv) argv = NULL;
    g_autoptr(GError) error = NULL;
    if (!g_shell_parse_argv(line, NULL, &argv, &error) ||
        !g_spawn_async_with_fds(NULL, argv, NULL, G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD, prepare_child, NULL,
                                &run->pid, -1, output, errors, &error))
        test_fail("%s", error->message);
    close(output);
    close(errors);
    unfinished = unfinished ?: g_hash_table_new(NULL, NULL);
    g_hash_table_add(unfinished, GINT_TO_POINTER(run->pid));
    return run;
}

static gint64 deadline_from_now_us(void)
{
    return g_get_monotonic_time() + TIMEOUT_S * G_TIME_SPAN_SECOND;
}

static void pause_or_give_up(const Run *run, gint64 deadline_us)
{
    g_usleep(POLL_US);
    if (g_get_monotonic_time() < deadline_us)
        return;
    test_fail("still waiting after %d s\n%s%s", TIMEOUT_S, file_text(run->output_path), file_text(run->errors_path));
}

void run_await_output(const Run *run, const char *text)
{
    for (gint64 deadline_us = deadline_from_now_us();; pause_or_give_up(run, deadline_us)) {
        g_autofree char *output = file_text(run->output_path);
        if (strstr(output, text))
            return;
    }
}

void run_await(const Run *run, bool (*holds)(const void *data), const void *data)
{
    for (gint64 deadline_us = deadline_from_now_us(); !holds(data);)
        pause_or_give_up(run, deadline_us);
}

static void adopt_profile(Run *run)
{
    run->profile_path = g_strdup_printf("%d.sonde", run->pid);
    assert_int_equal(rename(PROFILE, run->profile_path), 0);
    assert_int_equal(sqlite3_open_v2(run->profile_path, &run->profile, SQLITE_OPEN_READONLY, NULL), SQLITE_OK);
}

void run_unpack_profile(Run *run)
{
    if (!run->profile)
        run_fail(run, "there is no profile");
    g_autoptr(GError) error = NULL;
    run->reader = profile_open(run->profile_path, &error);
    if (!run->reader)
        run_fail(run, "%s", error->message);
    sqlite3_close(run->profile);
    g_autoptr(Query) query = profile_query(run->reader, "SELECT 1");
    run->profile = sqlite3_db_handle(query);
}

void run_finish(Run *run)
{
    int status = 0;
    for (gint64 deadline_us = deadline_from_now_us(); waitpid(run->pid, &status, WNOHANG) != run->pid;)
        pause_or_give_up(run, deadline_us);
    g_hash_table_remove(unfinished, GINT_TO_POINTER(run->pid));
    run->killed = WIFSIGNALED(status);
    run->status = run->killed ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
    run->output = file_text(run->output_path);
    run->errors = file_text(run->errors_path);
    if (run->has_profile && g_file_test(PROFILE, G_FILE_TEST_EXISTS))
        adopt_profile(run);
}

Run *run_command(const char *format, ...)
{
    FORMATTED(line, format);
    Run *run = run_start("%s", line);
    run_finish(run);
    return run;
}

Run *run_native(const char *command)
{
    Run *run = run_command("%s", command);
    assert_status(run, 0);
    return run;
}

Run *run_sonde(const char *format, ...)
{
    FORMATTED(line, format);
    int command_length = (int)strcspn(line, " ");
    Run *run = run_command("sonde %.*s -o " PROFILE "%s", command_length, line, line + command_length);
    assert_status(run, 0);
    return run;
}

double run_truth(const Run *run, const char *kind, const char *name)
{
    g_autofree char *prefix = g_strdup_printf("%s %s ", kind, name);
    const char *line = strstr(run->output, prefix);
    if (!line)
        run_fail(run, "the program printed no \"%s\"", prefix);
    return g_ascii_strtod(line + strlen(prefix), NULL);
}

GStrv run_truth_names(const Run *run, const char *kind)
{
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    g_auto(GStrv) lines = g_strsplit(run->output, "\n", -1);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) words = g_strsplit(*line, " ", -1);
        if (g_strv_length(words) == 3 && g_str_equal(words[0], kind))
            g_strv_builder_add(names, words[1]);
    }
    return g_strv_builder_end(names);
}

void assert_status(const Run *run, int status)
{
    if (run->killed)
        run_fail(run, "killed by a signal; expected exit status %d", status);
    if (run->status != status)
        run_fail(run, "expected exit status %d", status);
}

void assert_same_lines(const Run *run, const char *lines, const char *expected)
{
    size_t line_start = 0;
    for (size_t i = 0; lines[i] == expected[i]; i++) {
        if (!lines[i])
            return;
        if (lines[i] == '\n')
            line_start = i + 1;
    }
    run_fail(run, "-- from the first line that differs:\n%.600s\n-- expected:\n%.600s", lines + line_start,
             expected + line_start);
}

void assert_same_behaviour(const Run *run, const Run *native)
{
    assert_status(run, native->status);
    assert_same_lines(run, run->output, native->output);
}

void assert_says(const Run *run, const char *regex)
{
    if (!g_regex_match_simple(regex, run->errors, 0, 0))
        run_fail(run, "standard error does not match /%s/", regex);
}

void assert_says_one_line(const Run *run, const char *regex)
{
    assert_says(run, regex);
    assert_says(run, "\\Asonde: .+\n\\z");
    if (*run->output)
        run_fail(run, "expected nothing on standard output");
}
