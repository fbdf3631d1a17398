/* Sonde works where people run things: without privilege, in containers, after upgrades, and on other languages. */
#include "support/service.h"

#include <unistd.h>

#define CONTAINER "unshare --user --map-root-user --mount --pid --fork --kill-child=TERM --mount-proc"
#define CONTAINERS_FILTER "deny perf_event_open,pidfd_getfd,kcmp 1"

static void need_namespaces(void)
{
    g_autoptr(Run) run = run_command(CONTAINER " true");
    if (run->status != 0)
        test_skip("containers: this machine allows no user namespaces");
}

static Run *run_as_user(const char *line)
{
    Run *run = run_command("%s %s", as_ordinary_user(), line);
    assert_status(run, 0);
    return run;
}

static void an_ordinary_user_gets_locks_probes_and_time_in_the_kernel(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) lock = run_as_user("sonde diagnose --budget none -o " PROFILE " -- waits lock 1200");
    assert_top_finding(lock, "lock", "match_order", "book_mutex");
    assert_some_row(lock, "findings WHERE holder = 'write_snapshot'");
    g_autoptr(Run) calls = run_as_user("sonde probe --budget none -f works -o " PROFILE " -- phased briefly");
    assert_some_row(calls, "functions WHERE calls > 0 AND exact");
    g_autoptr(Run) writes = run_as_user("sonde diagnose --budget none -o " PROFILE " -- waits small_writes 2000");
    assert_top_finding(writes, "small_io", "log_fields", "/*/fields.log");
}

/* The truth is the kernel's account of each thread. */
static void assert_shares_take_in_the_kernel(const Run *run)
{
    assert_query_between(run, -0.1, 0.1,
                         "SELECT (SELECT value FROM run WHERE key = 'share_cpu') -"
                         " 1.0 * sum(running_ns) / sum(running_ns + runnable_ns) FROM threads");
    assert_no_row(run, "findings WHERE kind = 'cpu' AND share > 0.3");
}

static void time_that_perf_may_not_see_is_still_cpu_time(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run =
        run_command("%s sonde diagnose --sampler perf --budget none -o " PROFILE " -- waits crowded_kernel 1000",
                    as_ordinary_user());
    if (run->status == 125 && strstr(run->errors, "perf events"))
        test_skip("perf without privilege: this machine denies it");
    assert_status(run, 0);
    assert_shares_take_in_the_kernel(run);
    g_autoptr(Run) searched_again = run_sonde("merge %s %s", run->profile_path, run->profile_path);
    assert_shares_take_in_the_kernel(searched_again);
}

static void another_users_process_is_refused_with_the_fix(G_GNUC_UNUSED void **state)
{
    need_root("another user's process: there is only one user");
    g_autoptr(Run) service = service_start("service steady");
    g_autoptr(Run) run = run_command("%s sonde record -o " PROFILE " -p %d", as_ordinary_user(), service->pid);
    assert_status(run, 125);
    assert_says_one_line(run, "belongs to user root.*sudo");
    service_stop(service);
}

static void root_without_the_capability_is_told_which(G_GNUC_UNUSED void **state)
{
    need_root("a missing capability: there is none to drop");
    g_autoptr(Run) service = service_start("service steady");
    g_autoptr(Run) run = run_command(
        "setpriv --bounding-set -sys_ptrace sonde probe -f serve --duration 1 -o " PROFILE " -p %d", service->pid);
    assert_status(run, 125);
    assert_says_one_line(run, "--cap-add SYS_PTRACE");
    service_stop(service);
}

/* The setting is faked, so that no test needs a kernel with Yama. */
static void doctor_gives_the_fix_for_yama(G_GNUC_UNUSED void **state)
{
    need_namespaces();
    g_autoptr(Run) run =
        run_command(CONTAINER " sh -c 'cd /proc/sys; mount -t tmpfs none kernel && mkdir kernel/yama &&"
                              " echo 1 >kernel/yama/ptrace_scope && setpriv --bounding-set -sys_ptrace sonde doctor'");
    if (!g_regex_match_simple("no +attaching .*sudo sysctl kernel.yama.ptrace_scope=0", run->output, 0, 0))
        run_fail(run, "expected the fix");
}

static void inside_a_container_sonde_attaches_probes_and_names_peers(G_GNUC_UNUSED void **state)
{
    need_namespaces();
    need_attaching();
    g_autoptr(Run) run =
        run_command(CONTAINERS_FILTER " " CONTAINER " sh -c 'waits requests 100000 & sleep 0.1; sonde diagnose"
                                      " --budget 30%% --within handle_request --slower-than 30ms -o " PROFILE
                                      " -p $! --duration 3s'");
    assert_status(run, 0);
    g_autofree char *peer = g_strdup_printf("127.0.0.1:%.0f", run_truth(run, "port", "peer"));
    assert_top_finding(run, "io", "ask_backend", peer);
}

/* The same path is another program outside. The copy of mount is not set-user-id, which would make counts inexact. */
#define DISGUISED(program)                                                                                             \
    "cp " PROGRAMS_DIR                                                                                                 \
    "/planted app/run && install $(command -v mount) . && ./mount -t tmpfs none app && cp " PROGRAMS_DIR "/" program   \
    " app/run"

static void from_outside_a_container_names_locks_and_counts_are_right(G_GNUC_UNUSED void **state)
{
    need_namespaces();
    g_mkdir_with_parents("app", 0777);
    g_autoptr(Run) lock =
        run_sonde("diagnose --budget 30%% -- " CONTAINER " sh -c '" DISGUISED("waits") " && app/run lock 1200'");
    assert_top_finding(lock, "lock", "match_order", "book_mutex");
    assert_some_row(lock, "findings WHERE explanation LIKE '%%' || char(10) || 'holding: write_snapshot%%'");
    g_autoptr(Run) counts = run_sonde("probe --budget none -f counted_step -- " CONTAINER
                                      " sh -c '" DISGUISED("counted") " && app/run plain'");
    assert_exact_calls(counts, "counted_step", run_truth(counts, "calls", "counted_step"));
}

static void a_replaced_program_and_a_deleted_library_keep_their_own_names(G_GNUC_UNUSED void **state)
{
    need_attaching();
    g_autofree char *start =
        g_strdup_printf("%s sh -c 'mkdir old && cp " PROGRAMS_DIR "/service old/server && cp $(gcc "
                        "-print-file-name=libc.so.6) old && LD_LIBRARY_PATH=old exec old/server loaded'",
                        as_ordinary_user());
    g_autoptr(Run) service = service_start(start);
    run_free(run_as_user("sh -c 'cp " PROGRAMS_DIR "/planted old/new && mv old/new old/server && rm old/libc.so.6'"));
    g_autofree char *line =
        g_strdup_printf("sonde diagnose --budget none -o " PROFILE " -p %d --duration 1s", service->pid);
    g_autoptr(Run) run = run_as_user(line);
    assert_stacks(run, ";serve$", ";main;");
    assert_stacks(run, ";wait_once;epoll_wait$", "^;[^[]");
    assert_no_row(run, "functions WHERE function GLOB 'chore_*'");
    assert_some_row(run, "skipped WHERE what LIKE '%%/old/libc.so.6' AND reason LIKE '%%deleted%%'");
    service_stop(service);
}

/* With no CPU idle, reading a large runtime's symbols would use up a smaller budget for the whole run. */
static Run *diagnose(const char *command)
{
    return run_sonde("diagnose --budget 200%% -- %s", command);
}

static void a_rust_mutex_is_named_under_the_programs_own_function(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run = diagnose("foreign-rust");
    assert_top_finding(run, "lock", "foreign::match_order", "foreign::BOOK");
}

static void a_cxx_template_of_the_library_is_charged_to_the_line_that_calls_it(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run = diagnose("foreign-cxx");
    assert_top_finding(run, "cpu", "rank(unsigned int)", NULL);
    assert_some_row(run, "findings WHERE hottest_file LIKE '%%foreign.cc' AND hottest_line = 14");
    assert_says(run, "spent in std::__introsort_loop<.*\n *called from main::\\{lambda\\(\\)#1\\}");
}

static void go_has_names_and_whole_stacks_even_when_stripped(G_GNUC_UNUSED void **state)
{
    static const char *const programs[] = {"foreign-go", "foreign-go-stripped"};
    for (size_t i = 0; i < G_N_ELEMENTS(programs); i++) {
        g_autoptr(Run) run = diagnose(programs[i]);
        assert_top_finding(run, "cpu", "main.churn", NULL);
        assert_no_row(run, "findings WHERE kind = 'wait'");
        assert_stacks(run, ";main.churn$", "^;runtime.goexit[^;]*;main.main.func1;(main.descend;){101}");
    }
}

static void fortran_has_its_procedure_and_its_loop(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run = diagnose("foreign-fortran");
    assert_top_finding(run, "cpu", "__solver_MOD_relax", NULL);
    assert_some_row(run, "findings WHERE loop = 'foreign.f90:7'");
    assert_says(run, "solver::relax takes");
    g_autoptr(Run) probed = run_sonde("probe -f solver::relax -f relax -- foreign-fortran");
    assert_some_row(probed, "functions WHERE function = '__solver_MOD_relax' AND calls > 0");
    assert_says(probed, "near names: solver::relax");
}

static void assert_jit_is_named(const char *command, const char *function)
{
    g_autoptr(Run) run = diagnose(command);
    g_autofree char *map =
        g_strdup_printf("/tmp/perf-%.0f.map", query_number(run, "SELECT value FROM run WHERE key = 'pid'"));
    unlink(map);
    assert_top_finding(run, "cpu", function, NULL);
    assert_no_row(run, "findings WHERE kind = 'wait'");
}

static void node_and_the_jvm_are_named_from_their_map_files(G_GNUC_UNUSED void **state)
{
    assert_jit_is_named("node --perf-basic-prof " PROGRAMS_DIR "/foreign.js", "*hashOrders*");
    assert_jit_is_named("java -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit -cp " PROGRAMS_DIR " Foreign",
                        "*Foreign.hashOrders*");
}

static void a_parallel_build_is_one_profile_in_which_make_only_waits(G_GNUC_UNUSED void **state)
{
    assert_true(
        g_file_set_contents("Makefile", "all: a b c d e f\n%:\n\tplanted few_dear 300\nMakefile: ;\n", -1, NULL));
    g_autoptr(Run) run = diagnose("env -u MAKEFLAGS make -j2");
    assert_top_finding(run, "cpu", "dear_call", NULL);
    assert_no_row(run, "findings WHERE kind IN ('wait', 'io')");
    assert_query_between(run, 6, 7, "SELECT count(DISTINCT process) FROM contexts WHERE function = 'dear_call'");
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_ordinary_user_gets_locks_probes_and_time_in_the_kernel),
        cmocka_unit_test(time_that_perf_may_not_see_is_still_cpu_time),
        cmocka_unit_test(another_users_process_is_refused_with_the_fix),
        cmocka_unit_test(root_without_the_capability_is_told_which),
        cmocka_unit_test(doctor_gives_the_fix_for_yama),
        cmocka_unit_test(inside_a_container_sonde_attaches_probes_and_names_peers),
        cmocka_unit_test(from_outside_a_container_names_locks_and_counts_are_right),
        cmocka_unit_test(a_replaced_program_and_a_deleted_library_keep_their_own_names),
        cmocka_unit_test(a_rust_mutex_is_named_under_the_programs_own_function),
        cmocka_unit_test(a_cxx_template_of_the_library_is_charged_to_the_line_that_calls_it),
        cmocka_unit_test(go_has_names_and_whole_stacks_even_when_stripped),
        cmocka_unit_test(fortran_has_its_procedure_and_its_loop),
        cmocka_unit_test(node_and_the_jvm_are_named_from_their_map_files),
        cmocka_unit_test(a_parallel_build_is_one_profile_in_which_make_only_waits),
    };
    return suite_run(tests, G_N_ELEMENTS(tests), argc, argv);
}
