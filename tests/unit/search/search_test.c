/* The search, driven by simulated programs whose bottlenecks are known. */
#include "simulation.h"

enum {
    MAIN = 1,
    LOOP,
    PHASE,
    HOT,
    OTHER_HOT,
    SMALL = 100, /* and those after it */
    CHAIN = 300,
    START = FIRST_SYSTEM_FUNCTION,
    MALLOC,
    INSIDE_MALLOC,
    SEEDS = 100,
    SAMPLES = 2000,
};

static const Strategy strategies[] = {STRATEGY_DEEP, STRATEGY_CALLGRAPH};

#define EACH_RUN(strategy, seed)                                                                                       \
    for (const Strategy *strategy = strategies; strategy < strategies + 2; strategy++) /* NOLINT(bugprone-macro-*) */  \
        for (guint32 seed = 0; seed < SEEDS; seed++)                                   /* NOLINT(bugprone-macro-*) */

static void add_small_functions(const Simulation *simulation, double share, int count)
{
    for (int i = 0; i < count; i++)
        add_path(simulation, share / count, START, MAIN, LOOP, SMALL + i);
}

static void assert_findings_are(const Simulation *simulation, const FunctionId *functions)
{
    guint count = 0;
    for (; functions[count]; count++)
        assert_non_null(finding_of(simulation, functions[count]));
    assert_int_equal(search_findings(simulation->search)->len, count);
}

#define assert_findings(simulation, ...) assert_findings_are(simulation, (FunctionId[]){__VA_ARGS__, 0})

static void the_deepest_function_is_named_and_not_its_callers(G_GNUC_UNUSED void **state)
{
    EACH_RUN (strategy, seed) {
        g_auto(Simulation) simulation = simulation_new(*strategy, seed);
        add_path(&simulation, 0.4, START, MAIN, LOOP, PHASE, HOT);
        add_small_functions(&simulation, 0.6, 20);
        run_to_end(&simulation, SAMPLES);
        assert_findings(&simulation, HOT);
    }
}

static void a_flat_program_has_no_finding_however_long_it_runs(G_GNUC_UNUSED void **state)
{
    EACH_RUN (strategy, seed) {
        g_auto(Simulation) simulation = simulation_new(*strategy, seed);
        add_small_functions(&simulation, 1, 16);
        run_to_end(&simulation, 500 + 30 * (int)seed);
        assert_int_equal(search_findings(simulation.search)->len, 0);
    }
}

static void a_function_whose_callees_share_its_cost_is_named(G_GNUC_UNUSED void **state)
{
    EACH_RUN (strategy, seed) {
        g_auto(Simulation) simulation = simulation_new(*strategy, seed);
        for (int i = 0; i < 12; i++)
            add_path(&simulation, 0.03, START, MAIN, LOOP, PHASE, HOT, CHAIN + i);
        add_small_functions(&simulation, 0.64, 20);
        run_to_end(&simulation, SAMPLES);
        assert_findings(&simulation, HOT);
        assert_false(finding_of(&simulation, HOT)->is_own_time);
    }
}

static void time_in_the_system_belongs_to_the_function_that_caused_it(G_GNUC_UNUSED void **state)
{
    g_auto(Simulation) simulation = simulation_new(STRATEGY_DEEP, 1);
    add_path(&simulation, 0.5, START, MAIN, LOOP, HOT, MALLOC, INSIDE_MALLOC);
    add_small_functions(&simulation, 0.5, 20);
    run_to_end(&simulation, SAMPLES);
    assert_findings(&simulation, HOT);
}

static void a_system_function_is_named_where_no_one_caller_is_to_blame(G_GNUC_UNUSED void **state)
{
    g_auto(Simulation) simulation = simulation_new(STRATEGY_DEEP, 1);
    for (int i = 0; i < 25; i++)
        add_path(&simulation, 0.03, START, MAIN, LOOP, SMALL + i, MALLOC, INSIDE_MALLOC);
    add_small_functions(&simulation, 0.25, 25);
    run_to_end(&simulation, SAMPLES);
    assert_findings(&simulation, MALLOC);
}

static void only_the_deep_strategy_finds_a_cost_split_among_small_callers(G_GNUC_UNUSED void **state)
{
    EACH_RUN (strategy, seed) {
        g_auto(Simulation) simulation = simulation_new(*strategy, seed);
        for (int i = 0; i < 40; i++)
            add_path(&simulation, 0.01, START, MAIN, LOOP, SMALL + i, HOT);
        add_small_functions(&simulation, 0.6, 40);
        run_to_end(&simulation, SAMPLES);
        if (*strategy == STRATEGY_DEEP)
            assert_findings(&simulation, HOT);
        else if (seed == 0)
            assert_null(finding_of(&simulation, HOT));
    }
}

static void recursion_counts_once(G_GNUC_UNUSED void **state)
{
    g_auto(Simulation) simulation = simulation_new(STRATEGY_DEEP, 1);
    add_path(&simulation, 0.04, START, MAIN, LOOP, HOT, OTHER_HOT, HOT, OTHER_HOT, HOT, HOT, HOT, OTHER_HOT, HOT);
    add_small_functions(&simulation, 0.96, 30);
    run_to_end(&simulation, SAMPLES);
    assert_int_equal(search_findings(simulation.search)->len, 0);
}

static void a_function_that_turns_hot_late_is_tested_again(G_GNUC_UNUSED void **state)
{
    EACH_RUN (strategy, seed) {
        g_auto(Simulation) simulation = simulation_new(*strategy, seed);
        add_path(&simulation, 0.01, START, MAIN, LOOP, HOT);
        add_small_functions(&simulation, 0.99, 30);
        run_for_samples(&simulation, SAMPLES / 2);
        add_path(&simulation, 3, START, MAIN, LOOP, HOT);
        run_for_samples(&simulation, SAMPLES / 2);
        assert_findings(&simulation, HOT);
    }
}

/* A random tree of the given depth, with two bottlenecks at its bottom and small functions all the way down. */
static void add_random_program(const Simulation *simulation, guint32 seed)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    int depth = g_rand_int_range(random, 6, 30);
    FunctionId functions[40] = {START, MAIN};
    for (int level = 2; level < depth; level++) {
        functions[level] = SMALL + level;
        add_path_of(simulation, 0.3 / depth, functions);
        functions[level] = CHAIN + level;
    }
    for (FunctionId hot = HOT; hot <= OTHER_HOT; hot++) {
        functions[depth] = hot;
        add_path_of(simulation, g_rand_double_range(random, 0.2, 0.5), functions);
    }
}

static void deep_finds_all_that_callgraph_does_and_sooner(G_GNUC_UNUSED void **state)
{
    double found_at_ns[2] = {0};
    EACH_RUN (strategy, seed) {
        g_auto(Simulation) simulation = simulation_new(*strategy, seed);
        add_random_program(&simulation, seed);
        run_to_end(&simulation, SAMPLES);
        assert_findings(&simulation, HOT, OTHER_HOT);
        found_at_ns[*strategy] += (double)finding_of(&simulation, HOT)->found_at_ns;
    }
    assert_true(found_at_ns[STRATEGY_DEEP] < 0.4 * found_at_ns[STRATEGY_CALLGRAPH]);
}

static void the_history_has_one_root_and_no_cycle(G_GNUC_UNUSED void **state)
{
    EACH_RUN (strategy, seed) {
        g_auto(Simulation) simulation = simulation_new(*strategy, seed);
        add_random_program(&simulation, seed);
        add_path(&simulation, 0.3, START, MAIN, PHASE, LOOP, PHASE, LOOP, MAIN, HOT);
        run_to_end(&simulation, SAMPLES / 4);
        const History *history = search_history(simulation.search);
        EACH_POINTER (Experiment, experiment, history->experiments)
            assert_in_range(experiment->parent, experiment->id > 1, experiment->id - 1);
        EACH_ITEM (Refinement, refinement, history->refinements)
            assert_true(refinement->parent < refinement->child);
    }
}

/* Weights vary as those of the ptrace sampler do, or not at all. */
static void assert_intervals_are_honest(double weight_spread, double widest)
{
    enum {
        RUNS = 2000
    };
    int held = 0;
    for (guint32 seed = 0; seed < RUNS; seed++) {
        g_auto(Simulation) simulation = simulation_new(STRATEGY_DEEP, seed);
        double share = g_rand_double_range(simulation.random, 0.16, 0.9);
        add_path(&simulation, share, START, MAIN, LOOP, HOT);
        add_small_functions(&simulation, 1 - share, 30);
        for (int i = 1; i <= 1000; i++) {
            take_sample(&simulation, SAMPLE_NS * (1 + weight_spread * g_rand_double_range(simulation.random, -1, 1)));
            if (i % 10 == 0)
                search_step(simulation.search, (int64_t)i * SAMPLE_NS);
        }
        search_finish(simulation.search, SECONDS);
        const Finding *finding = finding_of(&simulation, HOT);
        assert_non_null(finding);
        assert_true(share_error(finding->share) <= widest);
        held += fabs(finding->share.value - share) <= share_error(finding->share);
    }
    assert_in_range(held, RUNS * 935 / 1000, RUNS * 965 / 1000);
}

static void about_95_in_100_intervals_hold_the_true_share(G_GNUC_UNUSED void **state)
{
    assert_intervals_are_honest(0, 0.035);
    assert_intervals_are_honest(0.5, 0.035);
    assert_intervals_are_honest(1, 0.04);
}

/* As a sample after a pause is. */
static void one_heavy_sample_withholds_no_verdict(G_GNUC_UNUSED void **state)
{
    Tally tally = {0};
    tally_add(&tally, 200);
    assert_int_equal(share_verdict(share_of(tally.ns, tally)), VERDICT_UNKNOWN);
    for (int i = 0; i < 100; i++)
        tally_add(&tally, 4);
    assert_int_equal(share_verdict(share_of(tally.ns, tally)), VERDICT_TRUE);
    assert_int_equal(share_verdict(share_of(tally.ns / 10, tally)), VERDICT_UNKNOWN);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_heavy_sample_withholds_no_verdict),
        cmocka_unit_test(the_deepest_function_is_named_and_not_its_callers),
        cmocka_unit_test(a_flat_program_has_no_finding_however_long_it_runs),
        cmocka_unit_test(a_function_whose_callees_share_its_cost_is_named),
        cmocka_unit_test(time_in_the_system_belongs_to_the_function_that_caused_it),
        cmocka_unit_test(a_system_function_is_named_where_no_one_caller_is_to_blame),
        cmocka_unit_test(only_the_deep_strategy_finds_a_cost_split_among_small_callers),
        cmocka_unit_test(recursion_counts_once),
        cmocka_unit_test(a_function_that_turns_hot_late_is_tested_again),
        cmocka_unit_test(deep_finds_all_that_callgraph_does_and_sooner),
        cmocka_unit_test(the_history_has_one_root_and_no_cycle),
        cmocka_unit_test(about_95_in_100_intervals_hold_the_true_share),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
