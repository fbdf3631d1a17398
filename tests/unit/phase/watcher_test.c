#include "simulation.h"

#include "digest/held.h"
#include "profile/draft_rows.h"

#define EACH_SEED for (unsigned seed = 1; seed <= 8; seed++)

#define assert_below(value, limit)                                                                                     \
    if (!((value) < (limit)))                                                                                          \
    fail_msg("with seed %u, %s is %g", seed, #value, (double)(value))

static const Behaviour usual = {0, .count = 12}, other = {40, .count = 6}, rare = {80, .count = 3};

static unsigned count_phases(const Digest *digest)
{
    unsigned count = 0;
    EACH_ITEM (DigestUsage, usage, digest->usages)
        count += usage->phase == usage->family;
    return count;
}

static uint64_t count_samples(const Digest *digest, Key phase, bool only_dense)
{
    uint64_t samples = 0;
    EACH_ITEM (DigestDetail, detail, digest->details)
        if ((!phase || detail->phase == phase) && (!only_dense || detail->bucket >= DENSE_BUCKETS))
            samples += detail->samples;
    return samples;
}

static const DigestUsage *briefest_phase(const Digest *digest)
{
    const DigestUsage *briefest = NULL;
    EACH_ITEM (DigestUsage, usage, digest->usages)
        briefest = !briefest || usage->cpu_ns < briefest->cpu_ns ? usage : briefest;
    return briefest;
}

static Behaviour steady(G_GNUC_UNUSED double moment, G_GNUC_UNUSED GRand *random)
{
    return usual;
}

static Behaviour steady_and_flat(G_GNUC_UNUSED double moment, G_GNUC_UNUSED GRand *random)
{
    return (Behaviour){0, .count = 2000};
}

static Behaviour steady_and_narrow(G_GNUC_UNUSED double moment, G_GNUC_UNUSED GRand *random)
{
    return (Behaviour){0, .count = 2};
}

/* The mix wobbles from one interval to the next, and now and then something else runs for a moment. */
static Behaviour noisy(double moment, GRand *random)
{
    double wobble = (double)(key_with_number((Key)moment, 7) % 100) / 100;
    if (g_rand_double(random) < 0.03)
        return (Behaviour){g_rand_int_range(random, 100, 400), .count = 1};
    return g_rand_double(random) < 0.2 + 0.2 * wobble ? other : usual;
}

static void a_steady_program_has_one_phase_and_noise_makes_no_more(G_GNUC_UNUSED void **state)
{
    Script *scripts[] = {steady, steady_and_flat, steady_and_narrow, noisy};
    for (size_t i = 0; i < G_N_ELEMENTS(scripts); i++) {
        EACH_SEED
        {
            g_auto(Simulation) simulation = simulation_new(scripts[i], POLICY_PHASE, seed);
            simulation.threads = seed % 4 ? 1 : 6;
            simulate(&simulation, 1000);
            g_autoptr(Digest) batch = simulation_take(&simulation);
            assert_below(batch->usages->len, 2);
            assert_below(simulation.profiled, 1000 / 100);
        }
    }
}

/* A hundredth of the time, at moments that fit no interval. */
static Behaviour with_rare_phase(double moment, G_GNUC_UNUSED GRand *random)
{
    return fmod(moment + 100, 300.3) < 3 ? rare : usual;
}

static void a_rare_phase_is_caught_and_profiled(G_GNUC_UNUSED void **state)
{
    EACH_SEED
    {
        g_auto(Simulation) simulation = simulation_new(with_rare_phase, POLICY_PHASE, seed);
        simulate(&simulation, 1000);
        g_autoptr(Digest) batch = simulation_take(&simulation);
        assert_int_equal(count_phases(batch), 2);
        assert_in_range(briefest_phase(batch)->intervals, 7, 12);
        assert_true(count_samples(batch, briefest_phase(batch)->phase, true) >= 80);
        assert_below(simulation_error(&simulation, batch, 0), 0.03);
    }
}

static Behaviour with_blip(double moment, G_GNUC_UNUSED GRand *random)
{
    return (unsigned)moment % 20 == 19 ? rare : usual;
}

/* By the time that it is seen it is over, so only a forecast can have the detail on in time. */
static void a_phase_of_one_interval_is_foreseen(G_GNUC_UNUSED void **state)
{
    EACH_SEED
    {
        g_auto(Simulation) simulation = simulation_new(with_blip, POLICY_PHASE, seed);
        simulate(&simulation, 300);
        g_autoptr(Digest) batch = simulation_take(&simulation);
        assert_int_equal(count_phases(batch), 2);
        assert_true(count_samples(batch, briefest_phase(batch)->phase, true) >= 80);
    }
}

static Behaviour taking_turns(double moment, G_GNUC_UNUSED GRand *random)
{
    double turn = fmod(moment, 37.5);
    return turn < 21.5 ? usual : turn < 32 ? other : rare;
}

static void phases_that_take_turns_are_rebuilt_from_a_fiftieth_of_the_intervals(G_GNUC_UNUSED void **state)
{
    EACH_SEED
    {
        g_auto(Simulation) simulation = simulation_new(taking_turns, POLICY_PHASE, seed);
        simulate(&simulation, 900);
        g_autoptr(Digest) batch = simulation_take(&simulation);
        assert_below(count_phases(batch), 5);
        assert_below(2, count_phases(batch));
        assert_below(simulation.profiled, 900 / 50);
        assert_below(simulation_error(&simulation, batch, 0), 0.03);
    }
}

static Behaviour two_pure_ones(double moment, G_GNUC_UNUSED GRand *random)
{
    return (Behaviour){fmod(moment, 19) < 11.4 ? 0 : 40, .count = 1};
}

/* Its signature has a trace of its neighbour's, which its own pure intervals then all lack. */
static void a_phase_is_not_split_by_the_intervals_that_straddled_into_it(G_GNUC_UNUSED void **state)
{
    g_auto(Simulation) simulation = simulation_new(two_pure_ones, POLICY_PHASE, 1);
    simulation.threads = 2;
    simulate(&simulation, 200);
    g_autoptr(Digest) batch = simulation_take(&simulation);
    assert_int_equal(count_phases(batch), 2);
}

static Behaviour with_brief_processes(double moment, G_GNUC_UNUSED GRand *random)
{
    return fmod(moment, 3.7) > 3.5 ? (Behaviour){80, 3, .is_brief = true} : usual;
}

static void brief_processes_are_sought_until_they_are_seen(G_GNUC_UNUSED void **state)
{
    EACH_SEED
    {
        g_auto(Simulation) simulation = simulation_new(with_brief_processes, POLICY_PHASE, seed);
        simulate(&simulation, 700);
        g_autoptr(Digest) batch = simulation_take(&simulation);
        assert_below(simulation.profiled, 700 / 20);
        assert_below(simulation_error(&simulation, batch, 0), 0.04);
    }
}

/* The second interval, which is the first to be profiled, ends in other code. */
static Behaviour straddling(double moment, G_GNUC_UNUSED GRand *random)
{
    return moment >= 1.65 && moment < 2 ? rare : (Behaviour){0, .count = 2};
}

static void an_interval_that_straddles_two_behaviours_is_no_representative(G_GNUC_UNUSED void **state)
{
    EACH_SEED
    {
        g_auto(Simulation) simulation = simulation_new(straddling, POLICY_PHASE, seed);
        simulate(&simulation, 1);
        assert_int_equal(watcher_next_depth(simulation.watcher), DEPTH_DENSE);
        simulate(&simulation, 40);
        g_autoptr(Digest) batch = simulation_take(&simulation);
        assert_true(count_samples(batch, 0, true) >= 80);
        EACH_ITEM (DigestDetail, detail, batch->details)
            if (detail->bucket >= DENSE_BUCKETS)
                assert_below(digest_function(batch, digest_frame(batch, detail->stack)->function)->entry_addr,
                             100 + rare.first);
    }
}

/* Too slowly for any change to show: other code takes over in the course of ten minutes. */
static Behaviour drifting(double moment, GRand *random)
{
    return g_rand_double(random) < (moment - 1500) / 6000 ? other : usual;
}

static void a_phase_that_drifts_is_profiled_afresh(G_GNUC_UNUSED void **state)
{
    for (unsigned seed = 1; seed <= 3; seed++) {
        g_auto(Simulation) simulation = simulation_new(drifting, POLICY_PHASE, seed);
        simulate(&simulation, 6000);
        digest_free(simulation_take(&simulation));
        simulate(&simulation, 600);
        g_autoptr(Digest) batch = simulation_take(&simulation);
        assert_below(count_phases(simulation.seen), 2);
        assert_below(2, simulation.seen->usages->len);
        assert_below(simulation_error(&simulation, batch, 6000), 0.05);
    }
}

static void a_known_phase_costs_no_more_stacks(G_GNUC_UNUSED void **state)
{
    unsigned seed = 1;
    g_auto(Simulation) simulation = simulation_new(steady, POLICY_PHASE, seed);
    simulate(&simulation, 1500);
    digest_free(simulation_take(&simulation));
    assert_int_equal(watcher_next_depth(simulation.watcher), DEPTH_SIGNATURE);
    simulate(&simulation, 600);
    g_autoptr(Digest) batch = simulation_take(&simulation);
    assert_int_equal(batch->details->len, 0);
    assert_below(simulation_error(&simulation, batch, 1500), 0.03);
}

static GArray *list_held(const Digest *digest)
{
    GArray *held = g_array_new(FALSE, FALSE, sizeof(HeldPhase));
    EACH_ITEM (DigestUsage, usage, digest->usages)
        g_array_append_vals(
            held, &(HeldPhase){usage->phase, count_samples(digest, usage->phase, false), usage->signature}, 1);
    return held;
}

static Behaviour usual_then_other(double moment, G_GNUC_UNUSED GRand *random)
{
    return moment < 300 ? usual : other;
}

static void a_device_pays_only_for_phases_that_the_collector_lacks(G_GNUC_UNUSED void **state)
{
    g_auto(Simulation) first = simulation_new(steady, POLICY_PHASE, 100);
    simulate(&first, 1500);
    g_autoptr(Digest) sent = simulation_take(&first);
    g_autoptr(GArray) held = list_held(sent);
    Key known = g_array_index(held, HeldPhase, 0).phase;
    EACH_SEED
    {
        g_auto(Simulation) device = simulation_new(usual_then_other, POLICY_PHASE, seed);
        bool is_told_in_time = seed % 2;
        if (is_told_in_time)
            watcher_learn(device.watcher, g_array_ref(held));
        simulate(&device, 600);
        g_autoptr(Digest) own = simulation_take(&device);
        g_autoptr(Aliases) aliases = aliases_new();
        g_autoptr(Digest) batch = digest_defer(own, held, aliases);
        assert_int_equal(batch->usages->len, 2);
        assert_int_equal(digest_usage(batch, known)->intervals, 300);
        assert_int_equal(count_samples(batch, known, false), 0);
        assert_true(count_samples(batch, 0, false) >= 3000);
        assert_true(!is_told_in_time || digest_usage(own, known)->intervals_profiled == 0);
    }
}

/* The second phase takes an eighth of the time. */
static Behaviour mostly_usual(double moment, G_GNUC_UNUSED GRand *random)
{
    return fmod(moment, 80) < 70 ? usual : other;
}

static void a_minor_phase_is_left_to_the_device_that_met_it_first(G_GNUC_UNUSED void **state)
{
    g_auto(Simulation) founder = simulation_new(mostly_usual, POLICY_PHASE, 100);
    g_autoptr(Aliases) founders_aliases = aliases_new();
    g_autoptr(GArray) nothing = g_array_new(FALSE, FALSE, sizeof(HeldPhase));
    simulate(&founder, 2400);
    g_autoptr(Digest) first = simulation_take(&founder);
    digest_free(digest_defer(first, nothing, founders_aliases));
    g_autoptr(GArray) held = list_held(first);
    Key minor = briefest_phase(first)->phase;
    assert_in_range(count_samples(first, minor, false), ENOUGH_SAMPLES / 4, ENOUGH_SAMPLES / 2);

    watcher_learn(founder.watcher, g_array_ref(held));
    simulate(&founder, 800);
    g_autoptr(Digest) second = simulation_take(&founder);
    g_autoptr(Digest) sent = digest_defer(second, held, founders_aliases);
    assert_true(count_samples(sent, minor, false) >= 800);
    EACH_SEED
    {
        g_auto(Simulation) device = simulation_new(mostly_usual, POLICY_PHASE, seed);
        bool is_told_in_time = seed % 2;
        if (is_told_in_time)
            watcher_learn(device.watcher, g_array_ref(held));
        simulate(&device, 800);
        g_autoptr(Digest) own = simulation_take(&device);
        g_autoptr(Aliases) aliases = aliases_new();
        g_autoptr(Digest) batch = digest_defer(own, held, aliases);
        assert_in_range(digest_usage(batch, minor)->intervals, 95, 105);
        assert_int_equal(is_told_in_time ? own->details->len : batch->details->len, 0);
    }
}

static void what_a_collector_has_lost_is_profiled_again(G_GNUC_UNUSED void **state)
{
    g_auto(Simulation) simulation = simulation_new(steady, POLICY_PHASE, 1);
    simulate(&simulation, 1500);
    g_autoptr(Digest) lost = simulation_take(&simulation);
    watcher_learn(simulation.watcher, g_array_new(FALSE, FALSE, sizeof(HeldPhase)));
    simulate(&simulation, 100);
    g_autoptr(Digest) batch = simulation_take(&simulation);
    assert_true(count_samples(batch, g_array_index(lost->usages, DigestUsage, 0).phase, false) >= 1000);
}

static void the_baselines_profile_their_share_and_stand_for_all_the_time(G_GNUC_UNUSED void **state)
{
    unsigned seed = 1;
    for (Policy policy = POLICY_PERIODIC; policy <= POLICY_RANDOM; policy++) {
        g_auto(Simulation) simulation = simulation_new(steady, policy, seed);
        simulate(&simulation, 1000);
        g_autoptr(Digest) batch = simulation_take(&simulation);
        assert_in_range(simulation.profiled, policy == POLICY_RANDOM ? 70 : 99, policy == POLICY_RANDOM ? 130 : 101);
        int64_t weight_ns = 0;
        EACH_ITEM (DigestDetail, detail, batch->details)
            weight_ns += detail->weight_ns;
        assert_in_range(weight_ns, 100 * SECONDS - MICROSECONDS, 100 * SECONDS + MICROSECONDS);
        assert_below(simulation_error(&simulation, batch, 0), 0.03);
    }
}

static void time_that_went_unsampled_is_not_billed_to_the_last_stacks(G_GNUC_UNUSED void **state)
{
    g_auto(Simulation) simulation = simulation_new(steady, POLICY_PHASE, 1);
    simulate(&simulation, 10);
    watcher_observe(simulation.watcher, (Interval){SECONDS, 4 * SECONDS, 3 * SECONDS, .unsampled_ns = 3 * SECONDS});
    g_autoptr(Digest) batch = simulation_take(&simulation);
    g_autoptr(GArray) spans = chronicle_spans(simulation.chronicle);
    g_autoptr(Draft) draft = draft_new();
    digest_rebuild(batch, spans, draft);
    assert_int_equal(draft_get(draft, "unprofiled_ns").integer, 3 * SECONDS);
    assert_int_equal(g_array_index(draft->phases, PhaseRow, 0).cpu_ns, SECONDS);
}

static Behaviour ever_new(double moment, G_GNUC_UNUSED GRand *random)
{
    return (Behaviour){(unsigned)moment / 3 * 2, .count = 2};
}

static void a_restless_program_stays_within_the_limits(G_GNUC_UNUSED void **state)
{
    unsigned seed = 1;
    g_auto(Simulation) simulation = simulation_new(ever_new, POLICY_PHASE, seed);
    simulate(&simulation, 5000);
    g_autoptr(Digest) batch = simulation_take(&simulation);
    assert_below(simulation.profiled, 5000 / 10);
    assert_below(count_phases(batch), 49);

    g_autoptr(GArray) spans = chronicle_spans(simulation.chronicle);
    g_autoptr(Draft) draft = draft_new();
    digest_rebuild(batch, spans, draft);
    int64_t timeline_ns = 0;
    int64_t sampled_ns = 0;
    EACH_ITEM (IntervalRow, row, draft->intervals)
        timeline_ns += row->cpu_ns;
    EACH_ITEM (SampleRow, row, draft->samples)
        sampled_ns += row->weight_ns;
    assert_int_equal(draft->intervals->len, 2500);
    assert_int_equal(timeline_ns, 500 * SECONDS);
    assert_in_range(sampled_ns, 500 * SECONDS - MILLISECONDS, 500 * SECONDS + MILLISECONDS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_steady_program_has_one_phase_and_noise_makes_no_more),
        cmocka_unit_test(a_rare_phase_is_caught_and_profiled),
        cmocka_unit_test(a_phase_of_one_interval_is_foreseen),
        cmocka_unit_test(phases_that_take_turns_are_rebuilt_from_a_fiftieth_of_the_intervals),
        cmocka_unit_test(a_phase_is_not_split_by_the_intervals_that_straddled_into_it),
        cmocka_unit_test(brief_processes_are_sought_until_they_are_seen),
        cmocka_unit_test(an_interval_that_straddles_two_behaviours_is_no_representative),
        cmocka_unit_test(a_phase_that_drifts_is_profiled_afresh),
        cmocka_unit_test(a_known_phase_costs_no_more_stacks),
        cmocka_unit_test(a_device_pays_only_for_phases_that_the_collector_lacks),
        cmocka_unit_test(a_minor_phase_is_left_to_the_device_that_met_it_first),
        cmocka_unit_test(what_a_collector_has_lost_is_profiled_again),
        cmocka_unit_test(the_baselines_profile_their_share_and_stand_for_all_the_time),
        cmocka_unit_test(time_that_went_unsampled_is_not_billed_to_the_last_stacks),
        cmocka_unit_test(a_restless_program_stays_within_the_limits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
