/* `sonde record` gives whole and true stacks, by either sampler, and marks those that it cannot finish. */
#include "support/query.h"

#define FROM_MAIN "^;_start;.*;main;"
#define TRUNCATED "^;\\[truncated\\];"

/* Under a budget, a loaded machine would leave too few samples to judge by. */
static Run *record(void **state, const char *command)
{
    return run_sonde("record %s --budget none -- %s", (char *)*state, command);
}

static void the_run_table_describes_the_run(void **state)
{
    g_autoptr(Run) run = record(state, "stacks shallow");
    assert_query_text(run, "^record$", "SELECT value FROM run WHERE key = 'mode'");
    assert_query_text(run, "stacks shallow$", "SELECT value FROM run WHERE key = 'command'");
    assert_some_row(run, "run WHERE key = 'sampler' AND '--sampler ' || value = %Q", (char *)*state);
    assert_some_row(run, "run WHERE key = 'samples' AND value = (SELECT count(*) FROM samples)");
    assert_query_between(run, 0.95, 1, "SELECT value FROM run WHERE key = 'stacks_whole'");
    assert_no_row(run, "samples WHERE time_ns NOT BETWEEN 0 AND (SELECT value FROM run WHERE key = 'wall_ns')");
    assert_query_text(run, "stacks\\.c$", "SELECT file FROM functions WHERE function = 'burns' AND line > 0");
    assert_says(run, "burns");
}

static void every_thread_and_child_is_sampled_for_the_time_that_it_ran(void **state)
{
    g_autoptr(Run) run = record(state, "stacks family");
    assert_stacks(run, ";in_thread;", "^;[^[].*;in_thread;burns");
    assert_stacks(run, ";in_child;", FROM_MAIN "family;in_child;burns");
    assert_query_between(run, 3, 3, "SELECT count(DISTINCT thread) FROM contexts WHERE function = 'burns'");
    assert_query_between(run, 2, 2, "SELECT count(DISTINCT process) FROM contexts WHERE function = 'burns'");
    double cpu_ns = run_truth(run, "cpu_ns", "all");
    assert_query_between(run, 0.6 * cpu_ns, 1.4 * cpu_ns, "SELECT total_ns FROM functions WHERE function = 'burns'");
}

static void a_program_that_a_shell_starts_is_sampled(void **state)
{
    g_autoptr(Run) run = record(state, "sh -c 'stacks shallow; true'");
    assert_stacks(run, ";burns$", FROM_MAIN "shallow;(descends;){3}burns$");
}

static void a_low_rate_gives_few_samples(void **state)
{
    g_autoptr(Run) run = run_sonde("record %s --budget none --rate 100 -- stacks shallow", (char *)*state);
    assert_query_between(run, 5, 150 * query_number(run, "SELECT value / 1e9 FROM run WHERE key = 'wall_ns'"),
                         "SELECT count(*) FROM samples WHERE state = 'running'");
}

static void assert_truncation_is_owned_up_to(const Run *run)
{
    double whole = 1 - query_stacks(run, "^;\\[truncated\\]") / query_stacks(run, "");
    assert_query_between(run, whole - 0.02, whole + 0.02, "SELECT value FROM run WHERE key = 'stacks_whole'");
}

static void a_very_deep_stack_is_whole_or_marked(void **state)
{
    g_autoptr(Run) run = record(state, "stacks deep");
    assert_stacks(run, ";burns$", "(" FROM_MAIN "deep;|" TRUNCATED ")(descends;)++burns$");
    assert_truncation_is_owned_up_to(run);
}

static void a_stack_with_a_huge_frame_is_whole_or_marked(void **state)
{
    g_autoptr(Run) run = record(state, "stacks huge_frame");
    assert_stacks(run, ";burns$", "(" FROM_MAIN "|" TRUNCATED ")huge_frame;burns$");
    assert_truncation_is_owned_up_to(run);
}

static void frameless_leaves_and_callbacks_from_libc_have_the_right_callers(void **state)
{
    static const char *const commands[] = {"stacks hidden_callers", "stacks-frame-pointers hidden_callers"};
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        g_autoptr(Run) run = record(state, commands[i]);
        assert_stacks(run, ";frameless_leaf$", FROM_MAIN "hidden_callers;frameless_leaf$");
        assert_stacks(run, ";compares_slowly$", FROM_MAIN "hidden_callers;[^;]*qsort[^;]*;.*compares_slowly$");
    }
}

static void code_without_unwind_rules_is_walked_by_frame_pointers(void **state)
{
    g_autoptr(Run) run = record(state, "stacks-no-rules shallow");
    assert_stacks(run, ";burns$", ";main;shallow;(descends;){3}burns$");
}

static void stacks_pass_through_nested_signal_frames(void **state)
{
    g_autoptr(Run) run = record(state, "stacks nested_handlers");
    assert_stacks(run, ";on_user_signal$", FROM_MAIN "nested_handlers;.*;on_user_signal$");
    assert_stacks(run, ";on_fault$", FROM_MAIN "nested_handlers;.*;on_user_signal;faults_at_once;([^;]+;)?on_fault$");
}

static void a_stack_that_ends_on_an_alternate_stack_is_whole_or_marked(void **state)
{
    g_autoptr(Run) run = record(state, "stacks alternate_stack");
    assert_stacks(run, ";on_fault$", "(" FROM_MAIN "alternate_stack;|" TRUNCATED ").*on_user_signal;faults_at_once;");
    assert_truncation_is_owned_up_to(run);
}

static void a_call_that_ends_its_function_belongs_to_that_function(void **state)
{
    g_autoptr(Run) run = record(state, "stacks ends_in_call");
    assert_stacks(run, ";burns_and_exits$", FROM_MAIN "ends_in_call;burns_and_exits$");
}

static void stacks_pass_through_a_realigned_frame_with_alloca(void **state)
{
    g_autoptr(Run) run = record(state, "stacks aligned_frame");
    assert_stacks(run, ";realigns$", FROM_MAIN "aligned_frame;realigns$");
    assert_stacks(run, ";burns$", FROM_MAIN "aligned_frame;realigns;burns$");
}

static void a_sample_in_a_plt_stub_reaches_main(void **state)
{
    g_autoptr(Run) run = record(state, "stacks plt_stub");
    assert_stacks(run, ";plt_stub;", FROM_MAIN "plt_stub;[^;]+$");
    assert_true(query_stacks(run, ";plt_stub;") > 0.8 * query_stacks(run, ""));
}

static void every_linkers_layout_gives_the_same_stacks(void **state)
{
    static const char *const builds[] = {"bfd-pie",   "bfd-fixed", "gold-pie",   "gold-fixed", "lld-pie",
                                         "lld-fixed", "mold-pie",  "mold-fixed", "static"};
    for (size_t i = 0; i < G_N_ELEMENTS(builds); i++) {
        g_autoptr(Run) run = run_sonde("record %s --budget none -- stacks-%s shallow", (char *)*state, builds[i]);
        assert_query_text(run, "^burns$", "SELECT function FROM functions ORDER BY self_ns DESC");
        assert_stacks(run, ";burns$", FROM_MAIN "shallow;(descends;){3}burns$");
    }
}

static void samples_in_a_cold_part_belong_to_its_parent(void **state)
{
    g_autoptr(Run) run = record(state, "cold_parts");
    assert_stacks(run, ";split_rejoins", FROM_MAIN "split_rejoins(;complain)?$");
    assert_stacks(run, ";split_returns", FROM_MAIN "split_returns(;complain)?$");
    assert_no_row(run, "functions WHERE function GLOB '*.cold*'");
}

static void a_stripped_stock_program_has_whole_stacks(void **state)
{
    g_autoptr(Run) run = record(state, "lua5.4 -e 'while os.clock() < 0.4 do for i = 1, 1e4 do tostring(i) end end'");
    assert_query_between(run, 0.95, 1, "SELECT value FROM run WHERE key = 'stacks_whole'");
    assert_some_row(run, "functions WHERE function GLOB 'lua5.4+0x*' AND self_ns > 0");
}

/* Counting every frame would give five to ten times the truth, far outside this tolerance. */
static void recursion_is_counted_once_in_every_view(void **state)
{
    static const struct {
        const char *option, *rows;
    } views[] = {{"--flat", "$.functions"}, {"--top-down", "$.nodes"}, {"--bottom-up", "$.nodes"}};
    static const char *const functions[] = {"recurses", "ping", "pong"};
    const double tolerance = 0.07;

    g_autoptr(Run) run = record(state, "stacks recursion");
    for (size_t i = 0; i < G_N_ELEMENTS(functions); i++) {
        double share = run_truth(run, "share", functions[i]);
        assert_query_between(
            run, share - tolerance, share + tolerance,
            "SELECT total_ns / (SELECT total(self_ns) FROM functions) FROM functions WHERE function = %Q",
            functions[i]);
        for (size_t v = 0; v < G_N_ELEMENTS(views); v++) {
            g_autoptr(Run) report = run_command("sonde report %s %s --json", run->profile_path, views[v].option);
            assert_status(report, 0);
            assert_query_between(
                run, share - tolerance, share + tolerance,
                "SELECT max(value ->> 'total_share') FROM json_each(%Q, %Q) WHERE value ->> 'function' = %Q",
                report->output, views[v].rows, functions[i]);
        }
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_run_table_describes_the_run),
        cmocka_unit_test(every_thread_and_child_is_sampled_for_the_time_that_it_ran),
        cmocka_unit_test(a_program_that_a_shell_starts_is_sampled),
        cmocka_unit_test(a_low_rate_gives_few_samples),
        cmocka_unit_test(a_very_deep_stack_is_whole_or_marked),
        cmocka_unit_test(a_stack_with_a_huge_frame_is_whole_or_marked),
        cmocka_unit_test(frameless_leaves_and_callbacks_from_libc_have_the_right_callers),
        cmocka_unit_test(code_without_unwind_rules_is_walked_by_frame_pointers),
        cmocka_unit_test(stacks_pass_through_nested_signal_frames),
        cmocka_unit_test(a_stack_that_ends_on_an_alternate_stack_is_whole_or_marked),
        cmocka_unit_test(a_call_that_ends_its_function_belongs_to_that_function),
        cmocka_unit_test(stacks_pass_through_a_realigned_frame_with_alloca),
        cmocka_unit_test(a_sample_in_a_plt_stub_reaches_main),
        cmocka_unit_test(every_linkers_layout_gives_the_same_stacks),
        cmocka_unit_test(samples_in_a_cold_part_belong_to_its_parent),
        cmocka_unit_test(a_stripped_stock_program_has_whole_stacks),
        cmocka_unit_test(recursion_is_counted_once_in_every_view),
    };
    return suite_run(tests, G_N_ELEMENTS(tests), argc, argv);
}
