/* `sonde probe` finds functions by their names, in every process and thread, and says how far to trust each count. */
#include "support/counts.h"

static void counts_equal_the_programs_own_and_zero_is_a_count(void **state)
{
    g_autoptr(Run) run = probe_and_compare(*state, (ProbeCase){.command = "counted plain"});
    assert_query_text(run, "^probe$", "SELECT value FROM run WHERE key = 'mode'");
    assert_no_row(run, "run WHERE key = 'budget'");
    assert_says(run, "counted_step");
    assert_says(run, "1,000");
}

static void eight_racing_threads_lose_no_call(void **state)
{
    assert_probes_are_exact(*state, (ProbeCase){.command = "counted eight_threads"});
}

static void two_thousand_brief_threads_lose_no_call(void **state)
{
    assert_probes_are_exact(*state, (ProbeCase){.command = "counted brief_threads"});
}

static void calls_across_fork_are_the_sum_over_processes(void **state)
{
    assert_probes_are_exact(*state, (ProbeCase){.command = "counted forks"});
}

static void a_program_that_a_shell_execs_is_probed(void **state)
{
    assert_probes_are_exact(*state, (ProbeCase){.command = "sh -c 'exec counted plain'"});
}

static void each_program_that_a_shell_starts_is_probed(void **state)
{
    g_autoptr(Run) run = run_sonde(
        "probe %s --budget none -f counted_step -- sh -c 'counted plain; counted plain | cat'", (char *)*state);
    assert_exact_calls(run, "counted_step", 2 * run_truth(run, "calls", "counted_step"));
}

static void a_pattern_waits_for_dlopen_and_misses_no_call(void **state)
{
    assert_probes_are_exact(*state, (ProbeCase){.command = "counted plugin"});
}

static void a_module_narrows_a_pattern(void **state)
{
    g_autoptr(Run) run = run_sonde("probe %s --budget none -f libplugin*:*_step -- counted plugin", (char *)*state);
    assert_exact_calls(run, "plugin_step", run_truth(run, "calls", "plugin_step"));
    assert_no_row(run, "functions WHERE function = 'counted_step' AND calls IS NOT NULL");
}

static void overlapping_patterns_count_a_call_once(void **state)
{
    assert_probes_are_exact(*state,
                            (ProbeCase){.command = "counted plain", .also_probe = "-f counted_st* -f counted:*"});
}

static void a_pattern_that_never_matched_is_reported_with_near_names(void **state)
{
    g_autoptr(Run) run = run_sonde("probe %s -f counted_stpe -- counted plain", (char *)*state);
    assert_query_text(run, "counted_step", "SELECT reason FROM skipped WHERE what = 'counted_stpe'");
    assert_says(run, "(?s)counted_stpe.*counted_step");
}

static void cxx_functions_go_by_their_demangled_names(void **state)
{
    static const struct {
        const char *glob, *truth;
    } functions[] = {
        {"shop::Basket::add*", "add"},
        {"shop::discount(long)", "discount_long"},
        {"shop::discount(double)", "discount_double"},
        {"*shop::taxed<long>*", "taxed"},
    };
    g_autoptr(Run) run = run_sonde("probe %s --budget none -f *shop::* -- cxx_names", (char *)*state);
    for (size_t i = 0; i < G_N_ELEMENTS(functions); i++)
        assert_some_row(run, "functions WHERE function GLOB %Q AND exact AND calls = %f", functions[i].glob,
                        run_truth(run, "calls", functions[i].truth));
}

static void a_template_goes_by_its_name_alone(void **state)
{
    g_autoptr(Run) run = run_sonde("probe %s --budget none -f shop::taxed -f add -- cxx_names", (char *)*state);
    assert_exact_calls(run, "long shop::taxed<long>(long)", run_truth(run, "calls", "taxed"));
    assert_says(run, "near names: shop::Basket::add");
}

static void a_function_goes_by_its_symbol_and_by_any_path_of_its_module(void **state)
{
    g_autoptr(Run) run = run_sonde(
        "probe %s --budget none -f " PROGRAMS_DIR "/./cxx_names:_ZN4shop8discountEd -- cxx_names", (char *)*state);
    assert_exact_calls(run, "shop::discount(double)", run_truth(run, "calls", "discount_double"));
    assert_no_row(run, "functions WHERE function = 'shop::discount(long)'");
}

static void a_stripped_function_goes_by_its_module_and_address(void **state)
{
    g_autoptr(Run) native = run_native("counted-stripped own_address");
    g_autofree char *name = g_strdup_printf("counted-stripped+0x%x", (int)run_truth(native, "address", "counted_step"));
    g_autoptr(Run) run =
        run_sonde("probe %s --budget none -f %s -- counted-stripped own_address", (char *)*state, name);
    assert_same_behaviour(run, native);
    assert_exact_calls(run, name, run_truth(run, "calls", "counted_step"));
}

static void a_program_that_cannot_be_held_at_its_start_makes_no_count_exact(void **state)
{
    g_autoptr(Run) run =
        run_sonde("probe %s --budget 0.1%% -f counted_step -- sh -c 'for i in $(seq 60); do counted plain; done'",
                  (char *)*state);
    assert_no_row(run, "functions WHERE exact");
    assert_says(run, "--budget none");
}

static void a_count_under_a_tight_budget_is_marked_as_an_estimate(void **state)
{
    g_autoptr(Run) run = run_sonde("probe %s --budget 1%% -f counted_step -- counted hurried", (char *)*state);
    double calls = run_truth(run, "calls", "counted_step");
    assert_some_row(run, "functions WHERE function = 'counted_step' AND exact = 0 AND calls_seen < %f", calls);
    /* Under 1% of the calls were seen, in windows in which the probe cost more than the function. Beside two busy
     * neighbours, that gave 0.13 to 3.5 times the truth. */
    assert_query_between(run, calls / 20, calls * 20, "SELECT calls FROM functions WHERE function = 'counted_step'");
}

static void a_cheap_count_stays_exact_under_the_default_budget(void **state)
{
    g_autoptr(Run) run = run_sonde("probe %s -f takes_us -- counted latencies", (char *)*state);
    assert_exact_calls(run, "takes_us", run_truth(run, "calls", "takes_us"));
}

/* Each percentile must lie between two of the program's own, with room for the width of a histogram's bars. */
static void percentiles_agree_with_the_programs_own_clock(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run = run_sonde("probe --time --budget none -f takes_us -- counted latencies");
    assert_query_between(run, 0.7 * run_truth(run, "ns", "p30"), 1.3 * run_truth(run, "ns", "p70"),
                         "SELECT p50_ns FROM functions WHERE function = 'takes_us'");
    assert_query_between(run, 0.7 * run_truth(run, "ns", "p97"), 1.3 * run_truth(run, "ns", "p100"),
                         "SELECT p99_ns FROM functions WHERE function = 'takes_us'");
}

static void stock_programs_work_with_all_their_functions_probed(void **state)
{
    static const struct {
        const char *pattern, *command;
    } programs[] = {
        {"lua5.4:*", "lua5.4 -e 'for i = 1, 2000 do assert(not pcall(error, (\"%d\"):format(i))) end print(2^0.5)'"},
        {"libsqlite3*:*", "sqlite3 :memory: 'SELECT sum(value * value % 7) FROM generate_series(1, 20000)'"},
        {"liblzma*:*", "sh -c 'seq 50000 | xz -T2 --block-size=65536 | cksum'"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(programs); i++) {
        g_autoptr(Run) native = run_native(programs[i].command);
        g_autoptr(Run) run =
            run_sonde("probe %s --budget none -f %s -- %s", (char *)*state, programs[i].pattern, programs[i].command);
        assert_same_behaviour(run, native);
        assert_some_row(run, "functions WHERE calls > 1000 AND exact");
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(counts_equal_the_programs_own_and_zero_is_a_count),
        cmocka_unit_test(eight_racing_threads_lose_no_call),
        cmocka_unit_test(two_thousand_brief_threads_lose_no_call),
        cmocka_unit_test(calls_across_fork_are_the_sum_over_processes),
        cmocka_unit_test(a_program_that_a_shell_execs_is_probed),
        cmocka_unit_test(each_program_that_a_shell_starts_is_probed),
        cmocka_unit_test(a_pattern_waits_for_dlopen_and_misses_no_call),
        cmocka_unit_test(a_module_narrows_a_pattern),
        cmocka_unit_test(overlapping_patterns_count_a_call_once),
        cmocka_unit_test(a_pattern_that_never_matched_is_reported_with_near_names),
        cmocka_unit_test(cxx_functions_go_by_their_demangled_names),
        cmocka_unit_test(a_template_goes_by_its_name_alone),
        cmocka_unit_test(a_function_goes_by_its_symbol_and_by_any_path_of_its_module),
        cmocka_unit_test(a_stripped_function_goes_by_its_module_and_address),
        cmocka_unit_test(a_program_that_cannot_be_held_at_its_start_makes_no_count_exact),
        cmocka_unit_test(a_count_under_a_tight_budget_is_marked_as_an_estimate),
        cmocka_unit_test(a_cheap_count_stays_exact_under_the_default_budget),
        cmocka_unit_test(percentiles_agree_with_the_programs_own_clock),
        cmocka_unit_test(stock_programs_work_with_all_their_functions_probed),
    };
    return suite_run(tests, G_N_ELEMENTS(tests), argc, argv);
}
