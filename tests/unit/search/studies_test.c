/* The search, the governor and the ledger together, on random programs whose every call is known. */
#include "simulation.h"

enum {
    MAIN = 1,
    FIRST_HOT,
    MOST_HOT = 6,
    SEEDS = 60,
};

#define RUN_NS (20 * SECONDS)
#define STEP_NS (250 * MICROSECONDS)
#define PROBE_NS 2.0
#define PAUSE_NS (100.0 * MICROSECONDS)

typedef struct {
    Simulation simulation;
    double budget;
    Ledger ledger;
    int hot_count;
    double call_ns[FIRST_HOT + MOST_HOT];
    double calls[FIRST_HOT + MOST_HOT]; /* while probed, with the fraction of one that has begun */
    double cost_ns;
    double worst_excess_ns; /* over any stretch that ends now */
} World;

static void world_init(World *world, guint32 seed)
{
    *world = (World){.simulation = simulation_new(seed % 2 ? STRATEGY_DEEP : STRATEGY_CALLGRAPH, seed)};
    GRand *random = world->simulation.random;
    world->budget = g_rand_double_range(random, 0.005, 0.1);
    world->ledger = ledger_open(world->budget, 0);
    world->hot_count = g_rand_int_range(random, 1, MOST_HOT + 1);
    for (int i = 0; i < world->hot_count; i++) {
        world->call_ns[FIRST_HOT + i] = pow(10, g_rand_double_range(random, 0, 6));
        add_path(&world->simulation, 1, MAIN, FIRST_HOT + i);
    }
}

static double calls_per_ns(const World *world, FunctionId function)
{
    return 1 / (world->hot_count * world->call_ns[function]);
}

/* Returns what the probes cost in one step. They slow the calls that they count. */
static double run_probes(World *world)
{
    double added = 0;
    EACH_POINTER (CallStudy, study, search_studies(world->simulation.search))
        added += study->claim.is_admitted * calls_per_ns(world, study->function) * PROBE_NS;
    double program_ns = STEP_NS / (1 + added);
    EACH_POINTER (CallStudy, study, search_studies(world->simulation.search)) {
        if (!study->claim.is_admitted)
            continue;
        double calls = program_ns * calls_per_ns(world, study->function);
        world->calls[study->function] += calls;
        study->totals.calls = (uint64_t)world->calls[study->function];
        study->totals.covered_ns += program_ns + calls * PROBE_NS;
        study->totals.cost_ns += calls * PROBE_NS;
        study->claim.rate = calls * PROBE_NS / STEP_NS;
    }
    return STEP_NS - program_ns;
}

static void spend(World *world, CostKind kind, double cost_ns)
{
    ledger_charge(&world->ledger, kind, cost_ns);
    world->cost_ns += cost_ns;
    world->worst_excess_ns += cost_ns;
}

static int64_t govern(World *world)
{
    g_autoptr(GPtrArray) claims = g_ptr_array_new();
    unsigned changes = 0;
    EACH_POINTER (CallStudy, study, search_studies(world->simulation.search)) {
        g_ptr_array_add(claims, &study->claim);
        changes ^= (unsigned)study->claim.is_admitted << study->function;
    }
    ledger_settle(&world->ledger, world->simulation.now_ns);
    int64_t wait_ns = governor_decide(claims, &world->ledger, PAUSE_NS);
    EACH_POINTER (CallStudy, study, search_studies(world->simulation.search))
        changes ^= (unsigned)study->claim.is_admitted << study->function;
    if (changes)
        spend(world, COST_PROBES, PAUSE_NS);
    return world->simulation.now_ns + MIN(wait_ns, 10 * MILLISECONDS);
}

static void world_run(World *world)
{
    Simulation *simulation = &world->simulation;
    for (int64_t look_ns = 0; simulation->now_ns < RUN_NS;) {
        simulation->now_ns += STEP_NS;
        spend(world, COST_PROBES, run_probes(world));
        spend(world, COST_BASE, world->budget * 0.4 * STEP_NS);
        world->worst_excess_ns = fmax(world->worst_excess_ns - world->budget * STEP_NS, 0);
        assert_true(world->worst_excess_ns <= 25 * MILLISECONDS);
        if (simulation->now_ns % SAMPLE_NS == 0)
            take_sample(simulation, SAMPLE_NS);
        if (simulation->now_ns % (10 * MILLISECONDS) == 0)
            search_step(simulation->search, simulation->now_ns);
        if (simulation->now_ns >= look_ns)
            look_ns = govern(world);
    }
    search_finish(simulation->search, simulation->now_ns);
}

static void every_deferred_experiment_runs_within_the_budget_and_tells_the_truth(G_GNUC_UNUSED void **state)
{
    for (guint32 seed = 0; seed < SEEDS; seed++) {
        World world;
        world_init(&world, seed);
        world_run(&world);
        assert_true(world.cost_ns <= world.budget * (RUN_NS - world.cost_ns));
        for (FunctionId function = FIRST_HOT; function < (FunctionId)(FIRST_HOT + world.hot_count); function++) {
            const CallStudy *study = search_study_of(world.simulation.search, function);
            assert_true(study && study->claim.stays > 0);
            /* Here a probe's cost simply adds, where the estimate expects a tiny function to hide some of it. */
            double error_ns = fabs(call_study_ns_per_call(study, true) - world.call_ns[function]);
            assert_true(error_ns < 0.4 * world.call_ns[function] + PROBE_NS / 2);
        }
        simulation_clear(&world.simulation);
    }
}

static void a_function_that_is_never_entered_again_is_one_long_call(G_GNUC_UNUSED void **state)
{
    CallStudy study = call_study_begin(FIRST_HOT, 1, (TimeSpent){0}, 0);
    assert_true(isnan(call_study_ns_per_call(&study, true)));
    study.totals.covered_ns = SECONDS;
    call_study_look(&study, (TimeSpent){SECONDS, SECONDS}, SECONDS, true);
    assert_true(isinf(call_study_ns_per_call(&study, true)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_deferred_experiment_runs_within_the_budget_and_tells_the_truth),
        cmocka_unit_test(a_function_that_is_never_entered_again_is_one_long_call),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
