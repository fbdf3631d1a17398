/* `sonde flow` with its options, with vector masks and threads, and however a program leaves its loops. */
#include "support/flow.h"

#include <signal.h>

static void assert_only_the_lane_that_is_on_counts(const char *loop, int distance)
{
    assert_parallel(flow_shared("lanes"), loop);
    assert_serial(flow_shared("lanes meet"), loop);
    assert_dependence(flow_shared("lanes meet"), loop, "kind = 'RAW' AND variable = 'cells' AND distance = %d",
                      distance);
}

static void masked_words_and_gathers_touch_only_their_lanes(G_GNUC_UNUSED void **state)
{
    need_avx2();
    assert_only_the_lane_that_is_on_counts("masked_words", 1);
    assert_only_the_lane_that_is_on_counts("gather", 2);
}

static void masked_bytes_and_scatters_touch_only_their_lanes(G_GNUC_UNUSED void **state)
{
    need_avx512();
    assert_only_the_lane_that_is_on_counts("masked_bytes", 3);
    assert_only_the_lane_that_is_on_counts("vector_scatter", 4);
}

static void assert_bytes_are_its_own(const char *command)
{
    g_autoptr(Run) run = flow_run("", command, 0);
    g_auto(GStrv) consumers = run_truth_names(run, "bytes");
    assert_int_equal(g_strv_length(consumers), 2);
    for (char **consumer = consumers; *consumer; consumer++) {
        double bytes = run_truth(run, "bytes", *consumer);
        assert_query_between(run, bytes, bytes,
                             "SELECT sum(bytes) FROM thread_flows WHERE from_function = 'put'"
                             " AND to_function = 'take' AND from_thread = %d AND to_thread = %s",
                             (int)run_truth(run, "producer", "id"), *consumer);
    }
    assert_no_row(run,
                  "thread_flows WHERE from_thread = to_thread OR (from_function = 'put') != (to_function = 'take')");
}

static void bytes_between_threads_are_exact_with_a_mutex(G_GNUC_UNUSED void **state)
{
    assert_bytes_are_its_own("handoff mutex");
}

static void bytes_between_threads_are_exact_without_locks(G_GNUC_UNUSED void **state)
{
    assert_bytes_are_its_own("handoff spinning");
}

static void within_follows_the_named_functions_and_their_callees(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run = flow_run("--within 'fill_*' --within take_small_steps", "grains-O2", 0);
    assert_parallel(run, "grid_rows");
    assert_serial(run, "small_steps");
    assert_serial(run, "churn");
    assert_some_row(run, "loops WHERE function = 'merge'");
    assert_no_row(run, "loops WHERE function IN ('merge', 'main') AND verdict != 'unknown'");
    assert_no_row(run, "tasks WHERE function IN ('sort', 'independent_calls') OR function LIKE 'chained_by%%'");
}

static void a_stream_that_fits_shows_its_one_dependence(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run = flow_run("", "stream 2", 0);
    assert_dependence(run, "stream", "blocking AND kind = 'RAW' AND count = 1 AND distance = 4095");
    assert_no_row(run, "skipped");
}

static void a_tangled_loop_hides_nothing_from_its_neighbours(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run = flow_run("--within tangle", "economies", 0);
    assert_serial(run, "tangled");
    assert_no_row(run, "dependences WHERE loop = %d AND through = 'memory' AND exact", loop_of(run, "tangled"));
    assert_some_row(run, "skipped WHERE what LIKE 'some dependences%%'");
    assert_dependence(run, "inside_tangle", "kind = 'RAW' AND distance = 3 AND count = 5 AND exact");
    assert_dependence(run, "around_tangle", "kind = 'RAW' AND variable = 'seed' AND count = 1 AND exact");
}

/* A cell for each byte would take twice the cap. */
static void old_bytes_share_their_history_and_keep_it(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run = flow_run("--within fill_bytes --max-memory 16M", "economies", 0);
    assert_run_value(run, "shadow_drops", 0);
    assert_dependence(run, "bytes", "kind = 'RAW' AND count = 1 AND NOT exact AND abs(distance - 700000) < 64");
}

static void past_the_cap_on_memory_running_loops_are_unknown(G_GNUC_UNUSED void **state)
{
    enum {
        CAP_KB = 32 << 10,
        RUNTIME_KB = 32 << 10
    };
    g_autoptr(Run) native = run_native("stream 96");
    g_autoptr(Run) run = flow_run("--max-memory 32M", "stream 96", 0);
    assert_true(run_truth(run, "last", "word") == run_truth(native, "last", "word"));
    assert_in_range(run_truth(run, "peak", "kilobytes"), 0,
                    run_truth(native, "peak", "kilobytes") + CAP_KB + RUNTIME_KB);
    assert_parallel(run, "before_stream");
    assert_serial(run, "around_stream");
    assert_loop(run, "stream", "verdict = 'unknown' AND reason LIKE '%%memory%%'");
    assert_some_row(run, "skipped WHERE what || reason LIKE '%%--max-memory%%'");
}

static void a_bad_cap_on_memory_is_125_and_starts_nothing(G_GNUC_UNUSED void **state)
{
    static const char *const caps[] = {"0", "-5M", "much", "12Q", "M", "''", "nan", "99999999999999999999G"};
    for (size_t i = 0; i < G_N_ELEMENTS(caps); i++) {
        g_autoptr(Run) run = run_command(FLOW " --max-memory %s -- echo started", caps[i]);
        assert_status(run, 125);
        assert_says_one_line(run, "--max-memory");
        assert_null(run->profile);
    }
}

static void assert_steps_were_kept(const char *command, int status)
{
    g_autoptr(Run) run = flow_and_compare(command, status);
    assert_some_row(run, "loops WHERE function = 'takes_steps' AND most_iterations = %d",
                    (int)run_truth(run, "each", "takes_steps"));
}

static void a_crash_keeps_the_loops_so_far(G_GNUC_UNUSED void **state)
{
    assert_steps_were_kept("endings faults", 128 + SIGSEGV);
    assert_steps_were_kept("endings is_killed", 128 + SIGKILL);
}

static void any_thread_may_exit_or_exec(G_GNUC_UNUSED void **state)
{
    assert_steps_were_kept("endings exits_from_thread", 9);
    assert_steps_were_kept("endings execs_from_thread", 0);
}

static void the_loops_of_a_child_are_followed(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run = flow_and_compare("sh -c 'shapes-O2; shapes-O2; exit 3'", 3);
    assert_loop(run, "dispatch", "entries = 2 AND iterations = 2000 AND verdict = 'serial'");
    run_free(flow_and_compare("counted forks", 0));
}

static void signals_arrive_as_they_do_alone(G_GNUC_UNUSED void **state)
{
    run_free(flow_and_compare("handlers nesting", 0));
    run_free(flow_and_compare("handlers alternate_stack", 0));
    run_free(flow_and_compare("interrupted blocked_calls", 0));
}

/* These print every register, flag and byte that an instruction could have changed. */
static void tracing_keeps_the_machines_state(G_GNUC_UNUSED void **state)
{
    run_free(flow_and_compare("snippets-high general", 0));
    run_free(flow_and_compare("snippets-high memory_faults", 0));
}

static void exceptions_are_caught_as_they_are_alone(G_GNUC_UNUSED void **state)
{
    run_free(flow_and_compare("catching", 0));
}

/* Optimised libraries have shapes of code that no test program has. */
static void stock_programs_run_as_they_do_alone_and_get_verdicts(G_GNUC_UNUSED void **state)
{
    static const char *const commands[] = {
        "sqlite3 :memory: 'SELECT sum(value) FROM (SELECT value FROM generate_series(1, 300) ORDER BY -value)'",
        "lua5.4 -e 't = {} for i = 1, 300 do t[i] = tostring(i * 7 % 101) end table.sort(t) print(t[150])'",
        "sh -c 'seq 3000 | xz -1 -T2 | cksum'",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        g_autoptr(Run) run = flow_and_compare(commands[i], 0);
        assert_some_row(run, "loops WHERE verdict = 'serial'");
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(masked_words_and_gathers_touch_only_their_lanes),
        cmocka_unit_test(masked_bytes_and_scatters_touch_only_their_lanes),
        cmocka_unit_test(bytes_between_threads_are_exact_with_a_mutex),
        cmocka_unit_test(bytes_between_threads_are_exact_without_locks),
        cmocka_unit_test(within_follows_the_named_functions_and_their_callees),
        cmocka_unit_test(a_stream_that_fits_shows_its_one_dependence),
        cmocka_unit_test(a_tangled_loop_hides_nothing_from_its_neighbours),
        cmocka_unit_test(old_bytes_share_their_history_and_keep_it),
        cmocka_unit_test(past_the_cap_on_memory_running_loops_are_unknown),
        cmocka_unit_test(a_bad_cap_on_memory_is_125_and_starts_nothing),
        cmocka_unit_test(a_crash_keeps_the_loops_so_far),
        cmocka_unit_test(any_thread_may_exit_or_exec),
        cmocka_unit_test(the_loops_of_a_child_are_followed),
        cmocka_unit_test(tracing_keeps_the_machines_state),
        cmocka_unit_test(signals_arrive_as_they_do_alone),
        cmocka_unit_test(exceptions_are_caught_as_they_are_alone),
        cmocka_unit_test(stock_programs_run_as_they_do_alone_and_get_verdicts),
    };
    return suite_run_keeping_runs(tests, G_N_ELEMENTS(tests), argc, argv);
}
