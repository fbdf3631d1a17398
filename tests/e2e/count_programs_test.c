/* Real programs and runtimes give the same output and status under the translator as alone. */
#include "support/loopback.h"
#include "support/translated.h"

#include <sys/wait.h>

static void write_file(const char *path, const char *text)
{
    assert_true(g_file_set_contents(path, text, -1, NULL));
}

static void assert_ran(const Run *run, const char *module_glob)
{
    assert_some_row(run, "functions WHERE module GLOB %Q AND calls > 0", module_glob);
}

static void sqlite_builds_an_index_and_joins(G_GNUC_UNUSED void **state)
{
    write_file("join.sql",
               "CREATE TABLE t AS SELECT value AS id, value * 7919 % 1009 AS other FROM generate_series(1, 20000);"
               "CREATE INDEX by_other ON t (other);"
               "SELECT count(*), sum(a.id * b.other), avg(b.id) FROM t a JOIN t b ON b.other = a.id;\n");
    g_autoptr(Run) run = count_and_compare("sqlite3 :memory: '.read join.sql'", 0);
    assert_ran(run, "libsqlite3*");
}

static void xz_compresses_alike_on_one_thread_and_on_two(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run = count_and_compare("bash -eo pipefail -c 'seq 40000 > numbers; xz -T1 < numbers | cksum;"
                                           " xz -T2 --block-size=32KiB < numbers | cksum'",
                                           0);
    assert_some_row(
        run, "contexts c JOIN functions f ON f.id = c.function_id WHERE module GLOB 'liblzma*' AND thread != process");
}

static void lua_runs_coroutines_and_catches_errors(G_GNUC_UNUSED void **state)
{
    write_file("work.lua", "local function fib(n) return n < 2 and n or fib(n - 1) + fib(n - 2) end\n"
                           "local next = coroutine.wrap(function() for n = 1, 24 do coroutine.yield(fib(n)) end end)\n"
                           "for _ = 1, 24 do print(pcall(error, next())) end\n"
                           "os.exit(3)\n");
    run_free(count_and_compare("lua5.4 work.lua", 3));
}

static void gcc_and_the_tools_that_it_drives_build_the_same_program(G_GNUC_UNUSED void **state)
{
    write_file("small.c",
               "int main(int count, char **words) { return __builtin_printf(\"%d\\n\", count * 42) < 0; }\n");
    g_autoptr(Run) run = count_and_compare("sh -ec 'gcc -O1 -o small small.c; cksum small; ./small; rm small'", 0);
    assert_ran(run, "cc1");
    assert_ran(run, "*as");
    assert_ran(run, "*ld.bfd");
    assert_ran(run, "small");
}

static void bash_runs_pipelines_jobs_and_traps(G_GNUC_UNUSED void **state)
{
    write_file("jobs.sh", "trap 'echo trapped' USR1; kill -USR1 $$\n"
                          "seq 2000 | sort -r | sed s/1/one/ | tail -n 3\n"
                          "yes | head -n 1; echo \"${PIPESTATUS[@]}\"\n"
                          "(exit 4) & wait $!; exit $?\n");
    run_free(count_and_compare("bash jobs.sh", 4));
}

static void git_makes_the_same_commit(G_GNUC_UNUSED void **state)
{
    write_file("commit.sh",
               "unset GIT_DIR GIT_INDEX_FILE GIT_WORK_TREE\n"
               "export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1\n"
               "export GIT_AUTHOR_DATE='1000000000 +0000' GIT_COMMITTER_DATE='1000000000 +0000'\n"
               "git init -q -b main \"repository-$$\"; cd \"repository-$$\"\n"
               "echo text > file; git add file\n"
               "git -c user.name=Test -c user.email=test@example.org -c maintenance.auto=false commit -qm First\n"
               "git log -p\n");
    g_autoptr(Run) run = count_and_compare("sh -e commit.sh", 0);
    assert_ran(run, "git");
}

static void perl_matches_dies_and_forks(G_GNUC_UNUSED void **state)
{
    write_file(
        "work.pl",
        "my %seen; $seen{$1}++ for grep { /(\\d)\\1/ } 1 .. 5000;\n"
        "print eval { die \"caught\\n\" } // $@, join(',', map { $_ * $_ } sort { $b <=> $a } 1 .. 50), \"\\n\";\n"
        "if (my $child = fork) { waitpid $child, 0; print $? >> 8, ' ', scalar(%seen), \"\\n\" } else { exit 6 }\n");
    assert_runs_as_alone("perl work.pl");
}

/* Debian's own Python, whose tests the package installs. They report on standard error. */
static void python_passes_some_of_its_own_tests(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run = count_and_compare("/usr/bin/python3 -I -B -m unittest -q test.test_generators test.test_mmap"
                                           " test.test_binascii",
                                           0);
    assert_says(run, "Ran [1-9]\\d+ tests.*\\s+OK");
}

static void node_runs_the_code_that_it_compiles(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run = count_and_compare("node " PROGRAM_SOURCES_DIR "/optimised.js", 0);
    assert_some_row(run, "functions WHERE function = '[jit]' AND self_instructions > 1000000");
}

static void go_preempts_collects_moves_stacks_and_starts_a_child(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run = count_and_compare("workers-go", 0);
    assert_some_row(run, "functions WHERE function GLOB 'runtime.asyncPreempt*' AND self_instructions > 0");
    assert_some_row(run, "functions WHERE function = 'runtime.copystack' AND calls > 0");
    assert_ran(run, "echo");
}

static void rust_threads_unwind_from_panics(G_GNUC_UNUSED void **state)
{
    assert_runs_as_alone("workers-rust");
}

typedef struct {
    const Run *run;
    int port;
} Server;

static bool is_ready(const void *data)
{
    const Server *server = data;
    siginfo_t end = {0};
    waitid(P_PID, server->run->pid, &end, WEXITED | WNOHANG | WNOWAIT);
    if (end.si_pid)
        test_fail("the server ended before it listened; see %s", server->run->errors_path);
    return is_listening(&server->port);
}

/* Returns the counter that the load has raised. */
static char *load_and_stop_redis(const Run *server, int port)
{
    run_await(server, is_ready, &(Server){server, port});
    g_autoptr(Run) load = run_command("redis-benchmark -h 127.0.0.1 -p %d -t set,get,incr,lpush -n 2000 -c 4 -q", port);
    assert_status(load, 0);
    g_autoptr(Run) counter = run_command("redis-cli -h 127.0.0.1 -p %d get counter:__rand_int__", port);
    run_free(run_command("redis-cli -h 127.0.0.1 -p %d shutdown nosave", port));
    return g_steal_pointer(&counter->output);
}

#define REDIS "redis-server --bind 127.0.0.1 --port %d --save ''"

static void redis_serves_its_benchmark_and_each_command_is_counted(G_GNUC_UNUSED void **state)
{
    int port = find_free_port();
    g_autoptr(Run) native = run_start(REDIS, port);
    g_autofree char *expected = load_and_stop_redis(native, port);
    run_finish(native);

    port = find_free_port();
    g_autoptr(Run) run = run_start(COUNT " -- " REDIS, port);
    g_autofree char *counter = load_and_stop_redis(run, port);
    count_finish(run, native->status);
    assert_same_lines(run, counter, expected);
    assert_exact_calls(run, "incrCommand", g_ascii_strtod(counter, NULL));
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sqlite_builds_an_index_and_joins),
        cmocka_unit_test(xz_compresses_alike_on_one_thread_and_on_two),
        cmocka_unit_test(lua_runs_coroutines_and_catches_errors),
        cmocka_unit_test(gcc_and_the_tools_that_it_drives_build_the_same_program),
        cmocka_unit_test(bash_runs_pipelines_jobs_and_traps),
        cmocka_unit_test(git_makes_the_same_commit),
        cmocka_unit_test(perl_matches_dies_and_forks),
        cmocka_unit_test(python_passes_some_of_its_own_tests),
        cmocka_unit_test(node_runs_the_code_that_it_compiles),
        cmocka_unit_test(go_preempts_collects_moves_stacks_and_starts_a_child),
        cmocka_unit_test(rust_threads_unwind_from_panics),
        cmocka_unit_test(redis_serves_its_benchmark_and_each_command_is_counted),
    };
    return suite_run(tests, G_N_ELEMENTS(tests), argc, argv);
}
