/* Real profiles are compared, and the gate's exit status is what a CI job needs. */
#include "support/json.h"
#include "support/translated.h"

static const Run *old(void)
{
    static Run *run;
    return run = run ?: count_run("", "pricing-old", 0);
}

static const Run *regressed(void)
{
    static Run *run;
    return run = run ?: count_run("", "pricing-new", 0);
}

static Run *diff(const Run *before, const Run *after, const char *options, int status)
{
    Run *run = run_command("sonde diff %s %s %s", before->profile_path, after->profile_path, options);
    assert_status(run, status);
    return run;
}

static void a_planted_percent_is_named_across_a_rebuild(G_GNUC_UNUSED void **state)
{
    static const char checksum[] = "SELECT self_instructions FROM functions WHERE function = 'checksum'";
    g_autofree char *rise =
        g_strdup_printf("%.0f", query_number(regressed(), checksum) - query_number(old(), checksum));
    g_autoptr(Run) run = diff(old(), regressed(), "--json --fail-above 0.9%", 1);
    assert_json(run, "functions[0].function", "checksum");
    assert_json(run, "functions[0].change", rise);
    assert_json(run, "contexts[0].change", rise);
    assert_json(run, "contexts[0].path[#-2]", "refund");
    assert_json(run, "gate.verdict", "failed");
    g_autofree char *others =
        json_lines(run, "SELECT count(*) FROM json_each(?1, '$.functions') WHERE abs(value ->> 'share') > 0.0001");
    assert_string_equal(others, "1\n");
}

static void the_gate_fails_only_a_rise_past_its_limit(G_GNUC_UNUSED void **state)
{
    run_free(diff(old(), regressed(), "", 0));
    run_free(diff(old(), regressed(), "--fail-above '1.1 %'", 0));
    run_free(diff(regressed(), old(), "--fail-above 0", 0));
    g_autoptr(Run) run = diff(old(), regressed(), "--fail-above=0.5%", 1);
    assert_non_null(strstr(run->output, "Failed: the rise is above the limit of 0.5%"));
}

static void an_unchanged_program_passes_twenty_times_in_twenty(G_GNUC_UNUSED void **state)
{
    for (int i = 0; i < 20; i++) {
        g_autoptr(Run) again = run_sonde("count -- pricing-old");
        g_autoptr(Run) run = diff(old(), again, "--fail-above 0% --json", 0);
        assert_json(run, "total.change", "0");
        assert_json_rows(run, "contexts", "function", "");
        assert_json_rows(run, "warnings", "key", "");
    }
}

static void another_command_or_cpu_is_warned_of(G_GNUC_UNUSED void **state)
{
    run_free(run_command("cp %s other.sonde", regressed()->profile_path));
    run_free(run_native("sqlite3 other.sonde \"UPDATE run SET value = value || ' x' WHERE key = 'cpu_features'\""));
    g_autoptr(Run) run = run_command("sonde diff %s other.sonde --json", old()->profile_path);
    assert_json_rows(run, "warnings", "key old new", "command pricing-old pricing-new, cpu_features  x");
}

static void one_sampled_pair_is_shown_but_refused_as_a_gate(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) shown = run_native("sonde diff " OLD_PROFILE " " OLD_PROFILE);
    assert_non_null(strstr(shown->output, "noise is unknown"));
    g_autoptr(Run) gated = run_command("sonde diff " OLD_PROFILE " " OLD_PROFILE " --fail-above 5%%");
    assert_status(gated, 2);
    assert_string_equal(gated->output, shown->output);
    assert_says(gated, "noise.*--to");
    run_free(
        run_native("sonde diff " OLD_PROFILE " " OLD_PROFILE " --fail-above 5% --to " OLD_PROFILE " " OLD_PROFILE));
    run_free(run_native("sonde diff " OLD_PROFILE " --to=" OLD_PROFILE " " OLD_PROFILE));
}

static void assert_gate_refused(const Run *before, const Run *after, const char *regex)
{
    g_autoptr(Run) run = diff(before, after, "--fail-above 1000%", 2);
    assert_says(run, regex);
    assert_non_null(strstr(run->output, "Warning"));
}

static void probes_are_compared_by_their_calls_if_they_are_the_same_probes(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) one = run_sonde("probe --budget none -f refund -- pricing-old");
    g_autoptr(Run) twice = run_sonde("probe --budget none -f refund -- sh -c 'pricing-old; pricing-old'");
    g_autoptr(Run) run = diff(one, twice, "--json --fail-above 50%", 1);
    assert_json_rows(run, "functions", "function old new", "refund 1000 2000");
    g_autoptr(Run) more = run_sonde("probe --budget none -f refund -f price -- pricing-old");
    assert_gate_refused(one, more, "same -f");

    g_autoptr(Run) both = run_sonde("merge %s %s", one->profile_path, more->profile_path);
    assert_exact_calls(both, "refund", 2000);
    assert_some_row(both, "functions WHERE function = 'price' AND calls = 2000 AND calls_seen = 1000 AND NOT exact");
}

static void a_sum_or_a_crash_is_refused_as_a_gate(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) sum = run_sonde("merge %s %s", old()->profile_path, old()->profile_path);
    assert_gate_refused(sum, regressed(), "merge as many");
    g_autoptr(Run) crashed = count_run("", "sh -c 'kill -TERM $$'", 128 + SIGTERM);
    assert_gate_refused(old(), crashed, "signal");
}

static void names_are_text_in_a_terminal_and_in_markdown(G_GNUC_UNUSED void **state)
{
    copy_with_hostile_names(old(), "a.sonde");
    copy_with_hostile_names(regressed(), "b.sonde");
    g_autoptr(Run) text = run_native("sonde diff a.sonde b.sonde");
    assert_printable(text);
    g_autoptr(Run) page = run_native("sh -c 'sonde diff a.sonde b.sonde --markdown | cmark-gfm --unsafe -e table'");
    assert_printable(page);
    assert_null(strstr(page->output, "<b>"));
    assert_true(
        g_regex_match_simple("<td><code>checksum&lt;.*a\\|b.*</code></td>\n<td><code>pricing-", page->output, 0, 0));
}

static void what_cannot_be_compared_is_refused_with_the_fix(G_GNUC_UNUSED void **state)
{
    static const char *const cases[][2] = {
        {OLD_PROFILE, "sonde count.*sonde diagnose.*different things"},
        {"", "two sides"},
        {"--to", "two sides"},
        {OLD_PROFILE " " OLD_PROFILE, "--to"},
        {"missing.sonde", "missing.sonde"},
        {OLD_PROFILE " --fail-above much", "'much'.*5%"},
        {OLD_PROFILE " --fail-above 0.02", "2% or 0.02%"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Run) run = run_command("sonde diff %s %s", old()->profile_path, cases[i][0]);
        assert_status(run, 2);
        assert_says_one_line(run, cases[i][1]);
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_planted_percent_is_named_across_a_rebuild),
        cmocka_unit_test(the_gate_fails_only_a_rise_past_its_limit),
        cmocka_unit_test(an_unchanged_program_passes_twenty_times_in_twenty),
        cmocka_unit_test(another_command_or_cpu_is_warned_of),
        cmocka_unit_test(one_sampled_pair_is_shown_but_refused_as_a_gate),
        cmocka_unit_test(probes_are_compared_by_their_calls_if_they_are_the_same_probes),
        cmocka_unit_test(a_sum_or_a_crash_is_refused_as_a_gate),
        cmocka_unit_test(names_are_text_in_a_terminal_and_in_markdown),
        cmocka_unit_test(what_cannot_be_compared_is_refused_with_the_fix),
    };
    return suite_run_keeping_runs(tests, G_N_ELEMENTS(tests), argc, argv);
}
