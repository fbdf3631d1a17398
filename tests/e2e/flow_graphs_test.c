/* Edges, trip counts, nests, tasks and grain. The state names the build: O0 or O2. */
#include "support/flow.h"

static const Run *shapes(void **state)
{
    return flow_shared("shapes-%s", (const char *)*state);
}

static const Run *grains(void **state)
{
    return flow_shared("grains-%s", (const char *)*state);
}

/* `edges` ends with an expression on the edge `e`, which is compared with each function that the program counted. */
static void assert_edges(const Run *run, const char *kind, const char *edges)
{
    g_auto(GStrv) functions = run_truth_names(run, kind);
    assert_non_null(*functions);
    for (char **function = functions; *function; function++) {
        double truth = run_truth(run, kind, *function);
        assert_query_between(run, truth, truth, "SELECT sum(e.count) FROM edges e WHERE %s = %Q", edges, *function);
        assert_query_between(run, truth, truth, "SELECT calls FROM functions WHERE function = %Q", *function);
    }
}

static void each_target_of_a_switch_has_its_count(void **state)
{
    assert_edges(shapes(state), "cases", "function = 'choose' AND kind = 'call' AND to_function");
    assert_edges(shapes(state), "cases",
                 "function = 'choose' AND kind = 'indirect' AND (SELECT to_function FROM edges"
                 " WHERE function = 'choose' AND offset = e.to_offset AND kind = 'call')");
}

static void each_target_of_a_pointer_has_its_count(void **state)
{
    assert_edges(shapes(state), "pointers", "function = 'dispatch' AND kind = 'indirect_call' AND to_function");
}

static void a_branch_has_its_count(void **state)
{
    assert_edges(shapes(state), "calls",
                 "function = 'dispatch' AND kind = 'direct' AND (SELECT to_function FROM edges"
                 " WHERE function = 'dispatch' AND offset = e.to_offset AND kind = 'call')");
}

static void a_block_runs_as_often_as_edges_lead_to_it(void **state)
{
    assert_some_row(shapes(state), "blocks WHERE file LIKE '%%shapes.c'");
    assert_no_row(shapes(state),
                  "blocks b WHERE file LIKE '%%shapes.c' AND function != 'main' AND count IS NOT"
                  " (SELECT sum(count) FROM edges WHERE to_function_id = b.function_id AND to_offset = b.offset)");
}

static void blocks_hold_the_instructions_that_count_finds(void **state)
{
    static const char sums[] = "SELECT function, sum(count * instructions) FROM blocks"
                               " WHERE file LIKE '%shapes.c' GROUP BY 1 ORDER BY 1";
    g_autofree char *command = g_strdup_printf("shapes-%s", (const char *)*state);
    g_autoptr(Run) counted = count_run("", command, 0);
    g_autofree char *expected = query_lines(counted, "%s", sums);
    g_autofree char *found = query_lines(shapes(state), "%s", sums);
    assert_same_lines(shapes(state), found, expected);
}

static void trip_counts_are_the_programs_own(void **state)
{
    const Run *run = shapes(state);
    int rows = (int)run_truth(run, "iterations", "rows");
    assert_loop(run, "dispatch", "entries = 1 AND iterations = 1000");
    assert_loop(run, "rows", "entries = 9 AND iterations = %d AND most_iterations = 28", rows);
    assert_loop(run, "cells", "entries = %d AND iterations = %d AND most_iterations = %d", rows,
                (int)run_truth(run, "iterations", "cells"), (int)run_truth(run, "longest", "row"));
    assert_loop(run, "halvings", "entries = 1 AND iterations = %d", (int)run_truth(run, "iterations", "halvings"));
}

static void a_nest_goes_on_across_calls(void **state)
{
    const Run *run = shapes(state);
    assert_loop(run, "pages", "parent IS NULL AND function = 'visit_pages'");
    assert_loop(run, "rows", "parent = %d", loop_of(run, "pages"));
    assert_loop(run, "cells", "parent = %d", loop_of(run, "rows"));
    assert_loop(run, "halvings", "parent IS NULL");
    assert_some_row(run, "blocks WHERE function = 'visit_row' AND loop = %d", loop_of(run, "cells"));
}

static void a_loops_work_takes_in_its_callees(void **state)
{
    const Run *run = shapes(state);
    double within = query_number(run, "SELECT sum(count * instructions) FROM blocks"
                                      " WHERE function IN ('visit_pages', 'visit_rows', 'visit_row', 'on_cell')");
    double all = query_number(run, "SELECT sum(self_instructions) FROM functions");
    assert_loop(run, "pages", "instructions BETWEEN %f AND %f", within - 30, within);
    assert_loop(run, "pages", "abs(share - instructions / %f) < 0.001", all);
    assert_loop(run, "pages", "abs(unit_instructions * 9 / instructions - 1) < 0.01");
}

static void independent_calls_are_tasks(void **state)
{
    assert_no_row(grains(state), "tasks WHERE calls LIKE '%%chained_by_result%%sort%%'");
    const Run *run = grains(state);
    assert_some_row(run,
                    "tasks WHERE function = 'independent_calls' AND line = %d AND call_count = 2 AND NOT recursive"
                    " AND calls LIKE 'churn_into%%churn_into%%' AND rank",
                    line_of("first_task"));
    assert_query_between(run, 0.49, 0.51,
                         "SELECT critical_instructions / instructions FROM tasks"
                         " WHERE function = 'independent_calls'");
    assert_query_between(run, 0.98, 1.001,
                         "SELECT speedup_64 * (1 - share / 2) FROM tasks"
                         " WHERE function = 'independent_calls'");
}

static void calls_that_depend_on_each_other_are_not(void **state)
{
    assert_some_row(grains(state), "functions WHERE function LIKE 'chained_by%%'");
    assert_no_row(grains(state), "tasks WHERE function LIKE 'chained_by%%'");
}

static void the_halves_of_a_merge_sort_are_tasks_and_its_merge_is_not(void **state)
{
    assert_some_row(grains(state), "tasks WHERE function = 'sort' AND recursive AND call_count = 2"
                                   " AND calls NOT LIKE '%%merge%%' AND critical_instructions < instructions / 2");
}

static void one_level_of_a_nest_is_recommended(void **state)
{
    const Run *run = grains(state);
    assert_parallel(run, "grid_columns");
    assert_loop(run, "grid_columns", "NOT ifnull(rank, 0)");
    assert_loop(run, "grid_rows", "rank = 1 AND speedup_2 < speedup_8 AND speedup_8 < speedup_64");
    assert_loop(run, "grid_rows", "speedup_2 * (1 - share / 2) BETWEEN 0.95 AND 1.001");
    assert_loop(run, "grid_rows", "critical_instructions * 40 / instructions BETWEEN 0.99 AND 1.05");
}

static void a_loop_too_small_to_pay_for_its_threads_is_not(void **state)
{
    assert_serial(grains(state), "small_steps");
    assert_loop(grains(state), "small_step", "verdict = 'parallel' AND speedup_2 <= 1 AND NOT ifnull(rank, 0)");
}

static void graphviz_draws_the_hottest_loop(void **state)
{
    g_autoptr(Run) export = run_command("sonde export %s --format dot -o graph.dot", grains(state)->profile_path);
    assert_status(export, 0);
    g_autoptr(Run) drawing = run_native("dot -Tsvg graph.dot");
    assert_string_equal(drawing->errors, "");
    assert_non_null(strstr(drawing->output, "grains.c"));
    assert_non_null(strstr(drawing->output, "class=\"edge\""));
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_target_of_a_switch_has_its_count),
        cmocka_unit_test(each_target_of_a_pointer_has_its_count),
        cmocka_unit_test(a_branch_has_its_count),
        cmocka_unit_test(a_block_runs_as_often_as_edges_lead_to_it),
        cmocka_unit_test(blocks_hold_the_instructions_that_count_finds),
        cmocka_unit_test(trip_counts_are_the_programs_own),
        cmocka_unit_test(a_nest_goes_on_across_calls),
        cmocka_unit_test(a_loops_work_takes_in_its_callees),
        cmocka_unit_test(independent_calls_are_tasks),
        cmocka_unit_test(calls_that_depend_on_each_other_are_not),
        cmocka_unit_test(the_halves_of_a_merge_sort_are_tasks_and_its_merge_is_not),
        cmocka_unit_test(one_level_of_a_nest_is_recommended),
        cmocka_unit_test(a_loop_too_small_to_pay_for_its_threads_is_not),
        cmocka_unit_test(graphviz_draws_the_hottest_loop),
    };
    return suite_run_keeping_runs(tests, G_N_ELEMENTS(tests), argc, argv);
}
