/* Signals reach a translated program as they would alone, and leave its counts exact. */
#include "support/translated.h"

static void calls_and_instructions_are_exact_under_a_fast_timer(G_GNUC_UNUSED void **state)
{
    assert_counts_are_its_own("interrupted calls");
}

static void calls_and_instructions_are_exact_on_threads_under_a_fast_timer(G_GNUC_UNUSED void **state)
{
    assert_counts_are_its_own("interrupted calls_on_threads");
}

/* A call that the handler abandons before its first instruction was made, but the program never counted it. */
static void a_handler_on_another_stack_may_jump_out_at_any_moment(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run = count_run("", "hazards ticks", 0);
    double calls = run_truth(run, "calls", "counts_itself");
    assert_query_between(run, calls, calls + run_truth(run, "abandoned", "counts_itself"),
                         "SELECT calls FROM functions WHERE function = 'counts_itself'");
}

static void vector_registers_survive_a_handler_that_overwrites_them(G_GNUC_UNUSED void **state)
{
    need_avx512();
    assert_counts_are_its_own("interrupted vectors");
}

static void a_signal_or_a_cancellation_ends_a_loop_that_makes_no_calls(G_GNUC_UNUSED void **state)
{
    assert_runs_as_alone("interrupted endless_loops");
}

static void a_blocked_call_restarts_or_fails_as_alone_and_counts_once(G_GNUC_UNUSED void **state)
{
    assert_runs_as_alone("interrupted blocked_calls");
}

static void a_wait_with_a_mask_of_its_own_gives_handlers_that_mask(G_GNUC_UNUSED void **state)
{
    assert_runs_as_alone("handlers temporary_masks");
}

static void actions_read_back_and_a_one_shot_handler_runs_once(G_GNUC_UNUSED void **state)
{
    assert_runs_as_alone("handlers actions");
}

static void handlers_nest_only_where_the_mask_allows(G_GNUC_UNUSED void **state)
{
    assert_runs_as_alone("handlers nesting");
}

static void queued_real_time_signals_keep_their_order_and_values(G_GNUC_UNUSED void **state)
{
    assert_runs_as_alone("handlers queues");
}

static void a_stack_overflow_is_handled_on_the_alternate_stack(G_GNUC_UNUSED void **state)
{
    assert_runs_as_alone("handlers alternate_stack");
}

static void a_handler_has_fresh_rounding_and_can_unwind_through_its_frame(G_GNUC_UNUSED void **state)
{
    assert_runs_as_alone("handlers frames");
}

static void the_programs_own_breakpoints_reach_its_handler(G_GNUC_UNUSED void **state)
{
    assert_runs_as_alone("hazards own_traps");
}

static void a_load_is_retried_with_the_register_that_its_handler_mended(G_GNUC_UNUSED void **state)
{
    assert_runs_as_alone("hazards relative_prologues");
}

static void threads_exit_and_are_cancelled_with_their_clean_ups(G_GNUC_UNUSED void **state)
{
    assert_runs_as_alone("unwinding-O2 thread_ends");
}

static void a_loop_of_returns_that_pop_their_arguments_still_takes_signals(G_GNUC_UNUSED void **state)
{
    assert_counts_are_its_own("interrupted popping_returns");
}

static void a_handler_that_interrupts_the_plt_keeps_its_own_library_calls(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run = count_run("", "interrupted library_calls", 0);
    assert_some_row(run, "functions WHERE function = 'getppid' AND calls >= 500");
    assert_query_between(run, 0, 0,
                         "SELECT count(*) FROM contexts c JOIN contexts p ON p.id = c.parent"
                         " WHERE c.function = 'getppid' AND p.function != 'asks_for_parent'");
}

static void a_blocked_sigtrap_stays_pending_while_another_signal_is_handled(G_GNUC_UNUSED void **state)
{
    assert_runs_as_alone("handlers pending_trap");
}

static void handlers_outlast_the_first_thread_and_a_spawned_child(G_GNUC_UNUSED void **state)
{
    assert_runs_as_alone("handlers after_first_thread");
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(calls_and_instructions_are_exact_under_a_fast_timer),
        cmocka_unit_test(calls_and_instructions_are_exact_on_threads_under_a_fast_timer),
        cmocka_unit_test(a_handler_on_another_stack_may_jump_out_at_any_moment),
        cmocka_unit_test(vector_registers_survive_a_handler_that_overwrites_them),
        cmocka_unit_test(a_signal_or_a_cancellation_ends_a_loop_that_makes_no_calls),
        cmocka_unit_test(a_blocked_call_restarts_or_fails_as_alone_and_counts_once),
        cmocka_unit_test(a_wait_with_a_mask_of_its_own_gives_handlers_that_mask),
        cmocka_unit_test(actions_read_back_and_a_one_shot_handler_runs_once),
        cmocka_unit_test(handlers_nest_only_where_the_mask_allows),
        cmocka_unit_test(queued_real_time_signals_keep_their_order_and_values),
        cmocka_unit_test(a_stack_overflow_is_handled_on_the_alternate_stack),
        cmocka_unit_test(a_handler_has_fresh_rounding_and_can_unwind_through_its_frame),
        cmocka_unit_test(the_programs_own_breakpoints_reach_its_handler),
        cmocka_unit_test(a_load_is_retried_with_the_register_that_its_handler_mended),
        cmocka_unit_test(threads_exit_and_are_cancelled_with_their_clean_ups),
        cmocka_unit_test(a_loop_of_returns_that_pop_their_arguments_still_takes_signals),
        cmocka_unit_test(a_handler_that_interrupts_the_plt_keeps_its_own_library_calls),
        cmocka_unit_test(a_blocked_sigtrap_stays_pending_while_another_signal_is_handled),
        cmocka_unit_test(handlers_outlast_the_first_thread_and_a_spawned_child),
    };
    return suite_run(tests, G_N_ELEMENTS(tests), argc, argv);
}
