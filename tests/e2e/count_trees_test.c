/* Calling-context trees equal those that the rules of docs/count.md give.
 *
 * Only the program's own functions show: what libc calls back hangs from the caller of libc. */
#include "support/translated.h"
#include "support/trees.h"

static void assert_tree(const Run *run, const char *program, const char *expected)
{
    g_autofree char *label =
        g_strdup_printf("CASE WHEN module = '%s' AND f.function NOT GLOB '*@plt' THEN f.function END", program);
    assert_labelled_tree(run, label, expected);
}

/* Runs the scenario that `expected` starts with. */
static Run *count_scenario(const char *expected)
{
    g_autofree char *command = g_strdup_printf("trees %.*s", (int)strcspn(expected, "="), expected);
    Run *run = count_and_compare(command, 0);
    assert_tree(run, "trees", expected);
    return run;
}

static void assert_scenario(const char *expected)
{
    run_free(count_scenario(expected));
}

static void assert_sites(const Run *run, const char *function, const char *expected)
{
    g_autofree char *sites = query_lines(run, "SELECT site FROM contexts WHERE function = %Q ORDER BY 1", function);
    assert_same_lines(run, sites, expected);
}

static void calls_from_two_sites_are_two_contexts(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run = count_scenario("two_sites=1(calls_thrice=1(returns=3) calls_thrice=1(returns=3) returns=1)");
    assert_sites(run, "calls_thrice", "5\n10\n");
    /* 4 of its own, 8 in each call of calls_thrice, and 7 returns. */
    assert_some_row(run, "functions WHERE function = 'two_sites' AND total_instructions = 27");
}

static void a_tail_call_of_any_kind_is_a_child_of_the_function_that_jumps(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run =
        count_scenario("tail_calls=1(afterwards=1 jumps_directly=5(returns=5) jumps_if_odd=5(returns=3)"
                       " jumps_indirectly=5(jumps_directly=5(returns=5)))");
    assert_sites(run, "returns", "1\n1\n3\n");
}

static void a_hundred_million_tail_calls_make_two_contexts(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run = count_and_compare("hazards tail_calls", 0);
    assert_query_between(run, 2, 2, "SELECT count(*) FROM contexts WHERE function IN ('pings', 'pongs')");
}

static void a_jump_into_another_function_or_to_its_own_entry_is_no_call(G_GNUC_UNUSED void **state)
{
    assert_scenario("other_jumps=1(afterwards=1 loops_to_entry=1 uses_side_door=1(has_side_door=0(returns=1)))");
}

static void direct_recursion_folds_into_the_first_call(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run = count_scenario("direct_recursion=1(afterwards=1 descends=10(^descends=9 leaf=10))");
    assert_some_row(run, "functions d, functions l WHERE d.function = 'descends' AND l.function = 'leaf'"
                         " AND d.total_instructions = d.self_instructions + l.self_instructions");
}

static void mutual_recursion_folds_into_the_ancestor(G_GNUC_UNUSED void **state)
{
    assert_scenario("mutual_recursion=1(afterwards=1 pings=6(leaf=6 pongs=5(^pings=5 afterwards=5)))");
}

static void very_deep_recursion_and_a_tiny_stack_are_counted(G_GNUC_UNUSED void **state)
{
    assert_runs_as_alone("hazards deep_recursion");
}

static void an_exception_goes_on_in_the_contexts_of_its_clean_ups_and_catchers(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run = count_and_compare("catching", 0);
    assert_tree(run, "catching",
                "main=1(catches=7(recovers=3 rethrows=7(recovers=3"
                " unwinds=7(cleans_up=3 cleans_up=4 throws=7))) cleans_up=1)");
}

static void exceptions_cross_libraries_and_leave_no_frames_behind(G_GNUC_UNUSED void **state)
{
    static const char *const commands[] = {"unwinding-O0 exceptions", "unwinding-clang exceptions",
                                           "unwinding-static-libgcc exceptions", "unwinding-static exceptions"};
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        g_autoptr(Run) run = count_and_compare(commands[i], 0);
        assert_no_row(run, "calls JOIN contexts ON id = callee_context WHERE function = 'catches' AND folded");
    }
}

static void a_long_jump_goes_on_in_the_context_that_it_lands_in(G_GNUC_UNUSED void **state)
{
    assert_scenario("long_jump=1(afterwards=1 lands=3(afterwards=3 is_abandoned=3(jumps_out=3)))");
}

static void a_million_long_jumps_take_no_more_memory(G_GNUC_UNUSED void **state)
{
    assert_runs_as_alone("long_jumps");
}

static void a_handler_is_a_child_of_the_interrupted_instruction(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run = count_scenario("handler=1(afterwards=1 traps=3(skips_trap=3(leaf=3)))");
    assert_sites(run, "skips_trap", "1\n");
}

static void a_long_jump_out_of_a_handler_leaves_the_interrupted_frames_too(G_GNUC_UNUSED void **state)
{
    assert_scenario("handler_that_jumps=1(afterwards=1 traps=3(escapes=3(jumps_out=3)))");
}

static void a_coroutine_stays_under_the_function_that_started_it(G_GNUC_UNUSED void **state)
{
    assert_scenario("two_coroutines=1(prepare_coroutine=1 prepare_coroutine=1 resumes=7(afterwards=7)"
                    " starts=2(consumes=1(yields=4(leaf=3)) produces=1(yields=5(leaf=4))))");
}

static void a_coroutine_takes_its_chain_to_another_thread(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run = count_scenario("moved_coroutine=0(starts=0(produces=0(yields=3(leaf=3))))"
                                        " moved_coroutine=1(prepare_coroutine=1 starts=1(produces=1(yields=1)))");
    assert_tree(run, "trees", "resumes_elsewhere=1(resumes=3(afterwards=3))");
    assert_some_row(run, "contexts WHERE function = 'leaf' AND thread != process");
}

static void a_forked_child_has_its_parents_chain_without_the_calls(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run =
        count_scenario("forked=0(afterwards=5 forks=0(leaf=1)) forked=1(afterwards=2 forks=1(leaf=1))");
    assert_query_between(run, 2, 2, "SELECT count(DISTINCT process) FROM contexts WHERE function = 'forked'");
}

#define CHILDREN_OF(function)                                                                                          \
    "contexts c JOIN functions f ON f.id = c.function_id WHERE parent IN"                                              \
    " (SELECT id FROM contexts WHERE function = '" function "')"

static void a_call_through_the_plt_is_a_child_of_its_caller_with_the_binding_beside_it(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run = count_scenario("library_calls=1(afterwards=1)");
    assert_some_row(run, CHILDREN_OF("library_calls") " AND c.function GLOB '*getppid' AND c.calls = 5");
    assert_some_row(run, CHILDREN_OF("library_calls") " AND c.function = 'trees@plt'");
    assert_query_between(run, 1, 1, "SELECT count(*) FROM contexts WHERE function GLOB '*getppid'");
    assert_no_row(run, CHILDREN_OF("library_calls") " AND module GLOB 'ld-*'");
    assert_some_row(run, CHILDREN_OF("trees@plt") " AND module GLOB 'ld-*' AND c.calls = 1 AND parent IN"
                                                  " (SELECT c.id FROM " CHILDREN_OF("library_calls") ")");
}

static void a_retpoline_is_a_tail_call(G_GNUC_UNUSED void **state)
{
    assert_scenario("retpolines=1(afterwards=1 retpoline=4(jumps_directly=4(returns=4)))");
}

static void a_call_that_only_fetches_its_address_is_no_call(G_GNUC_UNUSED void **state)
{
    assert_scenario("call_and_pop=1(afterwards=1 finds_own_address=4(returns=4))");
}

static void a_return_to_a_pushed_address_is_a_jump(G_GNUC_UNUSED void **state)
{
    assert_scenario(
        "push_and_return=1(afterwards=1 returns_into_another=4(returns=4) returns_into_itself=4(returns=4))");
}

static void a_return_past_its_caller_leaves_both_frames(G_GNUC_UNUSED void **state)
{
    assert_scenario("skipped_return=1(afterwards=1 is_dropped=1(drops_its_caller=1))");
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(calls_from_two_sites_are_two_contexts),
        cmocka_unit_test(a_tail_call_of_any_kind_is_a_child_of_the_function_that_jumps),
        cmocka_unit_test(a_hundred_million_tail_calls_make_two_contexts),
        cmocka_unit_test(a_jump_into_another_function_or_to_its_own_entry_is_no_call),
        cmocka_unit_test(direct_recursion_folds_into_the_first_call),
        cmocka_unit_test(mutual_recursion_folds_into_the_ancestor),
        cmocka_unit_test(very_deep_recursion_and_a_tiny_stack_are_counted),
        cmocka_unit_test(an_exception_goes_on_in_the_contexts_of_its_clean_ups_and_catchers),
        cmocka_unit_test(exceptions_cross_libraries_and_leave_no_frames_behind),
        cmocka_unit_test(a_long_jump_goes_on_in_the_context_that_it_lands_in),
        cmocka_unit_test(a_million_long_jumps_take_no_more_memory),
        cmocka_unit_test(a_handler_is_a_child_of_the_interrupted_instruction),
        cmocka_unit_test(a_long_jump_out_of_a_handler_leaves_the_interrupted_frames_too),
        cmocka_unit_test(a_coroutine_stays_under_the_function_that_started_it),
        cmocka_unit_test(a_coroutine_takes_its_chain_to_another_thread),
        cmocka_unit_test(a_forked_child_has_its_parents_chain_without_the_calls),
        cmocka_unit_test(a_call_through_the_plt_is_a_child_of_its_caller_with_the_binding_beside_it),
        cmocka_unit_test(a_retpoline_is_a_tail_call),
        cmocka_unit_test(a_call_that_only_fetches_its_address_is_no_call),
        cmocka_unit_test(a_return_to_a_pushed_address_is_a_jump),
        cmocka_unit_test(a_return_past_its_caller_leaves_both_frames),
    };
    return suite_run(tests, G_N_ELEMENTS(tests), argc, argv);
}
