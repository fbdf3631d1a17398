/* `sonde watch` finds a program's phases and rebuilds its profile, by either sampler. */
#include "support/query.h"

#include <sched.h>

#define SHARE_OF "SELECT 1.0 * total_ns / (SELECT sum(self_ns) FROM functions) FROM functions WHERE function = %Q"
#define RUN_KEY "SELECT value FROM run WHERE key = %Q"

/* Short intervals keep the runs short. Under a budget, a loaded machine would leave too few samples to judge by. */
static Run *watch(void **state, const char *options, const char *scenario)
{
    return run_sonde("watch %s --budget none --interval 40ms %s -- phased %s", (char *)*state, options, scenario);
}

static void planted_phases_are_found_named_and_weighed(void **state)
{
    g_autoptr(Run) run = watch(state, "", "turns");
    assert_query_between(run, 0.5, 0.7, "SELECT share FROM phases WHERE phase = 1 AND label = 'parses'");
    assert_query_between(run, 0.3, 0.5, "SELECT share FROM phases WHERE phase = 2 AND label = 'renders'");
    assert_query_between(run, 0.52, 0.68, SHARE_OF, "parses");
    assert_stacks(run, ";works$", "^;_start;.*;main;turns;(parses|renders);works$");
    assert_query_text(run, "^1 2 1 2$",
                      "SELECT group_concat(phase, ' ') FROM (SELECT phase, lag(phase) OVER (ORDER BY id) AS last"
                      " FROM intervals WHERE phase < 3) WHERE phase IS NOT last");
    assert_query_between(run, 2, 4 + query_number(run, RUN_KEY, "intervals") / 10, RUN_KEY, "intervals_profiled");
    double cpu_ns = run_truth(run, "cpu_ns", "all");
    assert_query_between(run, 0.85 * cpu_ns, 1.15 * cpu_ns, "SELECT sum(self_ns) FROM functions");
    double calls = run_truth(run, "calls", "works");
    assert_query_between(run, 0.6 * calls, 1.5 * calls,
                         "SELECT calls FROM functions WHERE function = 'works' AND NOT exact");
    assert_some_row(run, "lines WHERE function = 'works' AND file LIKE '%%program.h'");
    assert_says(run, "parses");
    assert_says(run, ".sonde --phases");
}

static void a_baseline_profiles_its_share_and_knows_no_phases(void **state)
{
    g_autoptr(Run) run = watch(state, "--policy periodic --detail 50% --no-probes", "briefly");
    double intervals = query_number(run, RUN_KEY, "intervals");
    assert_query_between(run, intervals / 2 - 2, intervals / 2 + 1, RUN_KEY, "intervals_profiled");
    assert_no_row(run, "phases");
    assert_says(run, ".sonde --flat");
    assert_no_row(run, "functions WHERE calls IS NOT NULL");
    double cpu_ns = run_truth(run, "cpu_ns", "all");
    assert_query_between(run, 0.75 * cpu_ns, 1.25 * cpu_ns, "SELECT total_ns FROM functions WHERE function = 'parses'");
}

static void processes_and_threads_too_brief_for_the_sparse_clock_get_their_share(void **state)
{
    if (strstr(*state, "ptrace"))
        test_skip("stops reach only the processes that a survey has seen");
    g_autoptr(Run) run = run_sonde("watch %s --budget none --no-probes -- phased brood", (char *)*state);
    assert_query_between(run, 0.25, 0.75, SHARE_OF, "renders");
    g_autoptr(Run) pool = run_sonde("watch %s --budget none --no-probes -- phased pool", (char *)*state);
    assert_query_between(pool, 0.15, 0.8, SHARE_OF, "renders");
}

/* On one CPU, so that the two runs pay alike for a switch. */
static void a_program_that_switches_often_keeps_perf_and_its_shares(void **state)
{
    if (strstr(*state, "ptrace"))
        test_skip("stops are biased for such a program");
    g_autofree char *command = g_strdup_printf("taskset -c %d phased chatter", sched_getcpu());
    g_autoptr(Run) full = run_sonde("record --sampler perf --budget none -- %s", command);
    double share =
        query_number(full, "SELECT 1.0 * sum(weight_ns * (function = 'works')) / sum(weight_ns) FROM samples s"
                           " JOIN contexts c ON c.id = s.context WHERE state = 'running'");
    g_autoptr(Run) run = run_sonde("watch --no-probes --budget none -- %s", command);
    assert_query_text(run, "^perf$", RUN_KEY, "sampler");
    assert_query_between(run, share - 0.2, share + 0.2, SHARE_OF, "works");
}

static void an_idle_program_wakes_sonde_once_a_second_at_most(void **state)
{
    g_autoptr(Run) run = run_sonde("watch %s -- phased idle", (char *)*state);
    if (run_truth(run, "wakes", "parent") > run_truth(run, "wall_ns", "idle") / 1e9 + 1)
        run_fail(run, "it woke too often");
    /* Stops miss what it does before the nap ends. */
    assert_query_between(run, strstr(*state, "ptrace") ? 0.1 : 0.5, 1, SHARE_OF, "renders");
    assert_query_between(run, 0, 0.3, "SELECT coalesce((" SHARE_OF "), 0)", "parses");
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(planted_phases_are_found_named_and_weighed),
        cmocka_unit_test(a_baseline_profiles_its_share_and_knows_no_phases),
        cmocka_unit_test(processes_and_threads_too_brief_for_the_sparse_clock_get_their_share),
        cmocka_unit_test(a_program_that_switches_often_keeps_perf_and_its_shares),
        cmocka_unit_test(an_idle_program_wakes_sonde_once_a_second_at_most),
    };
    return suite_run(tests, G_N_ELEMENTS(tests), argc, argv);
}
