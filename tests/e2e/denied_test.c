/* Where the machine denies a way of measuring, sonde takes another or stops, and says why. */
#include "support/query.h"

#include <errno.h>

static void assert_falls_back(int denial, const char *cause_regex)
{
    g_autoptr(Run) run =
        run_command("deny perf_event_open %d sonde record --budget none -o " PROFILE " -- stacks shallow", denial);
    assert_status(run, 0);
    assert_query_text(run, "^ptrace$", "SELECT value FROM run WHERE key = 'sampler'");
    assert_query_text(run, cause_regex, "SELECT value FROM run WHERE key = 'sampler_note'");
    assert_says(run, "ptrace");
    assert_stacks(run, ";burns$", ";main;shallow;");
}

static void perf_is_the_default_where_it_is_allowed(G_GNUC_UNUSED void **state)
{
    if (!perf_is_allowed())
        test_skip("the default sampler: this machine denies perf_event_open");
    g_autoptr(Run) run = run_sonde("record --budget none -- stacks shallow");
    assert_query_text(run, "^perf$", "SELECT value FROM run WHERE key = 'sampler'");
    assert_no_row(run, "run WHERE key = 'sampler_note'");
}

static void perf_gives_way_where_switches_alone_would_break_the_budget(G_GNUC_UNUSED void **state)
{
    if (!perf_is_allowed())
        test_skip("giving up perf: this machine denies perf_event_open");
    g_autoptr(Run) run = run_sonde("record --budget 0.1%% -- stacks chatters");
    assert_query_text(run, "^ptrace$", "SELECT value FROM run WHERE key = 'sampler'");
    assert_says(run, "switches");
}

static void a_paranoid_kernel_leads_to_ptrace(G_GNUC_UNUSED void **state)
{
    assert_falls_back(EACCES, "perf_event_paranoid");
}

static void a_containers_filter_leads_to_ptrace(G_GNUC_UNUSED void **state)
{
    assert_falls_back(EPERM, "seccomp");
}

static void a_kernel_without_perf_or_without_the_event_leads_to_ptrace(G_GNUC_UNUSED void **state)
{
    assert_falls_back(ENOSYS, "kernel");
    assert_falls_back(ENOENT, "kernel");
}

static void probes_work_under_a_filter_that_allows_what_they_need(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run = run_command(
        "deny perf_event_open %d sonde probe --budget none -f counted_step -o " PROFILE " -- counted plain", EPERM);
    assert_status(run, 0);
    assert_exact_calls(run, "counted_step", run_truth(run, "calls", "counted_step"));
}

static void assert_refused(const Run *run, const char *fix_regex)
{
    assert_status(run, 125);
    assert_says_one_line(run, fix_regex);
    assert_null(run->profile);
}

static void perf_that_was_asked_for_is_not_replaced(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run =
        run_command("deny perf_event_open %d sonde record --sampler perf -o " PROFILE " -- echo started", EACCES);
    assert_refused(run, "perf_event_paranoid");
}

static void with_both_denied_sonde_gives_the_fix_and_starts_nothing(G_GNUC_UNUSED void **state)
{
    static const char *const commands[] = {"record", "diagnose"};
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        g_autoptr(Run) run =
            run_command("deny perf_event_open %d deny ptrace %d sonde %s -o " PROFILE " -- echo started", EACCES, EPERM,
                        commands[i]);
        assert_refused(run, "perf_event_paranoid");
        assert_says(run, "ptrace");
    }
}

static void without_ptrace_probe_says_so_and_starts_nothing(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run = run_command("deny ptrace %d sonde probe -f main -o " PROFILE " -- echo started", EPERM);
    assert_refused(run, "ptrace");
}

static void doctor_names_the_cause_of_a_denial(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run = run_command("deny perf_event_open %d sonde doctor", EACCES);
    if (!strstr(run->output, "perf_event_paranoid") || !strstr(run->output, "ptrace"))
        run_fail(run, "expected the cause and the other sampler");
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(perf_is_the_default_where_it_is_allowed),
        cmocka_unit_test(perf_gives_way_where_switches_alone_would_break_the_budget),
        cmocka_unit_test(a_paranoid_kernel_leads_to_ptrace),
        cmocka_unit_test(a_containers_filter_leads_to_ptrace),
        cmocka_unit_test(a_kernel_without_perf_or_without_the_event_leads_to_ptrace),
        cmocka_unit_test(probes_work_under_a_filter_that_allows_what_they_need),
        cmocka_unit_test(perf_that_was_asked_for_is_not_replaced),
        cmocka_unit_test(with_both_denied_sonde_gives_the_fix_and_starts_nothing),
        cmocka_unit_test(without_ptrace_probe_says_so_and_starts_nothing),
        cmocka_unit_test(doctor_names_the_cause_of_a_denial),
    };
    return suite_run(tests, G_N_ELEMENTS(tests), argc, argv);
}
