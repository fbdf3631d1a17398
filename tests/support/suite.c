#include "support/suite.h"

#include "support/run.h"

#include <fcntl.h>
#include <ftw.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    EXIT_SKIPPED = 77,
    SHOWN_COMMANDS = 12,
};

static const char *sonde_options = "";
static bool was_skipped;
static bool keeps_runs;

static bool perf_opens(bool with_kernel)
{
    struct perf_event_attr clock = {
        .size = sizeof clock,
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_TASK_CLOCK,
        .disabled = true,
        .exclude_kernel = !with_kernel,
        .exclude_hv = true,
    };
    int fd = (int)syscall(SYS_perf_event_open, &clock, 0, -1, -1, 0);
    return fd >= 0 && close(fd) == 0;
}

bool perf_is_allowed(void)
{
    return perf_opens(false);
}

void need_kernel_time(void)
{
    if (strstr(sonde_options, "perf") && !perf_opens(true))
        test_skip("time in the kernel: perf hides it from this user");
}

void test_fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    fail();
    abort();
}

void test_skip(const char *reason)
{
    fprintf(stderr, "%s\n", reason);
    was_skipped = true;
    skip();
    abort();
}

static int pass_options(void **state)
{
    *state = (void *)sonde_options;
    return 0;
}

static int remove_entry(const char *path, G_GNUC_UNUSED const struct stat *status, G_GNUC_UNUSED int type,
                        G_GNUC_UNUSED struct FTW *walk)
{
    return remove(path);
}

/* Returns an exit status. */
static int run_here(struct CMUnitTest test)
{
    was_skipped = false;
    test.teardown_func = run_kill_unfinished;
    if (_cmocka_run_group_tests(test.name, &test, 1, pass_options, NULL) != 0)
        return EXIT_FAILURE;
    return was_skipped ? EXIT_SKIPPED : EXIT_SUCCESS;
}

static char *take_text(int fd)
{
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
    char *text = NULL;
    g_file_get_contents(path, &text, NULL, NULL);
    close(fd);
    return text ?: g_strdup("");
}

static void print_last_commands(const char *output)
{
    g_auto(GStrv) parts = g_strsplit(output, "\n$ ", -1);
    for (int count = (int)g_strv_length(parts), i = MAX(1, count - SHOWN_COMMANDS); i < count; i++)
        printf("$ %.*s\n", (int)strcspn(parts[i], "\n"), parts[i]);
}

/* Without the totals with which cmocka ends. */
static void print_cause(const char *errors)
{
    const char *totals = g_strrstr(errors, "[  PASSED  ]") ?: strchr(errors, '\0');
    printf("%.*s", (int)(totals - errors), errors);
}

/* Shared with the child that runs the tests. */
typedef struct {
    const struct CMUnitTest *next, *end;
    const char *glob;
    unsigned passed, skipped, failed;
} Progress;

static bool find_next(Progress *progress)
{
    while (progress->next < progress->end && !g_pattern_match_simple(progress->glob, progress->next->name))
        progress->next++;
    return progress->next < progress->end;
}

static void note_outcome(Progress *progress, int status)
{
    progress->passed += status == EXIT_SUCCESS;
    progress->skipped += status == EXIT_SKIPPED;
    progress->failed += status != EXIT_SUCCESS && status != EXIT_SKIPPED;
    progress->next++;
}

static void redirect_anew(int stream_fd, int fd)
{
    if (ftruncate(fd, 0) != 0 || lseek(fd, 0, SEEK_SET) != 0 || dup2(fd, stream_fd) < 0)
        abort();
}

/* Ends with the status of the first test that doesn't pass, which is then still the next. */
static int run_while_passing(Progress *progress, int output_fd, int errors_fd)
{
    int dots_fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    do {
        redirect_anew(STDOUT_FILENO, output_fd);
        redirect_anew(STDERR_FILENO, errors_fd);
        int status = run_here(*progress->next);
        if (status != EXIT_SUCCESS)
            return status;
        note_outcome(progress, status);
        dprintf(dots_fd, ".");
    } while (keeps_runs && find_next(progress));
    return EXIT_SUCCESS;
}

/* In a child, so that what it has printed outlives an abort. */
static void run_quietly(Progress *progress)
{
    int output_fd = memfd_create("output", MFD_CLOEXEC);
    int errors_fd = memfd_create("errors", MFD_CLOEXEC);
    const struct CMUnitTest *first = progress->next;
    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        exit(run_while_passing(progress, output_fd, errors_fd));
    }
    int status = W_EXITCODE(EXIT_FAILURE, 0);
    if (child < 0 || waitpid(child, &status, 0) != child)
        perror(first->name);
    g_autofree char *output = take_text(output_fd);
    g_autofree char *errors = take_text(errors_fd);
    if (status == 0 && progress->next > first)
        return;
    const char *name = MIN(progress->next, progress->end - 1)->name;
    if (status == W_EXITCODE(EXIT_SKIPPED, 0)) {
        printf("\n[  SKIPPED ] %s: ", name);
    } else {
        printf("\n[  FAILED  ] %s %s\n", name, WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "");
        print_last_commands(output);
    }
    print_cause(errors);
    fflush(stdout);
    note_outcome(progress, status == W_EXITCODE(EXIT_SKIPPED, 0) ? EXIT_SKIPPED : EXIT_FAILURE);
}

static bool run_matching(const struct CMUnitTest *tests, size_t count, const char *glob)
{
    Progress *progress = mmap(NULL, sizeof *progress, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    *progress = (Progress){tests, tests + count, .glob = glob};
    while (find_next(progress)) {
        if (g_getenv("SONDE_TEST_VERBOSE"))
            note_outcome(progress, run_here(*progress->next));
        else
            run_quietly(progress);
    }
    printf("\n%u passed, %u skipped, %u failed\n", progress->passed, progress->skipped, progress->failed);
    return progress->failed == 0 && progress->passed + progress->skipped > 0;
}

int suite_run_keeping_runs(const struct CMUnitTest *tests, size_t count, int argc, char **argv)
{
    keeps_runs = true;
    return suite_run(tests, count, argc, argv);
}

int suite_run(const struct CMUnitTest *tests, size_t count, int argc, char **argv)
{
    setvbuf(stdout, NULL, _IOLBF, 0);
    if (argc > 1)
        sonde_options = argv[1];
    if (strstr(sonde_options, "perf") && !perf_is_allowed()) {
        puts("[  SKIPPED ] the perf sampler: this machine denies perf_event_open");
        return EXIT_SKIPPED;
    }

    g_autofree char *path = g_strjoin(":", SONDE_DIR, PROGRAMS_DIR, g_getenv("PATH"), NULL);
    g_setenv("PATH", path, true);
    g_autofree char *scratch = g_dir_make_tmp("sonde-test-XXXXXX", NULL);
    /* Some commands run as another user. */
    if (!scratch || chmod(scratch, 0777) != 0 || chdir(scratch) != 0) {
        perror("scratch folder");
        return EXIT_FAILURE;
    }

    if (!run_matching(tests, count, argc > 2 ? argv[2] : "*")) {
        printf("The profiles are kept in %s\n", scratch);
        return EXIT_FAILURE;
    }
    return nftw(scratch, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}
