/* Each kind of finding is made on a program that has it planted, and every thread's time is accounted for. */
#include "support/service.h"

#include <unistd.h>

/* On a loaded machine sonde's own time counts too, and the default budget would leave few samples. */
static Run *diagnose(void **state, const char *command)
{
    return run_sonde("diagnose %s --budget 30%% -- %s", (char *)*state, command);
}

static void assert_finds_the_lock(const Run *run)
{
    assert_top_finding(run, "lock", "match_order", "book_mutex");
    assert_some_row(run,
                    "findings WHERE kind = 'lock' AND holder = 'write_snapshot' AND hottest_file LIKE '%%waits.c'");
}

static void a_lock_is_named_with_its_waiters_and_its_holder(void **state)
{
    g_autoptr(Run) run = diagnose(state, "waits lock 1500");
    assert_finds_the_lock(run);
    assert_says(run, "waiting: match_order \\(waits.c:[0-9]+\\)");
    assert_says(run, "\n +holding: write_snapshot \\(waits.c:[0-9]+\\)");
    assert_some_row(run, "samples WHERE state = 'blocked' AND object = 'book_mutex'");
    assert_some_row(run, "experiments WHERE hypothesis = 'lock' AND object = 'book_mutex' AND verdict = 'true'");
    assert_some_row(run, "experiments WHERE hypothesis = 'lock' AND thread NOT NULL");
    assert_some_row(run, "experiments WHERE hypothesis = 'io' AND focus = 'program' AND verdict = 'false'");
}

/* The kernel shows no frame pointer of a blocked thread, and musl has no unwind rules. */
static void blocked_stacks_are_whole_however_the_program_was_built(void **state)
{
    static const char *const commands[] = {"waits-O0 lock 1000", "waits-static lock 1000", "waits-musl lock 1000",
                                           "waits-musl-static lock 1000"};
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        g_autoptr(Run) run = diagnose(state, commands[i]);
        assert_top_finding(run, "lock", "match_order", "book_mutex");
        assert_stacks(run, ";match_order;", "^;(?!\\[truncated).*;trade;match_order;");
    }
}

static void a_busy_but_brief_lock_ranks_below_a_contended_one(void **state)
{
    g_autoptr(Run) run = diagnose(state, "waits brief_lock 1500");
    assert_query_text(run, "^book_mutex$", "SELECT object FROM findings WHERE kind = 'lock' ORDER BY rank");
}

static void a_file_lock_goes_by_its_path(void **state)
{
    g_autoptr(Run) run = diagnose(state, "waits file_lock 1000");
    assert_top_finding(run, "lock", "update_ledger", "/*/ledger.lock");
}

static void assert_finds_the_peer(const Run *run)
{
    g_autofree char *peer = g_strdup_printf("127.0.0.1:%.0f", run_truth(run, "port", "peer"));
    assert_top_finding(run, "io", "ask_backend", peer);
}

static void waiting_for_a_peer_is_io_and_names_it(void **state)
{
    g_autoptr(Run) run = diagnose(state, "waits slow_peer 1000");
    assert_finds_the_peer(run);
}

static void large_reads_are_io_with_their_path_and_size(void **state)
{
    need_kernel_time();
    g_autoptr(Run) run = diagnose(state, "waits large_reads 1200");
    assert_top_finding(run, "io", "load_table", "/*/table.dat");
    assert_says(run, "1,048,576 bytes");
}

static void tiny_writes_are_small_io_down_to_their_loop(void **state)
{
    g_autoptr(Run) run = diagnose(state, "waits small_writes 1200");
    assert_top_finding(run, "small_io", "log_fields", "/*/fields.log");
    assert_says(run, "16 bytes");
    assert_some_row(run, "findings WHERE kind = 'small_io' AND loop GLOB 'waits.c:*'");
    assert_some_row(run, "experiments WHERE hypothesis = 'small_io' AND loop NOT NULL");
}

static void sleeping_is_a_wait(void **state)
{
    g_autoptr(Run) run = diagnose(state, "waits sleeps 1000");
    assert_top_finding(run, "wait", "back_off", NULL);
    g_autoptr(Run) stock = diagnose(state, "sh -c 'sleep 0.5; true'");
    assert_query_text(stock, "^wait$", "SELECT kind FROM " OWN_FINDINGS);
}

static void touching_fresh_pages_is_faults(void **state)
{
    need_kernel_time();
    g_autoptr(Run) run = diagnose(state, "waits faults 1200");
    assert_top_finding(run, "faults", "touch_pages", "anonymous memory");
}

static void more_busy_threads_than_cpus_is_runqueue(void **state)
{
    g_autoptr(Run) run = diagnose(state, "waits crowded 1200");
    assert_top_finding(run, "runqueue", "compute", NULL);
    assert_query_between(run, 0.7, 1, "SELECT share FROM findings WHERE kind = 'runqueue'");
    assert_some_row(run, "samples JOIN contexts c ON c.id = context WHERE state = 'runnable' AND function = 'compute'");
}

static char *make_limited_cgroup(void)
{
    bool is_version_1 = g_file_test("/sys/fs/cgroup/cpu/cpu.shares", G_FILE_TEST_EXISTS);
    g_autofree char *folder = g_strdup_printf("/sys/fs/cgroup%s/sonde-test-%d", is_version_1 ? "/cpu" : "", getpid());
    g_autoptr(Run) run = run_command("sh -c 'mkdir %s && echo 10000 >%s/%s'", folder, folder,
                                     is_version_1 ? "cpu.cfs_quota_us" : "cpu.max");
    if (run->status == 0)
        return g_steal_pointer(&folder);
    rmdir(folder);
    test_skip("throttling: no cgroup with a CPU limit can be made here");
}

static void a_cgroups_limit_is_throttled(void **state)
{
    g_autofree char *cgroup = make_limited_cgroup();
    g_autofree char *command = g_strdup_printf("sh -c 'echo $$ >%s/cgroup.procs; exec waits computes 2000'", cgroup);
    g_autoptr(Run) run = diagnose(state, command);
    rmdir(cgroup);
    assert_top_finding(run, "throttled", "compute", "/sonde-test-*");
    assert_query_between(run, 0.5, 1, "SELECT share FROM findings WHERE kind = 'throttled' AND rank = 1");
    assert_says(run, "allows 0.1 CPUs");
}

static void assert_finds_the_slow_thread(const Run *run, const char *function)
{
    g_autofree char *thread = g_strdup_printf("thread %.0f (*", run_truth(run, "thread", "slow"));
    assert_top_finding(run, "imbalance", function, thread);
}

static void one_slow_thread_at_a_barrier_is_imbalance(void **state)
{
    g_autoptr(Run) run = diagnose(state, "waits uneven 1200");
    assert_finds_the_slow_thread(run, "solve_block");
}

static void one_slow_openmp_thread_is_imbalance_whether_the_other_spins_or_sleeps(void **state)
{
    g_autoptr(Run) spinning = diagnose(state, "env OMP_WAIT_POLICY=active uneven_openmp 300");
    assert_finds_the_slow_thread(spinning, "relax_rows");
    assert_no_row(spinning, "findings WHERE kind = 'cpu' AND function != 'relax_rows'");
    g_autoptr(Run) sleeping = diagnose(state, "env OMP_WAIT_POLICY=passive uneven_openmp 300");
    assert_finds_the_slow_thread(sleeping, "relax_rows");
}

static void one_slow_mpi_rank_is_imbalance(void **state)
{
    g_autoptr(Run) run = diagnose(state, "mpirun.mpich -n 2 uneven_mpi 200");
    assert_top_finding(run, "imbalance", "relax_rows", "rank 1 (*");
    assert_no_row(run, "findings WHERE kind = 'cpu' AND function != 'relax_rows'");
}

static void a_wait_in_one_short_lived_program_after_another_is_not_idle(void **state)
{
    g_autoptr(Run) run = diagnose(state, "sh -c 'for i in $(seq 12); do sleep 0.1; done'");
    assert_top_finding(run, "wait", "*", NULL);
}

static void an_idle_pool_is_set_aside_and_that_is_said(void **state)
{
    g_autoptr(Run) run = diagnose(state, "waits idle_pool 1200");
    assert_top_finding(run, "cpu", "compute", NULL);
    assert_no_row(run, "findings WHERE kind = 'wait' AND function IS NOT 'idle_pool'"); /* whose signal can block */
    assert_query_between(run, 1, 9, "SELECT sum(idle) FROM threads");
    assert_says(run, "Set aside as idle");
}

static void a_pipeline_is_explained_by_its_slowest_stage(void **state)
{
    g_autoptr(Run) busy = diagnose(state, "sh -c 'seq 400000 | xz -6 -T1 | cksum'");
    assert_no_row(busy, "findings WHERE kind = 'io' AND object LIKE 'pipe:%%'");
    assert_some_row(busy, "findings WHERE kind = 'cpu' AND function LIKE '%%lzma%%'");
    g_autoptr(Run) stalled = diagnose(state, "sh -c 'for i in $(seq 80); do echo; sleep 0.01; done | cat'");
    assert_some_row(stalled, "findings WHERE kind = 'io' AND object LIKE 'pipe:%%'");
}

static void a_hypothesis_is_tested_again_when_behaviour_changes(void **state)
{
    g_autoptr(Run) run = diagnose(state, "waits changes 2400");
    assert_finds_the_lock(run);
    assert_query_text(run, "^false,true$",
                      "SELECT group_concat(verdict) FROM experiments WHERE hypothesis = 'lock' AND parent = 1"
                      " AND focus = 'program' AND object IS NULL");
}

static void only_the_slow_requests_show_the_wait_that_makes_them_slow(void **state)
{
    g_autoptr(Run) run = run_sonde(
        "diagnose %s --budget 30%% --within 'handle_*' --slower-than 30ms -- waits requests 3000", (char *)*state);
    assert_finds_the_peer(run);
    assert_no_row(run, "findings WHERE kind = 'cpu'");
    assert_says(run, "of a slow call, against none seen in the others");
    assert_query_between(
        run, 0.005, 0.05,
        "SELECT 1.0 * value / (SELECT value FROM run WHERE key = 'calls_other') FROM run WHERE key = 'calls_slow'");
}

static void within_leaves_out_all_other_calls(void **state)
{
    g_autoptr(Run) run =
        run_sonde("diagnose %s --budget 30%% --within handle_request -- waits requests 1500", (char *)*state);
    assert_some_row(run, "findings WHERE function = 'compute'");
    assert_no_row(run, "findings WHERE function = 'housekeeping'");
    g_autoptr(Run) misspelt = run_sonde("diagnose %s --within handle_reqest -- waits requests 200", (char *)*state);
    assert_says(misspelt, "No sample fell(.|\n)*near names: handle_request");
}

static void the_three_states_add_up_to_each_threads_wall_time(void **state)
{
    g_autoptr(Run) run = run_sonde("record %s --budget 30%% -- waits mixed 1500", (char *)*state);
    g_auto(GStrv) threads = run_truth_names(run, "wall");
    assert_int_equal(g_strv_length(threads), 3);
    for (char **thread = threads; *thread; thread++) {
        double wall_ns = run_truth(run, "wall", *thread);
        double running_ns = run_truth(run, "running", *thread);
        assert_query_between(run, 0.9 * wall_ns, 1.1 * wall_ns, "SELECT sum(weight_ns) FROM samples WHERE thread = %s",
                             *thread);
        assert_query_between(run, 0.8 * running_ns, 1.2 * running_ns,
                             "SELECT sum(weight_ns) FROM samples WHERE thread = %s AND state = 'running'", *thread);
    }
    assert_no_row(run, "threads t WHERE wall_ns != (SELECT sum(weight_ns) FROM samples WHERE thread = t.thread)"
                       " OR wall_ns != running_ns + runnable_ns + blocked_ns");
    assert_query_text(run, "^run_and_sleep$",
                      "SELECT function FROM waits WHERE cause = 'sleep' ORDER BY weight_ns DESC");
    assert_says(run, "blocked +sleep +run_and_sleep");
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_lock_is_named_with_its_waiters_and_its_holder),
        cmocka_unit_test(blocked_stacks_are_whole_however_the_program_was_built),
        cmocka_unit_test(a_busy_but_brief_lock_ranks_below_a_contended_one),
        cmocka_unit_test(a_file_lock_goes_by_its_path),
        cmocka_unit_test(waiting_for_a_peer_is_io_and_names_it),
        cmocka_unit_test(large_reads_are_io_with_their_path_and_size),
        cmocka_unit_test(tiny_writes_are_small_io_down_to_their_loop),
        cmocka_unit_test(sleeping_is_a_wait),
        cmocka_unit_test(touching_fresh_pages_is_faults),
        cmocka_unit_test(more_busy_threads_than_cpus_is_runqueue),
        cmocka_unit_test(a_cgroups_limit_is_throttled),
        cmocka_unit_test(one_slow_thread_at_a_barrier_is_imbalance),
        cmocka_unit_test(one_slow_openmp_thread_is_imbalance_whether_the_other_spins_or_sleeps),
        cmocka_unit_test(one_slow_mpi_rank_is_imbalance),
        cmocka_unit_test(a_wait_in_one_short_lived_program_after_another_is_not_idle),
        cmocka_unit_test(an_idle_pool_is_set_aside_and_that_is_said),
        cmocka_unit_test(a_pipeline_is_explained_by_its_slowest_stage),
        cmocka_unit_test(a_hypothesis_is_tested_again_when_behaviour_changes),
        cmocka_unit_test(only_the_slow_requests_show_the_wait_that_makes_them_slow),
        cmocka_unit_test(within_leaves_out_all_other_calls),
        cmocka_unit_test(the_three_states_add_up_to_each_threads_wall_time),
    };
    return suite_run(tests, G_N_ELEMENTS(tests), argc, argv);
}
