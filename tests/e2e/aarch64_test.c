/* Judges what tests/programs/aarch64/init left in the guest. A test's state is the folder of those results. */
#include "support/query.h"

#define FROM_WORKS "^;_start;.*;main;paths;works;"
#define IN_THREAD "^;[^[].*;"

enum {
    TARGET_STATUS = 7
};

static const char *const builds[] = {"plain", "no-frame-pointers", "signed", "no-rules", "static"};

/* A command of the guest's, as if it had run here. */
static Run *replay(void **state, const char *name)
{
    return run_command("sh -c 'test -e $0.sonde && cp $0.sonde " PROFILE
                       "; cat $0.out; cat $0.err >&2; exit $(cat $0.status)' %s/%s",
                       (char *)*state, name);
}

static double cpu_ns_by_program(const Run *run, const char *function)
{
    g_autofree char *label = g_strdup_printf("cpu_ns %s ", function);
    double sum_ns = 0;
    for (const char *at = run->errors; (at = strstr(at, label)); at++)
        sum_ns += g_ascii_strtod(at + strlen(label), NULL);
    assert_true(sum_ns > 0);
    return sum_ns;
}

static void assert_share(const Run *run, const char *function, const char *other)
{
    double own_ns = cpu_ns_by_program(run, function);
    double share = own_ns / (own_ns + cpu_ns_by_program(run, other));
    assert_query_between(run, share - 0.07, share + 0.07,
                         "SELECT total(total_ns * (function = %Q)) / total(total_ns) FROM functions "
                         "WHERE function IN (%Q, %Q)",
                         function, function, other);
}

static void the_target_behaves_as_it_does_alone(void **state)
{
    g_autoptr(Run) alone = replay(state, "alone");
    assert_status(alone, TARGET_STATUS);
    for (size_t i = 0; i < G_N_ELEMENTS(builds); i++) {
        g_autoptr(Run) run = replay(state, builds[i]);
        assert_same_behaviour(run, alone);
    }
}

static void shares_are_those_that_the_program_measured(void **state)
{
    for (size_t i = 0; i < G_N_ELEMENTS(builds); i++) {
        g_autoptr(Run) run = replay(state, builds[i]);
        assert_share(run, "heavy", "light");
        assert_share(run, "heavy", "sorts");
    }
}

static void running_threads_have_their_whole_paths(void **state)
{
    for (size_t i = 0; i < G_N_ELEMENTS(builds); i++) {
        g_autoptr(Run) run = replay(state, builds[i]);
        assert_query_between(run, 0.97, 1, "SELECT value FROM run WHERE key = 'stacks_whole'");
        assert_stacks(run, ";leaf$", "(" FROM_WORKS "(heavy|light|with_alloca|.*;on_alarm)|" IN_THREAD "worker);leaf$");
        assert_stacks(run, ";worker;leaf$", IN_THREAD "worker;leaf$");
        assert_stacks(run, ";with_alloca;", FROM_WORKS "with_alloca;leaf$");
        assert_stacks(run, ";compares$", FROM_WORKS "sorts;qsort[^;]*;.*compares$");
        assert_stacks(run, ";calls_through_plt;", FROM_WORKS "calls_through_plt;[^;]+$");
        assert_no_row(run, "contexts WHERE function GLOB '$*'");
        assert_stacks(run, ";reads_clock;", FROM_WORKS "reads_clock;[^;]*(clock_gettime|@plt)");
        assert_stacks(run, ";on_alarm;", FROM_WORKS "is_interrupted;awaits_alarm;__kernel_rt_sigreturn;on_alarm;");
    }
}

static void a_stub_has_its_caller_from_the_link_register(void **state)
{
    g_autoptr(Run) run = replay(state, "plain");
    assert_stacks(run, "@plt$", ";(calls_through_plt|reads_clock);plain@plt$");
}

static void blocked_threads_have_their_paths_and_causes(void **state)
{
    static const char *const waits[] = {"pipe", "mutex", "futex", "events"};
    static const char *const ruled_builds[] = {"plain", "no-frame-pointers", "signed", "static"};
    for (size_t i = 0; i < G_N_ELEMENTS(ruled_builds); i++) {
        g_autoptr(Run) run = replay(state, ruled_builds[i]);
        for (size_t w = 0; w < G_N_ELEMENTS(waits); w++) {
            g_autofree char *path = g_strdup_printf(IN_THREAD "waiter;waits_for_%s;", waits[w]);
            if (query_stacks(run, path) == 0)
                run_fail(run, "no stack matches /%s/", path);
        }
        assert_some_row(run, "waits WHERE function = 'waits_for_mutex' AND cause = 'lock' AND object = 'mutex'");
        assert_some_row(run, "waits WHERE function = 'waits_for_events' AND cause = 'events'");
    }
}

static void a_stock_program_has_whole_stacks(void **state)
{
    g_autoptr(Run) run = replay(state, "xz");
    assert_status(run, 0);
    assert_query_between(run, 0.97, 1, "SELECT value FROM run WHERE key = 'stacks_whole'");
    assert_stacks(run, ";lzma_code;", ";__libc_start_main;.*;lzma_code;");
}

static void a_running_process_can_be_attached_to(void **state)
{
    g_autoptr(Run) run = replay(state, "attached");
    assert_status(run, 0);
    assert_stacks(run, "_phase$", "^;_start;.*;main;phases;(first|second)_phase$");
}

static void diagnose_finds_the_bottleneck_without_probes(void **state)
{
    g_autoptr(Run) run = replay(state, "diagnose");
    assert_status(run, TARGET_STATUS);
    assert_some_row(run, "findings WHERE kind = 'cpu' AND function = 'leaf'");
    assert_some_row(run, "skipped WHERE reason LIKE '%%probes need x86-64%%'");
}

static void assert_planted_phases(void **state, const char *name)
{
    g_autoptr(Run) run = replay(state, name);
    assert_status(run, TARGET_STATUS);
    assert_string_equal(run->output, "round 0\nround 1\nround 2\n");
    assert_query_text(
        run, "^first_phase second_phase$",
        "SELECT group_concat(label, ' ') FROM (SELECT label FROM phases WHERE share > 0.05 ORDER BY phase)");
    assert_share(run, "first_phase", "second_phase");
    assert_some_row(run, "contexts c JOIN contexts p ON p.id = c.parent "
                         "WHERE c.function = 'second_phase' AND p.function = 'phases'");
    assert_no_row(run, "contexts WHERE function = '[truncated]'");
}

static void watch_finds_the_planted_phases(void **state)
{
    assert_planted_phases(state, "watch");
}

static void a_collector_in_the_guest_serves_what_watch_sent(void **state)
{
    assert_planted_phases(state, "sent");
}

static void a_stripped_profile_is_named_here_from_its_debug_file(void **state)
{
    g_autoptr(Run) stripped = replay(state, "stripped");
    assert_no_row(stripped, "functions WHERE function = 'leaf'");
    g_autoptr(Run) run = run_sonde("symbolize %s --debug-dir %s", stripped->profile_path, (char *)*state);
    assert_stacks(run, ";heavy;", FROM_WORKS "heavy;leaf$");
    assert_some_row(run, "lines WHERE function = 'leaf' AND inlined = 'churn' AND file GLOB '*paths.c'");
}

static void assert_reports_the_same(void **state, const char *name, const char *profile)
{
    g_autoptr(Run) there = replay(state, name);
    g_autoptr(Run) here = run_command("sonde report %s --flat --json", profile);
    g_autoptr(Run) any = replay(state, "plain");
    assert_status(there, 0);
    assert_query_between(any, 1, 1, "SELECT %Q -> 'functions' = %Q -> 'functions'", here->output, there->output);
}

static void profiles_read_the_same_on_either_cpu(void **state)
{
    g_autofree char *taken_there = g_build_filename(*state, "plain.sonde", NULL);
    assert_reports_the_same(state, "report", taken_there);
    assert_reports_the_same(state, "old_report", PROGRAM_SOURCES_DIR "/../profiles/format-3-counted.sonde");
    g_autoptr(Run) html = replay(state, "html");
    assert_status(html, 0);
}

static void what_needs_x86_64_says_so(void **state)
{
    static const char *const names[] = {"ptrace", "probe", "count", "flow", "old_metrics"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autoptr(Run) run = replay(state, names[i]);
        assert_status(run, g_str_equal(names[i], "old_metrics") ? 2 : 125);
        assert_says_one_line(run, "x86-64");
    }
    g_autoptr(Run) doctor = replay(state, "doctor");
    assert_status(doctor, 0);
    assert_true(g_regex_match_simple("ok +perf sampler.*no +ptrace sampler.*no +probes +only on x86-64", doctor->output,
                                     G_REGEX_DOTALL, 0));
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_target_behaves_as_it_does_alone),
        cmocka_unit_test(shares_are_those_that_the_program_measured),
        cmocka_unit_test(running_threads_have_their_whole_paths),
        cmocka_unit_test(a_stub_has_its_caller_from_the_link_register),
        cmocka_unit_test(blocked_threads_have_their_paths_and_causes),
        cmocka_unit_test(a_stock_program_has_whole_stacks),
        cmocka_unit_test(a_running_process_can_be_attached_to),
        cmocka_unit_test(diagnose_finds_the_bottleneck_without_probes),
        cmocka_unit_test(watch_finds_the_planted_phases),
        cmocka_unit_test(a_collector_in_the_guest_serves_what_watch_sent),
        cmocka_unit_test(a_stripped_profile_is_named_here_from_its_debug_file),
        cmocka_unit_test(profiles_read_the_same_on_either_cpu),
        cmocka_unit_test(what_needs_x86_64_says_so),
    };
    return suite_run(tests, G_N_ELEMENTS(tests), argc, argv);
}
