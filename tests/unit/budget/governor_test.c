/* The ledger and the governor, against simulated probes whose cost changes without warning. */
#include "base/scoped.h"
#include "budget/call_estimate.h"
#include "budget/governor.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

enum {
    SEEDS = 200,
    MOST_PROBES = 12,
};

#define PROMISED_SLACK_NS (25.0 * MILLISECONDS)
#define MOST_LATENESS_NS (8 * MILLISECONDS)
#define PAUSE_NS (120.0 * MICROSECONDS)

typedef struct {
    GRand *random;
    double budget;
    double base_rate;
    double turn_rate; /* how often in a second a probe's function changes its pace */
    Ledger ledger;
    int count;
    Claim claims[MOST_PROBES];
    double true_rates[MOST_PROBES];
    int64_t now_ns;
    double cost_ns;
    double worst_excess_ns; /* over any stretch that ends now */
    int evictions;
} World;

static double random_rate(GRand *random)
{
    return g_rand_boolean(random) ? 0 : pow(10, g_rand_double_range(random, -4, 0.3));
}

static World world_new(guint32 seed, double turn_rate)
{
    GRand *random = g_rand_new_with_seed(seed);
    World world = {random, g_rand_double_range(random, 0.005, 0.12), .turn_rate = turn_rate};
    world.base_rate = world.budget * g_rand_double_range(random, 0, 0.55);
    world.ledger = ledger_open(world.budget, g_rand_double(random) * LEDGER_MAX_SAVINGS_NS);
    world.count = g_rand_int_range(random, 1, MOST_PROBES + 1);
    for (int i = 0; i < world.count; i++) {
        world.true_rates[i] = random_rate(random);
        world.claims[i] =
            (Claim){.priority = (Priority)g_rand_int_range(random, 0, 3), .rate = random_rate(random) / 3};
    }
    return world;
}

static void spend(World *world, CostKind kind, double cost_ns)
{
    ledger_charge(&world->ledger, kind, cost_ns);
    world->cost_ns += cost_ns;
    world->worst_excess_ns += cost_ns;
}

/* Each probe adds its true rate to the program's time, so together they never take more than all of it. */
static void pass_time(World *world, int64_t elapsed_ns)
{
    double added = 0;
    for (int i = 0; i < world->count; i++) {
        if (g_rand_double(world->random) < world->turn_rate * (double)elapsed_ns / SECONDS)
            world->true_rates[i] = random_rate(world->random);
        added += world->claims[i].is_admitted * world->true_rates[i];
    }
    for (int i = 0; i < world->count; i++)
        if (world->claims[i].is_admitted)
            world->claims[i].rate = world->true_rates[i] / (1 + added);
    spend(world, COST_PROBES, (double)elapsed_ns * added / (1 + added));
    spend(world, COST_BASE, (double)elapsed_ns * world->base_rate);
    world->worst_excess_ns = fmax(world->worst_excess_ns - world->budget * (double)elapsed_ns, 0);
    world->now_ns += elapsed_ns;
}

static int64_t govern(World *world)
{
    g_autoptr(GPtrArray) claims = g_ptr_array_new();
    bool was_admitted[MOST_PROBES] = {0};
    for (int i = 0; i < world->count; i++) {
        g_ptr_array_add(claims, &world->claims[i]);
        was_admitted[i] = world->claims[i].is_admitted;
    }
    ledger_settle(&world->ledger, world->now_ns);
    int64_t wait_ns = governor_decide(claims, &world->ledger, PAUSE_NS);
    bool changed = false;
    for (int i = 0; i < world->count; i++) {
        changed |= was_admitted[i] != world->claims[i].is_admitted;
        world->evictions += was_admitted[i] && !world->claims[i].is_admitted;
        /* Nothing is let in on credit. */
        assert_true(was_admitted[i] || !world->claims[i].is_admitted || world->ledger.balance_ns >= PAUSE_NS);
    }
    spend(world, COST_PROBES, changed * PAUSE_NS);
    return wait_ns;
}

/* Now and then the governor wakes late, as it does on a busy machine. */
static void world_run(World *world, int64_t duration_ns)
{
    while (world->now_ns < duration_ns) {
        int64_t wait_ns = govern(world);
        bool is_late = g_rand_double(world->random) < 0.02;
        pass_time(world, wait_ns + (is_late ? g_rand_int_range(world->random, 0, MOST_LATENESS_NS) : 0));
        assert_true(world->worst_excess_ns <= PROMISED_SLACK_NS);
    }
    g_rand_free(world->random);
}

static void no_stretch_costs_more_than_the_promise_nor_a_whole_run_more_than_the_budget(G_GNUC_UNUSED void **state)
{
    int evictions = 0;
    for (guint32 seed = 0; seed < SEEDS; seed++) {
        World world = world_new(seed, 2);
        world_run(&world, 30 * SECONDS);
        assert_true(world.cost_ns <= world.budget * ((double)world.now_ns - world.cost_ns));
        evictions += world.evictions;
    }
    assert_true(evictions > SEEDS);
}

static void every_deferred_claim_is_admitted_in_the_end_whatever_its_priority(G_GNUC_UNUSED void **state)
{
    for (guint32 seed = 0; seed < SEEDS; seed++) {
        World world = world_new(seed, 0);
        world_run(&world, 60 * SECONDS);
        for (int i = 0; i < world.count; i++)
            assert_true(world.claims[i].stays > (world.claims[i].is_admitted ? 0 : 1));
    }
}

static void a_cheap_probe_stays_in_beside_a_dear_one(G_GNUC_UNUSED void **state)
{
    World world = {g_rand_new_with_seed(1), 0.05, .ledger = ledger_open(0.05, MILLISECONDS), .count = 2,
                   .true_rates = {0.005, 1}};
    world_run(&world, 10 * SECONDS);
    assert_int_equal(world.claims[0].stays, 1);
    assert_true(world.claims[0].is_admitted);
    assert_true(world.claims[1].stays > 10);
}

static void idle_probes_come_out_if_their_upkeep_is_too_dear(G_GNUC_UNUSED void **state)
{
    for (CostKind kind = COST_BASE; kind <= COST_PROBES; kind++) {
        World world = {g_rand_new_with_seed(1), 0.01, .ledger = ledger_open(0.01, MILLISECONDS), .count = 3};
        while (world.now_ns < 10 * SECONDS) {
            int64_t wait_ns = govern(&world);
            spend(&world, kind, world.claims[0].is_admitted * 0.1 * (double)wait_ns);
            pass_time(&world, wait_ns);
            assert_true(world.worst_excess_ns <= PROMISED_SLACK_NS);
        }
        assert_true(world.claims[0].stays > 1);
        g_rand_free(world.random);
    }
}

static void without_a_budget_nothing_comes_out(G_GNUC_UNUSED void **state)
{
    World world = {g_rand_new_with_seed(1), BUDGET_NONE, .ledger = ledger_open(BUDGET_NONE, 0), .count = 2,
                   .true_rates = {2, 1}};
    world_run(&world, SECONDS);
    assert_true(world.claims[0].is_admitted && world.claims[1].is_admitted);
    assert_int_equal(world.evictions, 0);
}

static void a_count_is_scaled_by_the_pace_beside_each_gap(G_GNUC_UNUSED void **state)
{
    /* Quiet for a second. Then a call every 10 ns, of which the probe sees and slows a tenth, between sleeps. */
    CallEstimate estimate = {0};
    for (int i = 0; i < 200; i++)
        call_estimate_add_count(&estimate, (Stretch){5 * MILLISECONDS, 5 * MILLISECONDS}, 0, 0);
    for (int i = 0; i < 10; i++) {
        for (int part = 0; part < 10; part++)
            call_estimate_add_count(&estimate, (Stretch){11 * MILLISECONDS, 11 * MILLISECONDS}, 1000000, MILLISECONDS);
        call_estimate_add_gap(&estimate, (Stretch){900 * MILLISECONDS, 900 * MILLISECONDS});
        call_estimate_add_gap(&estimate, (Stretch){.wall_ns = SECONDS});
    }
    assert_in_range(call_estimate_calls(&estimate), 980000000, 1020000000);
    assert_in_range(100 * call_estimate_coverage(&estimate), 9, 10);
}

static void a_great_stop_leaves_the_balance_alone_and_is_paid_off_at_the_allowance(G_GNUC_UNUSED void **state)
{
    Ledger ledger = ledger_open(0.05, 0);
    ledger_charge_on_credit(&ledger, 100.0 * MILLISECONDS);
    ledger_settle(&ledger, MILLISECONDS);
    assert_true(ledger.balance_ns >= 0);
    while (ledger_is_overdrawn(&ledger) && ledger.now_ns < 10 * SECONDS)
        ledger_settle(&ledger, ledger.now_ns + MILLISECONDS);
    assert_float_equal(ledger.spent_ns, 0.05 * (double)ledger.now_ns, PROMISED_SLACK_NS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_stretch_costs_more_than_the_promise_nor_a_whole_run_more_than_the_budget),
        cmocka_unit_test(every_deferred_claim_is_admitted_in_the_end_whatever_its_priority),
        cmocka_unit_test(a_cheap_probe_stays_in_beside_a_dear_one),
        cmocka_unit_test(idle_probes_come_out_if_their_upkeep_is_too_dear),
        cmocka_unit_test(a_great_stop_leaves_the_balance_alone_and_is_paid_off_at_the_allowance),
        cmocka_unit_test(without_a_budget_nothing_comes_out),
        cmocka_unit_test(a_count_is_scaled_by_the_pace_beside_each_gap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
