/* Loops that mislead a dependence profiler. The state names the build: O0, O2 or avx2, which is -O3 as well. */
#include "support/flow.h"

static bool is_build(void **state, const char *build)
{
    return g_str_equal(*state, build);
}

static const Run *followed(void **state)
{
    if (is_build(state, "avx2"))
        need_avx2();
    return flow_shared("dependences-%s", (const char *)*state);
}

static void assert_between(const Run *run, const char *loop, const char *kind, const char *from, const char *to)
{
    assert_serial(run, loop);
    assert_dependence(run, loop, "blocking AND kind = %Q AND from_line = %d AND to_line = %d", kind, line_of(from),
                      line_of(to));
}

static void a_sum_whose_steps_are_used_is_no_reduction(void **state)
{
    assert_serial(followed(state), "sum_of_sums");
    assert_serial(followed(state), "prefix_sum");
}

static void reading_the_next_element_is_a_write_after_read(void **state)
{
    const Run *run = followed(state);
    assert_between(run, "pull_from_next", "WAR", "pull", "pull");
    assert_dependence(run, "pull_from_next", "distance = 1 AND exact AND through = 'memory'");
    assert_no_row(run, "dependences WHERE loop = %d AND kind != 'WAR'", loop_of(run, "pull_from_next"));
    if (is_build(state, "O0"))
        assert_dependence(run, "pull_from_next", "count = 98");
}

static void a_block_is_named_by_its_allocation(void **state)
{
    assert_dependence(followed(state), "pull_from_next", "variable = 'a, a block from make_numbers (dependences.c:%d)'",
                      line_of("allocation"));
}

static void each_level_of_a_triangular_multiply_has_its_own_verdict(void **state)
{
    const Run *run = followed(state);
    assert_serial(run, "triangle_rows");
    assert_dependence(run, "triangle_rows", "kind = 'WAR' AND distance = 1");
    assert_parallel(run, "triangle_columns");
    assert_reduction(run, "triangle_terms", "+");
}

static void a_histogram_is_a_reduction_of_its_array(void **state)
{
    assert_reduction(followed(state), "histogram", "+");
    assert_loop(followed(state), "histogram", "clause LIKE '%%reduction(+:levels%%'");
}

static void a_statement_between_levels_belongs_to_the_outer_one(void **state)
{
    const Run *run = followed(state);
    assert_between(run, "between_outer", "RAW", "between", "between");
    assert_dependence(run, "between_outer", "distance = 2 AND count = 17");
    assert_parallel(run, "between_inner");
    if (is_build(state, "O0"))
        assert_some_row(run, "flows WHERE from_line = %d AND to_line = %d AND count = 19 * 21", line_of("between"),
                        line_of("between_inner") + 1);
}

static void a_callees_frame_carries_nothing(void **state)
{
    assert_parallel(followed(state), "callee_scratch");
}

static void a_scratch_array_is_listed_as_private(void **state)
{
    assert_parallel(followed(state), "own_scratch");
    assert_variable(followed(state), "own_scratch", "variable = 'work' AND role = 'private'");
    assert_loop(followed(state), "own_scratch", "clause GLOB '* private(*work*)*'");
}

static void an_inner_index_from_outside_the_nest_is_private(void **state)
{
    assert_loop(followed(state), "old_style", "clause = 'parallel for private(j)'");
}

static void what_memcpy_moves_is_charged_to_its_call(void **state)
{
    const Run *run = followed(state);
    assert_between(run, "chained_copies", "RAW", "chained_copy", "chained_copy");
    assert_dependence(run, "chained_copies", "distance = 1 AND to_function = 'copy_rows_down'");
    assert_parallel(run, "separate_copies");
}

static void the_state_of_rand_is_charged_to_its_call(void **state)
{
    assert_between(followed(state), "dice", "RAW", "roll", "roll");
}

static void libraries_have_no_loops_and_no_ends_of_dependences(void **state)
{
    assert_no_row(followed(state),
                  "loops l JOIN functions f ON f.id = l.function_id WHERE module NOT LIKE 'dependences%%'");
    assert_no_row(followed(state), "dependences JOIN functions f ON f.id IN (from_function_id, to_function_id)"
                                   " WHERE module NOT LIKE 'dependences%%'");
}

static void a_freed_block_carries_nothing(void **state)
{
    assert_parallel(followed(state), "malloc_reuse");
    assert_parallel(followed(state), "realloc_reuse");
    assert_parallel(followed(state), "mmap_reuse");
}

static void a_block_that_grows_keeps_its_dependences(void **state)
{
    assert_serial(followed(state), "realloc_carries");
    assert_dependence(followed(state), "realloc_carries", "kind = 'RAW' AND variable LIKE '%%block from grow_one%%'");
}

static void recurrences_are_found_in_registers(void **state)
{
    const char *medium = is_build(state, "O0") ? "memory" : "register";
    assert_serial(followed(state), "chase");
    assert_dependence(followed(state), "chase", "blocking AND variable = 'link' AND through = %Q", medium);
    assert_serial(followed(state), "generator");
    assert_dependence(followed(state), "generator", "variable = 'state' AND distance = 1 AND through = %Q", medium);
}

static void a_plain_sum_is_a_reduction_and_its_index_an_induction(void **state)
{
    const Run *run = followed(state);
    assert_reduction(run, "plain_sum", "+");
    assert_variable(run, "plain_sum", "role = 'induction' AND (variable = 'i' OR %d)", !is_build(state, "O0"));
    assert_no_row(run, "dependences WHERE loop = %d AND variable = 'i'", loop_of(run, "plain_sum"));
    assert_loop(run, "plain_sum", "reason NOT LIKE '%%rounding%%'");
    if (!is_build(state, "avx2"))
        assert_loop(run, "plain_sum", "clause LIKE '%%reduction(+:total)%%'");
}

static void a_distance_is_in_iterations_of_the_compiled_loop(void **state)
{
    const Run *run = followed(state);
    int lanes = is_build(state, "avx2") ? 8 : 1;
    assert_serial(run, "eight_back");
    assert_loop(run, "eight_back", "lanes = %d AND most_iterations = %d", lanes, 1003 / lanes);
    assert_dependence(run, "eight_back", "kind = 'RAW' AND distance = %d", 8 / lanes);
    if (lanes > 1)
        assert_loop(run, "eight_back", "reason LIKE '%%compiled loop%%'");
}

static void a_loop_that_became_a_memmove_still_binds_the_one_around_it(void **state)
{
    assert_serial(followed(state), "shifts");
    assert_no_row(followed(state), "loops WHERE line = %d AND verdict != 'serial'", line_of("shift"));
}

static void an_iteration_that_was_peeled_off_still_counts(void **state)
{
    assert_some_row(followed(state), "loops WHERE function = 'close_ring'");
    assert_no_row(followed(state), "loops WHERE function = 'close_ring' AND clause NOT NULL");
}

static void only_bytes_that_overlap_are_a_dependence(void **state)
{
    assert_parallel(followed(state), "adjacent_chars");
    assert_serial(followed(state), "overlapping_words");
    assert_dependence(followed(state), "overlapping_words", "kind = 'RAW' AND distance = 1 AND count = 99");
}

static void a_minimum_is_found_by_branch_and_by_move(void **state)
{
    assert_reduction(followed(state), "min_by_branch", "min");
    assert_reduction(followed(state), "min_by_move", "min");
}

static void the_place_of_a_maximum_is_a_reduction(void **state)
{
    assert_reduction(followed(state), "argmax", "argmax");
}

static void an_exclusive_or_is_a_reduction(void **state)
{
    assert_reduction(followed(state), "xor", "^");
}

static void a_sum_of_doubles_warns_of_rounding(void **state)
{
    assert_reduction(followed(state), "double_sum", "+");
    assert_loop(followed(state), "double_sum", "reason LIKE '%%rounding%%'");
}

static void the_order_of_input_and_output_is_a_dependence(void **state)
{
    const Run *run = followed(state);
    assert_serial(run, "read_and_print");
    assert_dependence(run, "read_and_print", "blocking AND through = 'kernel' AND to_line = %d", line_of("read"));
    assert_dependence(run, "read_and_print", "blocking AND to_line = %d", line_of("print"));
    assert_no_row(run, "dependences WHERE variable = 'buffer'");
    assert_serial(run, "writes");
    assert_dependence(run, "writes", "blocking AND through = 'kernel' AND to_line = %d", line_of("write"));
}

static void what_the_kernel_writes_is_charged_to_the_call(void **state)
{
    assert_between(followed(state), "read_ahead", "RAW", "kernel_write", "use_of_read");
    assert_dependence(followed(state), "read_ahead", "to_line = %d AND distance = 3 AND count = 17",
                      line_of("use_of_read"));
}

static void one_repeated_index_in_one_call_makes_a_scatter_serial(void **state)
{
    assert_parallel(followed(state), "unique_indices");
    assert_between(followed(state), "repeated_indices", "WAW", "scatter", "scatter");
    assert_dependence(followed(state), "repeated_indices", "distance = 7 AND count = 1");
}

static void a_break_blocks_only_if_it_was_taken(void **state)
{
    assert_loop(followed(state), "break_taken", "verdict = 'serial' AND reason LIKE '%%leaves early%%'");
    assert_loop(followed(state), "break_not_taken", "verdict = 'parallel' AND reason LIKE '%%could leave early%%'");
    assert_loop(followed(state), "unique_indices", "reason NOT LIKE '%%early%%'");
}

static void a_break_may_test_where_an_inner_loop_stopped(void **state)
{
    assert_parallel(followed(state), "next_multiples");
}

static void a_long_jump_ends_the_loops_that_it_leaves(void **state)
{
    assert_loop(followed(state), "left_by_jump", "clause IS NULL");
    assert_parallel(followed(state), "after_jump");
    assert_loop(followed(state), "after_jump", "parent IS NULL");
}

static void a_value_used_after_the_loop_is_lastprivate(void **state)
{
    const Run *run = followed(state);
    assert_parallel(run, "last_value");
    if (is_build(state, "avx2")) /* its vectors have no names, and the last value comes from code after it */
        return;
    assert_variable(run, "last_value", "role = 'lastprivate' AND variable = 'last'");
    assert_loop(run, "last_value", "reason LIKE '%%last value%%' AND clause LIKE '%%lastprivate(%%'");
    assert_loop(run, "callee_scratch", "reason NOT LIKE '%%last value%%'");
}

static void one_iteration_shows_nothing(void **state)
{
    if (is_build(state, "avx2"))
        assert_no_row(followed(state), "loops WHERE line = %d AND verdict != 'unknown'", line_of("one_iteration"));
    else
        assert_loop(followed(state), "one_iteration", "verdict = 'unknown' AND iterations = 1");
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sum_whose_steps_are_used_is_no_reduction),
        cmocka_unit_test(reading_the_next_element_is_a_write_after_read),
        cmocka_unit_test(a_block_is_named_by_its_allocation),
        cmocka_unit_test(each_level_of_a_triangular_multiply_has_its_own_verdict),
        cmocka_unit_test(a_histogram_is_a_reduction_of_its_array),
        cmocka_unit_test(a_statement_between_levels_belongs_to_the_outer_one),
        cmocka_unit_test(a_callees_frame_carries_nothing),
        cmocka_unit_test(a_scratch_array_is_listed_as_private),
        cmocka_unit_test(an_inner_index_from_outside_the_nest_is_private),
        cmocka_unit_test(what_memcpy_moves_is_charged_to_its_call),
        cmocka_unit_test(the_state_of_rand_is_charged_to_its_call),
        cmocka_unit_test(libraries_have_no_loops_and_no_ends_of_dependences),
        cmocka_unit_test(a_freed_block_carries_nothing),
        cmocka_unit_test(a_block_that_grows_keeps_its_dependences),
        cmocka_unit_test(recurrences_are_found_in_registers),
        cmocka_unit_test(a_plain_sum_is_a_reduction_and_its_index_an_induction),
        cmocka_unit_test(a_distance_is_in_iterations_of_the_compiled_loop),
        cmocka_unit_test(a_loop_that_became_a_memmove_still_binds_the_one_around_it),
        cmocka_unit_test(an_iteration_that_was_peeled_off_still_counts),
        cmocka_unit_test(only_bytes_that_overlap_are_a_dependence),
        cmocka_unit_test(a_minimum_is_found_by_branch_and_by_move),
        cmocka_unit_test(the_place_of_a_maximum_is_a_reduction),
        cmocka_unit_test(an_exclusive_or_is_a_reduction),
        cmocka_unit_test(a_sum_of_doubles_warns_of_rounding),
        cmocka_unit_test(the_order_of_input_and_output_is_a_dependence),
        cmocka_unit_test(what_the_kernel_writes_is_charged_to_the_call),
        cmocka_unit_test(one_repeated_index_in_one_call_makes_a_scatter_serial),
        cmocka_unit_test(a_break_blocks_only_if_it_was_taken),
        cmocka_unit_test(a_break_may_test_where_an_inner_loop_stopped),
        cmocka_unit_test(a_long_jump_ends_the_loops_that_it_leaves),
        cmocka_unit_test(a_value_used_after_the_loop_is_lastprivate),
        cmocka_unit_test(one_iteration_shows_nothing),
    };
    return suite_run_keeping_runs(tests, G_N_ELEMENTS(tests), argc, argv);
}
