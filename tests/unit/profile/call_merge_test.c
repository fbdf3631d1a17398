#include "counted.h"

#include "profile/merge.h"

#define FIGURES "SELECT calls, exact, calls_timed, total_ns, mean_ns FROM functions WHERE function = 'work'"

static Draft *probed_run(int64_t wall_ns, const CallFigures *figures)
{
    Draft *draft = draft_new();
    draft_set_text(draft, "mode", "probe");
    draft_set_integer(draft, "wall_ns", wall_ns);
    FunctionId work = draft_add_function(draft, draft_add_module(draft, "/bin/job", "ab12"), "work", 0x40);
    if (figures)
        draft_set_function_calls(draft, work, figures);
    if (figures && figures->calls_timed > 0)
        draft_add_latency(draft, work, figures->mean_ns, figures->mean_ns + 1, figures->calls);
    return draft;
}

static CallFigures figures_timed(double calls, double mean_ns)
{
    CallFigures figures = figures_counted(calls);
    figures.calls_timed = calls;
    figures.mean_ns = figures.min_ns = figures.max_ns = mean_ns;
    figures.total_ns = calls * mean_ns;
    return figures;
}

static void merger_take(Merger *merger, Draft *part)
{
    assert_true(merger_add(merger, part, "part", NULL));
    draft_free(part);
}

static void the_timed_runs_stand_for_the_untimed_in_any_order(G_GNUC_UNUSED void **state)
{
    const CallFigures runs[] = {figures_timed(10, 100), figures_counted(40), figures_timed(30, 500)};
    for (size_t first = 0; first < G_N_ELEMENTS(runs); first++) {
        g_autoptr(Merger) merger = merger_new();
        for (size_t i = 0; i < G_N_ELEMENTS(runs); i++)
            merger_take(merger, probed_run((int64_t)i + 1, &runs[(first + i) % G_N_ELEMENTS(runs)]));
        g_autoptr(Profile) profile = draft_reopen(merger_finish(merger));
        assert_rows(profile, FIGURES, "80|1|40|32000|400.0;");
        assert_rows(profile, "SELECT from_ns, calls FROM latencies", "100.0|20.0;500.0|60.0;");
    }
}

static void a_total_that_a_timed_run_lacks_stays_unknown(G_GNUC_UNUSED void **state)
{
    CallFigures whole = figures_timed(10, 100);
    CallFigures nested = whole;
    nested.total_ns = UNMEASURED;
    g_autoptr(Merger) merger = merger_new();
    merger_take(merger, probed_run(1, &whole));
    merger_take(merger, probed_run(2, &nested));
    g_autoptr(Profile) profile = draft_reopen(merger_finish(merger));
    assert_rows(profile, FIGURES, "20|1|20|NULL|100.0;");
}

static void a_merged_part_weighs_as_all_its_runs(G_GNUC_UNUSED void **state)
{
    CallFigures figures = figures_timed(30, 100);
    Draft *three_runs = probed_run(1, &figures);
    draft_set_integer(three_runs, "merged", 3);
    g_autoptr(Merger) merger = merger_new();
    merger_take(merger, three_runs);
    merger_take(merger, probed_run(2, NULL));
    g_autoptr(Profile) profile = draft_reopen(merger_finish(merger));
    assert_rows(profile, FIGURES, "40|0|30|4000|100.0;");
    assert_rows(profile, "SELECT calls FROM latencies", "40.0;");
    assert_rows(profile, "SELECT key, value FROM run WHERE key GLOB 'merged*'", "merged|4;");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FOLDER_TEST(the_timed_runs_stand_for_the_untimed_in_any_order),
        FOLDER_TEST(a_total_that_a_timed_run_lacks_stays_unknown),
        FOLDER_TEST(a_merged_part_weighs_as_all_its_runs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
