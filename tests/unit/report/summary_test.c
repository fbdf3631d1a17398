#include "reports.h"

#include "report/summary.h"

static Draft *draft_diagnosed(const char *conclusion)
{
    Draft *draft = draft_of_mode("diagnose");
    draft_set_text(draft, "conclusion", conclusion);
    draft_set_real(draft, "threshold", 0.1);
    draft_spend(draft, draft_call(draft, 0, draft_name(draft, "parse_price")), 900 * MS);
    return draft;
}

static void a_diagnosis_reads_as_header_findings_and_cost(G_GNUC_UNUSED void **state)
{
    g_autoptr(Draft) draft = draft_diagnosed("bottlenecks");
    draft_set_integer(draft, "pid", 4312);
    draft_set_integer(draft, "exit_status", 0);
    draft_set_integer(draft, "threads", 6);
    draft_set_integer(draft, "wall_ns", 8000 * MS);
    draft_set_integer(draft, "cpu_ns", 4640 * MS);
    draft_set_integer(draft, "samples", 4600);
    draft_set_real(draft, "stacks_whole", 1);
    draft_set_real(draft, "budget", 0.05);
    draft_set_real(draft, "cost_predicted", 0.023);
    draft_set_real(draft, "cost_observed", 0.019);
    draft_set_integer(draft, "sonde_cpu_ns", 40 * MS);
    draft_set_integer(draft, "sonde_peak_bytes", 12000000);
    draft_add_finding(draft, &(FindingRow){"cpu", 1, .share = 0.31, .share_error = 0.021,
                                           .explanation = "many cheap calls\nhottest line decimal.c:77\n"});
    draft_add_finding(draft, &(FindingRow){"cpu", draft_name(draft, "emit"), .share = 0.12, .share_error = 0.004});
    g_autoptr(Profile) profile = draft_reopen(draft);
    g_autofree char *text = report_summary(profile, NULL);
    assert_string_equal(text, "orders (pid 4312), 6 threads, 8.0 s: 58% on CPU, 4,600 samples\n"
                              "\n"
                              "1. CPU   parse_price takes 31% ±2: many cheap calls\n"
                              "         hottest line decimal.c:77\n"
                              "2. CPU   emit takes 12% ±0.4\n"
                              "\n"
                              "Shares are of sampled CPU time; ± gives a 95% interval, in points.\n"
                              "\n"
                              "Cost to the program: 1.9% (predicted 2.3%, budget 5%), an estimate. "
                              "Sonde itself used 40 ms of CPU and 12 MB.\n");
}

static void no_bottleneck_is_said_and_followed_by_the_flat_profile(G_GNUC_UNUSED void **state)
{
    g_autoptr(Draft) draft = draft_diagnosed("flat");
    draft_set_text(draft, "conclusion_note", "A note.");
    g_autofree char *text = view_text(draft, "summary");
    assert_holds(text, "no bottleneck: no function explains 10% or more of the CPU time.\nA note.\n");
    assert_holds(text, "100%   100%     900 ms  parse_price\n");
}

static void a_short_run_concludes_nothing(G_GNUC_UNUSED void **state)
{
    g_autoptr(Draft) draft = draft_diagnosed("too_short");
    g_autofree char *text = view_text(draft, "summary");
    assert_holds(text, "too short to conclude anything. Give the program more work");
    assert_lacks(text, "bottleneck");
    assert_lacks(text, "parse_price");
}

static void whatever_was_lost_is_shown(G_GNUC_UNUSED void **state)
{
    g_autoptr(Draft) draft = draft_diagnosed("flat");
    draft_set_integer(draft, "exit_status", 139);
    draft_set_integer(draft, "wall_ns", 500 * MS);
    draft_set_integer(draft, "cpu_ns", 1000 * MS);
    draft_set_integer(draft, "samples", 900);
    draft_set_integer(draft, "samples_lost", 1200);
    draft_set_real(draft, "stacks_whole", 0.97);
    draft_set_integer(draft, "unsampled_system_ns", 100 * MS);
    draft_set_text(draft, "sampler", "ptrace");
    draft_set_text(draft, "sampler_note", "perf is denied");
    draft_set_real(draft, "cost_observed", 0.3);
    g_autofree char *text = view_text(draft, "summary");
    assert_holds(text, "2.0 CPUs busy, 900 samples\nIt ended with status 139, which stands for SIGSEGV.\n");
    assert_holds(text,
                 "Sampled with ptrace: perf is denied\n1,200 samples were lost.\n3.0% of the stacks were cut short");
    assert_holds(text, "100 ms in the kernel (10% of the CPU time)");
    assert_holds(text, "30% (no budget)");
}

static void skipped_rows_are_grouped_capped_and_all_counted(G_GNUC_UNUSED void **state)
{
    g_autoptr(Draft) draft = draft_of_mode("probe");
    for (int i = 0; i < 30; i++) {
        g_autofree char *name = g_strdup_printf("f%d", i);
        draft_add_skipped(draft, name, "too short");
        draft_add_skipped(draft, "g", name);
    }
    g_autofree char *text = view_text(draft, "summary");
    assert_holds(text, "No function was probed.\n");
    assert_holds(text, "Skipped f0, f1, f2, f3 and 26 more: too short\nSkipped g: f0\n");
    assert_holds(text, "Skipped g: f6\nSkipped 23 more for other reasons");
}

static void estimated_and_partial_counts_are_marked(G_GNUC_UNUSED void **state)
{
    g_autoptr(Draft) draft = draft_of_mode("probe");
    CallFigures figures = figures_counted(9007199254740991);
    draft_set_function_calls(draft, draft_name(draft, "whole"), &figures);
    g_autofree char *exact_text = view_text(draft, "summary");
    assert_string_equal(exact_text, "orders\n\n                calls  function\n9,007,199,254,740,991  whole\n");

    figures = figures_counted(5000);
    figures.exact = false;
    figures.coverage = 0.12;
    draft_set_function_calls(draft, draft_name(draft, "scaled"), &figures);
    figures = figures_counted(70);
    figures.inlined_too = true;
    draft_set_function_calls(draft, draft_name(draft, "inlined"), &figures);
    g_autofree char *text = view_text(draft, "summary");
    assert_holds(text, " ~5,000  scaled    probed for 12% of the run\n");
    assert_holds(text, " 70+  inlined   partial\n");
    assert_holds(text, "~ on a count: an estimate");
    assert_holds(text, "+ on a count: partial");
}

static void many_probed_functions_are_capped_and_the_uncalled_folded(G_GNUC_UNUSED void **state)
{
    g_autoptr(Draft) draft = draft_of_mode("probe");
    for (int i = 0; i < 100; i++) {
        CallFigures figures = figures_counted(i < 50 ? 0 : i);
        figures.exact = i != 0; /* this zero doesn't show that there was no call */
        draft_set_function_calls(draft, draft_numbered(draft, "f", i), &figures);
    }
    g_autofree char *text = view_text(draft, "summary");
    assert_holds(text, "85  f85\n… and 36 more functions");
    assert_holds(text, "Never called: f1, f10, f11, f12 and 45 more\n");
    g_autofree char *all = draft_report(draft, (ViewRequest){"flat", LIMIT_NONE, .json = false});
    assert_holds(all, "  0  f49\n");
    assert_lacks(all, "more");
}

static void timed_calls_show_their_distribution(G_GNUC_UNUSED void **state)
{
    g_autoptr(Draft) draft = draft_of_mode("probe");
    FunctionId function = draft_name(draft, "lookup");
    draft_set_function_calls(draft, function,
                             &(CallFigures){1600, true, false, 1600, 1, 200, 320000, 200, 64, 130, 250, 900, 4100});
    for (int step = 0; step < 8; step++) {
        draft_add_latency(draft, function, 128 + 16 * step, 144 + 16 * step, 150);
        draft_add_latency(draft, function, 64 + 8 * step, 72 + 8 * step, 50);
    }
    g_autofree char *text = view_text(draft, "summary");
    assert_holds(text, "calls    mean     p50     p90     p99     max    total  timed  function\n"
                       "1,600  200 ns  130 ns  250 ns  900 ns  4.1 µs  ~320 µs    200  lookup\n");
    assert_holds(text, " 64 ns  128 ns    25%  ████████\n128 ns  256 ns    75%  ████████████████████████\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FOLDER_TEST(a_diagnosis_reads_as_header_findings_and_cost),
        FOLDER_TEST(no_bottleneck_is_said_and_followed_by_the_flat_profile),
        FOLDER_TEST(a_short_run_concludes_nothing),
        FOLDER_TEST(whatever_was_lost_is_shown),
        FOLDER_TEST(skipped_rows_are_grouped_capped_and_all_counted),
        FOLDER_TEST(estimated_and_partial_counts_are_marked),
        FOLDER_TEST(many_probed_functions_are_capped_and_the_uncalled_folded),
        FOLDER_TEST(timed_calls_show_their_distribution),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
