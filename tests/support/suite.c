#include "support/suite.h"

#include "support/run.h"

#include <ftw.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    EXIT_SKIPPED = 77
};

static const char *sonde_options = "";

bool perf_is_allowed(void)
{
    struct perf_event_attr clock = {
        .size = sizeof clock,
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_TASK_CLOCK,
        .disabled = true,
        .exclude_kernel = true,
        .exclude_hv = true,
    };
    int fd = (int)syscall(SYS_perf_event_open, &clock, 0, -1, -1, 0);
    return fd >= 0 && close(fd) == 0;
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
    printf("[  SKIPPED ] %s\n", reason);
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

int suite_run(const struct CMUnitTest *tests, size_t count, int argc, char **argv)
{
    setvbuf(stdout, NULL, _IOLBF, 0);
    if (argc > 1)
        sonde_options = argv[1];
    if (argc > 2)
        cmocka_set_test_filter(argv[2]);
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

    g_autofree struct CMUnitTest *tidy_tests = g_memdup2(tests, count * sizeof *tests);
    for (size_t i = 0; i < count; i++)
        tidy_tests[i].teardown_func = run_kill_unfinished;
    if (_cmocka_run_group_tests(argv[0], tidy_tests, count, pass_options, NULL) != 0) {
        printf("The profiles are kept in %s\n", scratch);
        return EXIT_FAILURE;
    }
    return nftw(scratch, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}
