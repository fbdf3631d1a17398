/* A process's files are found where /proc spells their paths oddly, or shows nothing for its first thread. */
#include "base/scoped.h"
#include "target/process.h"

#undef fail /* cmocka has one of its own */
#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

/* Maps a copy of this program, and returns its path. */
static char *map_copy(const char *name_pattern)
{
    char *path;
    g_autofree char *bytes = NULL;
    gsize size;
    scoped_fd fd = g_file_open_tmp(name_pattern, &path, NULL);
    assert_true(g_file_get_contents("/proc/self/exe", &bytes, &size, NULL));
    assert_int_equal(write(fd, bytes, size), size);
    if (mmap(NULL, size, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0) == MAP_FAILED) {
        unlink(path);
        skip();
    }
    return path;
}

static void a_library_with_a_newline_in_its_path_is_read_from_its_file(G_GNUC_UNUSED void **state)
{
    g_autofree char *path = map_copy("two\nlines-XXXXXX");
    ModuleCache *modules = module_cache_new();
    Process *process = process_open(getpid(), modules);
    process_refresh_map(process);
    unlink(path);
    assert_int_equal(g_hash_table_size(module_cache_failures(modules)), 0);
    process_unref(process);
    module_cache_free(modules);
}

static void *wait_for_ever(G_GNUC_UNUSED void *data)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    pause();
    return NULL;
}

static pid_t start_without_first_thread(void)
{
    pid_t pid = fork();
    assert_true(pid >= 0);
    if (pid == 0) {
        pthread_create(&(pthread_t){0}, NULL, wait_for_ever, NULL);
        pthread_exit(NULL);
    }
    for (TaskStat stat; procfs_stat(pid, pid, &stat) && !task_has_ended(&stat);)
        g_usleep(100);
    return pid;
}

static void a_process_whose_first_thread_has_left_still_has_arguments_and_memory(G_GNUC_UNUSED void **state)
{
    g_autofree char *path = map_copy("deleted-XXXXXX");
    unlink(path);
    pid_t pid = start_without_first_thread();
    ModuleCache *modules = module_cache_new();
    Process *process = process_open(pid, modules);
    process_refresh_map(process);
    g_auto(GStrv) arguments = procfs_read_list(pid, "cmdline");
    kill(pid, SIGKILL);
    waitpid(pid, NULL, 0);
    assert_true(arguments && g_strcmp0(arguments[0], program_invocation_name) == 0);
    assert_non_null(strstr(g_hash_table_lookup(module_cache_failures(modules), path), "its image in memory"));
    process_unref(process);
    module_cache_free(modules);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_library_with_a_newline_in_its_path_is_read_from_its_file),
        cmocka_unit_test(a_process_whose_first_thread_has_left_still_has_arguments_and_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
