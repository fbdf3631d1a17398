/* Probes go in and come out while threads run, or lie blocked, inside the very bytes that are patched. */
#include "support/counts.h"
#include "support/live.h"

enum {
    CALLS = 1000
};

/* The patcher may move the blocked thread or wait for it. Either way the call must then finish properly. */
static void move_probe_around_blocked_call(bool in, uint64_t calls_made)
{
    bool moved = live_try_probe(in);
    live_send(0);
    assert_int_equal(live_receive(), calls_made);
    if (!moved)
        live_set_probe(in);
}

static void assert_blocked_calls_survive(const char *scenario, const char *function, const char *options)
{
    live_start(scenario, function, options_time_calls(options));
    move_probe_around_blocked_call(true, 1);
    uint64_t before = live_probe_calls();
    assert_in_range(before, 0, 1);

    live_send(CALLS);
    live_receive();
    move_probe_around_blocked_call(false, CALLS);
    assert_int_equal(live_probe_calls() - before, CALLS);

    live_send(CALLS);
    live_receive();
    move_probe_around_blocked_call(false, CALLS);
    assert_int_equal(live_probe_calls() - before, CALLS);
    live_finish();
}

static void a_return_address_inside_the_patch_is_respected(void **state)
{
    assert_blocked_calls_survive("blocks_in_call", "calls_at_once", *state);
}

static void a_signal_frame_that_resumes_inside_the_patch_is_respected(void **state)
{
    assert_blocked_calls_survive("blocks_in_handler", "loads_at_once", *state);
}

static void assert_survives_toggling(const char *scenario, const char *function, const char *options, int toggles)
{
    live_start(scenario, function, options_time_calls(options));
    for (int i = 0; i < toggles; i++) {
        live_set_probe(i % 2 == 0);
        g_usleep(50); /* lets the threads get somewhere else */
    }
    live_send(0);
    uint64_t calls_made = live_receive();
    assert_in_range(live_probe_calls(), 1, calls_made);
    live_finish();
}

static void threads_stopped_inside_the_patch_compute_the_same(void **state)
{
    assert_survives_toggling("sixteen_threads", "single_bytes", *state, 10000);
}

/* Sonde runs code on the thread when it first maps its trampolines, hence many fresh starts. */
static void the_red_zone_of_a_running_leaf_is_left_alone(void **state)
{
    for (int start = 0; start < 10; start++)
        assert_survives_toggling("red_zone", "guards_red_zone", *state, 200);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_return_address_inside_the_patch_is_respected),
        cmocka_unit_test(a_signal_frame_that_resumes_inside_the_patch_is_respected),
        cmocka_unit_test(threads_stopped_inside_the_patch_compute_the_same),
        cmocka_unit_test(the_red_zone_of_a_running_leaf_is_left_alone),
    };
    return suite_run(tests, G_N_ELEMENTS(tests), argc, argv);
}
