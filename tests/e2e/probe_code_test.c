/* Probes in code of every shape leave the program's results alone and count each call once. */
#include "support/counts.h"

static const char *const compiled_builds[] = {
    "compiled-gcc-O0",   "compiled-gcc-O2", "compiled-gcc-Os", "compiled-clang-O0", "compiled-clang-O2",
    "compiled-clang-Os", "compiled-cet",    "compiled-fixed",  "compiled-static",   "compiled-static-pie",
};

static const char *const unwinding_builds[] = {
    "unwinding-O0", "unwinding-O2", "unwinding-clang", "unwinding-static-libgcc", "unwinding-static",
};

static void a_loop_into_the_first_bytes_is_no_new_call(void **state)
{
    assert_probes_are_exact(*state, (ProbeCase){.command = "odd_code loops"});
}

static void a_jump_from_another_function_into_the_first_bytes_still_works(void **state)
{
    assert_probes_are_exact(*state, (ProbeCase){.command = "odd_code side_entry", .may_decline = "*"});
}

/* libc calls memcpy too, though far less often than the program does. Counting mempcpy would give four times as many.
 */
static void assert_memcpy_counted_or_declined(const Run *run, const char *functions)
{
    double calls = run_truth(run, "calls", "memcpy");
    if (query_number(run, "SELECT total(calls) FROM functions WHERE %s", functions) > 0)
        assert_query_between(run, calls, calls * 1.1, "SELECT sum(calls) FROM functions WHERE %s", functions);
    else
        assert_some_row(run, "skipped WHERE what GLOB '__mem*' OR what = printf('libc.so.6+0x%%x', %lld)",
                        strstr(run->output, "address") ? (long long)run_truth(run, "address", "memcpy") : 0);
}

static void mempcpy_works_while_memcpy_is_probed(void **state)
{
    g_autoptr(Run) native = run_native("copies-static");
    g_autoptr(Run) run =
        run_sonde("probe %s --budget none -f __memcpy_* -f __memmove_* -- copies-static", (char *)*state);
    assert_same_behaviour(run, native);
    assert_memcpy_counted_or_declined(run, "function GLOB '__mem*'");
}

static void all_of_libc_can_be_probed_at_once(void **state)
{
    g_autoptr(Run) native = run_native("copies");
    g_autoptr(Run) run = run_sonde("probe %s --budget none -f libc.so.6:* -- copies", (char *)*state);
    assert_same_behaviour(run, native);
    assert_some_row(run, "functions WHERE function GLOB '*getppid' AND exact AND calls = %f",
                    run_truth(run, "calls", "getppid"));
    g_autofree char *chosen = g_strdup_printf("address = %.0f", run_truth(run, "address", "memcpy"));
    assert_memcpy_counted_or_declined(run, chosen);
}

static void tiny_functions_packed_tight_leave_their_neighbours_intact(void **state)
{
    assert_probes_are_exact(*state, (ProbeCase){.command = "odd_code tiny_tight", .may_decline = "*"});
}

static void tiny_functions_followed_by_padding_are_counted(void **state)
{
    assert_probes_are_exact(*state, (ProbeCase){.command = "odd_code tiny_padded"});
}

static void table_targets_three_bytes_apart_give_the_right_cases(void **state)
{
    assert_probes_are_exact(*state, (ProbeCase){.command = "odd_code close_table_targets", .may_not_time = "*"});
}

static void targets_computed_without_a_table_give_the_right_cases(void **state)
{
    assert_probes_are_exact(*state, (ProbeCase){.command = "odd_code close_computed_targets", .may_decline = "*"});
}

static void data_after_a_return_is_not_taken_for_padding(void **state)
{
    assert_probes_are_exact(*state, (ProbeCase){.command = "odd_code tables_in_code", .may_decline = "*"});
}

static void a_routine_entered_by_a_jump_keeps_its_stack_and_red_zone(void **state)
{
    assert_probes_are_exact(*state, (ProbeCase){.command = "odd_code private_convention", .may_decline = "*"});
}

static void a_call_in_the_first_bytes_returns_to_its_caller(void **state)
{
    assert_probes_are_exact(*state, (ProbeCase){.command = "odd_code early_calls", .may_not_time = "*"});
}

/* Three calls in four leave through the cold part, so most are timed only if its exits are the parent's. */
static void a_cold_part_belongs_to_its_parent(void **state)
{
    g_autoptr(Run) symbols = run_native("nm " PROGRAMS_DIR "/cold_parts");
    assert_non_null(strstr(symbols->output, "split_rejoins.cold"));
    assert_non_null(strstr(symbols->output, "split_returns.cold"));

    g_autoptr(Run) run = probe_and_compare(*state, (ProbeCase){.command = "cold_parts", .also_probe = "-f split_*"});
    assert_no_row(run, "functions WHERE function GLOB '*.cold*'");
    if (options_time_calls(*state))
        assert_no_row(run, "functions WHERE function GLOB 'split_*' AND coalesce(calls_timed, 0) < calls / 2");
}

static void assert_exact_in_each_compiled_build(const char *options, const char *scenario)
{
    for (size_t i = 0; i < G_N_ELEMENTS(compiled_builds); i++) {
        g_autofree char *command = g_strjoin(" ", compiled_builds[i], scenario, NULL);
        /* Code built for size has no padding, so a tiny function may have no room for its jumps. Nor may a switch
         * whose cases each return within four bytes, for those that time it. */
        bool is_packed = g_str_has_suffix(compiled_builds[i], "-Os");
        assert_probes_are_exact(options, (ProbeCase){.command = command,
                                                     .may_decline = is_packed ? "*calls_pointer" : NULL,
                                                     .may_not_time = is_packed ? "*" : "dense_switch"});
    }
}

static void switches_loops_tail_calls_and_recursion_are_never_declined(void **state)
{
    assert_exact_in_each_compiled_build(*state, "control_flow");
}

static void values_that_a_caller_keeps_in_scratch_registers_survive(void **state)
{
    assert_exact_in_each_compiled_build(*state, "live_registers");
}

static void floating_point_arguments_and_results_keep_every_bit(void **state)
{
    assert_exact_in_each_compiled_build(*state, "floats");
}

static void every_general_register_and_flag_survives(void **state)
{
    assert_probes_are_exact(*state, (ProbeCase){.command = "machine_state general"});
}

static void a_result_in_the_carry_flag_and_a_set_direction_flag_survive(void **state)
{
    assert_probes_are_exact(*state, (ProbeCase){.command = "machine_state flags"});
}

static void avx_registers_survive(void **state)
{
    if (!__builtin_cpu_supports("avx"))
        test_skip("AVX registers: this CPU has none");
    assert_probes_are_exact(*state, (ProbeCase){.command = "machine_state avx"});
}

static void avx512_registers_and_masks_survive(void **state)
{
    if (!__builtin_cpu_supports("avx512f"))
        test_skip("AVX-512 registers: this CPU has none");
    assert_probes_are_exact(*state, (ProbeCase){.command = "machine_state avx512"});
}

static void exceptions_cross_probed_frames_and_close_them(void **state)
{
    for (size_t i = 0; i < G_N_ELEMENTS(unwinding_builds); i++) {
        g_autofree char *command = g_strjoin(" ", unwinding_builds[i], "exceptions", NULL);
        g_autoptr(Run) run = probe_and_compare(*state, (ProbeCase){.command = command});
        /* Every other call throws. Were the abandoned frames left open, those calls of the catcher would go untimed. */
        if (options_time_calls(*state))
            assert_some_row(run, "functions WHERE function = 'catches' AND calls_timed > 0.6 * calls");
    }
}

static void threads_exit_and_are_cancelled_under_probed_frames(void **state)
{
    for (size_t i = 0; i < G_N_ELEMENTS(unwinding_builds); i++) {
        g_autofree char *command = g_strjoin(" ", unwinding_builds[i], "thread_ends", NULL);
        assert_probes_are_exact(*state, (ProbeCase){.command = command, .may_not_time = "*"});
    }
}

static void a_million_long_jumps_leave_no_frames_behind(void **state)
{
    g_autoptr(Run) run = probe_and_compare(*state, (ProbeCase){.command = "long_jumps"});
    if (options_time_calls(*state))
        assert_some_row(run, "functions WHERE function = 'sleeps_then_jumps' AND calls_timed > 0 AND min_ns > %f",
                        0.8 * run_truth(run, "least_ns", "sleeps_then_jumps"));
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_loop_into_the_first_bytes_is_no_new_call),
        cmocka_unit_test(a_jump_from_another_function_into_the_first_bytes_still_works),
        cmocka_unit_test(mempcpy_works_while_memcpy_is_probed),
        cmocka_unit_test(all_of_libc_can_be_probed_at_once),
        cmocka_unit_test(tiny_functions_packed_tight_leave_their_neighbours_intact),
        cmocka_unit_test(tiny_functions_followed_by_padding_are_counted),
        cmocka_unit_test(table_targets_three_bytes_apart_give_the_right_cases),
        cmocka_unit_test(targets_computed_without_a_table_give_the_right_cases),
        cmocka_unit_test(data_after_a_return_is_not_taken_for_padding),
        cmocka_unit_test(a_routine_entered_by_a_jump_keeps_its_stack_and_red_zone),
        cmocka_unit_test(a_call_in_the_first_bytes_returns_to_its_caller),
        cmocka_unit_test(a_cold_part_belongs_to_its_parent),
        cmocka_unit_test(switches_loops_tail_calls_and_recursion_are_never_declined),
        cmocka_unit_test(values_that_a_caller_keeps_in_scratch_registers_survive),
        cmocka_unit_test(floating_point_arguments_and_results_keep_every_bit),
        cmocka_unit_test(every_general_register_and_flag_survives),
        cmocka_unit_test(a_result_in_the_carry_flag_and_a_set_direction_flag_survive),
        cmocka_unit_test(avx_registers_survive),
        cmocka_unit_test(avx512_registers_and_masks_survive),
        cmocka_unit_test(exceptions_cross_probed_frames_and_close_them),
        cmocka_unit_test(threads_exit_and_are_cancelled_under_probed_frames),
        cmocka_unit_test(a_million_long_jumps_leave_no_frames_behind),
    };
    return suite_run(tests, G_N_ELEMENTS(tests), argc, argv);
}
