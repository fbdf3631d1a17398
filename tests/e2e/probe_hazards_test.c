/* Probes under coroutines, signals, forks, unwinders and other ordinary code that has broken tracers. */
#include "support/counts.h"

static void coroutines_yield_inside_probed_calls_and_change_threads(void **state)
{
    g_autoptr(Run) run = probe_and_compare(*state, (ProbeCase){.command = "hazards coroutines"});
    /* The scheduler spends 200 us between two turns, none of which is theirs. */
    assert_no_row(run, "functions WHERE function = 'step' AND p90_ns > 50000");
}

static void a_program_that_walks_its_own_stack_sees_the_same_frames(void **state)
{
    assert_probes_are_exact(*state, (ProbeCase){.command = "hazards own_stack"});
}

static void a_probed_dlopen_still_knows_its_caller(void **state)
{
    assert_probes_are_exact(*state, (ProbeCase){.command = "hazards plugin_by_origin"});
}

static void the_clone_that_was_chosen_for_this_cpu_is_counted(void **state)
{
    assert_probes_are_exact(*state, (ProbeCase){.command = "hazards clones"});
}

static void probes_on_the_allocator_and_thread_storage_do_not_recurse(void **state)
{
    const char *also = "-f malloc -f free -f libc:clock_gettime -f __tls_get_addr";
    g_autoptr(Run) run = probe_and_compare(*state, (ProbeCase){"hazards starting_threads", .also_probe = also});
    assert_query_between(run, 4, 8, "SELECT count(*) FROM functions WHERE calls >= 300 AND function != 'step'");
}

static void both_sides_of_a_fork_return_and_each_call_counts_once(void **state)
{
    assert_probes_are_exact(*state, (ProbeCase){.command = "hazards fork_then_exec"});
}

static void the_parent_of_a_vfork_returns_whether_or_not_the_exec_works(void **state)
{
    assert_probes_are_exact(*state, (ProbeCase){"hazards vforks", .also_probe = "-f vfork -f posix_spawn -f execve"});
}

static void the_programs_own_traps_and_blocked_signals_are_untouched(void **state)
{
    assert_probes_are_exact(*state, (ProbeCase){.command = "hazards own_traps"});
}

static void very_deep_recursion_is_counted_and_what_was_not_timed_shows(void **state)
{
    g_autoptr(Run) run = probe_and_compare(*state, (ProbeCase){.command = "hazards deep_recursion"});
    if (options_time_calls(*state))
        assert_query_between(run, 1, 100099, "SELECT calls_timed FROM functions WHERE function = 'descends'");
}

static void the_static_chain_and_the_count_of_vector_arguments_survive(void **state)
{
    assert_probes_are_exact(*state, (ProbeCase){.command = "hazards hidden_arguments"});
}

static void a_hundred_million_tail_calls_need_no_stack(void **state)
{
    assert_probes_are_exact(*state, (ProbeCase){.command = "hazards tail_calls"});
}

/* A call that the handler abandons inside the probe may have been counted there, and never by the program. */
static void a_handler_may_enter_a_probe_again_and_jump_out_of_it(void **state)
{
    g_autoptr(Run) run = run_sonde("probe %s --budget none -f counts_itself -- hazards ticks", (char *)*state);
    double calls = run_truth(run, "calls", "counts_itself");
    assert_query_between(run, calls, calls + run_truth(run, "abandoned", "counts_itself"),
                         "SELECT calls FROM functions WHERE function = 'counts_itself' AND exact");
}

static void relative_and_faulting_instructions_do_the_same_once_moved(void **state)
{
    assert_probes_are_exact(*state, (ProbeCase){.command = "hazards relative_prologues"});
}

static void a_count_of_a_function_that_is_also_inlined_is_called_partial(void **state)
{
    g_autoptr(Run) run = probe_and_compare(*state, (ProbeCase){.command = "hazards partly_inlined"});
    assert_some_row(run, "functions WHERE function = 'sometimes_inlined' AND inlined_too");
    assert_says(run, "1,000\\+.*partial");
}

/* Where the CPU, the kernel or libc has no shadow stacks, this only shows that the landing pads stay. */
static void returns_still_match_with_shadow_stacks_asked_for(void **state)
{
    const char *command = "env GLIBC_TUNABLES=glibc.cpu.hwcaps=SHSTK:glibc.cpu.x86_shstk=on compiled-cet control_flow";
    assert_probes_are_exact(*state, (ProbeCase){.command = command});
}

static void a_go_program_is_declined_and_runs_as_alone(void **state)
{
    g_autoptr(Run) native = run_native("foreign-go");
    g_autoptr(Run) run = run_sonde("probe %s -f main.descend -- foreign-go", (char *)*state);
    assert_same_behaviour(run, native);
    assert_some_row(run, "skipped WHERE what = 'main.descend' AND reason LIKE '%%Go program%%'");
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(coroutines_yield_inside_probed_calls_and_change_threads),
        cmocka_unit_test(a_program_that_walks_its_own_stack_sees_the_same_frames),
        cmocka_unit_test(a_probed_dlopen_still_knows_its_caller),
        cmocka_unit_test(the_clone_that_was_chosen_for_this_cpu_is_counted),
        cmocka_unit_test(probes_on_the_allocator_and_thread_storage_do_not_recurse),
        cmocka_unit_test(both_sides_of_a_fork_return_and_each_call_counts_once),
        cmocka_unit_test(the_parent_of_a_vfork_returns_whether_or_not_the_exec_works),
        cmocka_unit_test(the_programs_own_traps_and_blocked_signals_are_untouched),
        cmocka_unit_test(very_deep_recursion_is_counted_and_what_was_not_timed_shows),
        cmocka_unit_test(the_static_chain_and_the_count_of_vector_arguments_survive),
        cmocka_unit_test(a_hundred_million_tail_calls_need_no_stack),
        cmocka_unit_test(a_handler_may_enter_a_probe_again_and_jump_out_of_it),
        cmocka_unit_test(relative_and_faulting_instructions_do_the_same_once_moved),
        cmocka_unit_test(a_count_of_a_function_that_is_also_inlined_is_called_partial),
        cmocka_unit_test(returns_still_match_with_shadow_stacks_asked_for),
        cmocka_unit_test(a_go_program_is_declined_and_runs_as_alone),
    };
    return suite_run(tests, G_N_ELEMENTS(tests), argc, argv);
}
