/* `sonde diagnose` names the planted bottlenecks and no others, explains them, and keeps its history. */
#include "support/query.h"

/* Several times what the search needs, so that a loaded machine cannot make it run out. */
enum {
    CPU_MS = 3000
};

/* On a loaded machine sonde's own time counts too, and the default budget would leave few samples. */
static Run *diagnose(void **state, const char *scenario)
{
    return run_sonde("diagnose %s --budget 30%% -- planted %s %d", (char *)*state, scenario, CPU_MS);
}

/* That strategy goes down a level at a time, and only through functions that are over the threshold themselves. */
static bool follows_call_graph(void **state)
{
    return strstr(*state, "callgraph") != NULL;
}

static void assert_conclusion(const Run *run, const char *conclusion)
{
    assert_some_row(run, "run WHERE key = 'conclusion' AND value = %Q", conclusion);
}

static void assert_finds_what_was_planted(const Run *run)
{
    g_auto(GStrv) planted = run_truth_names(run, "bottleneck");
    assert_conclusion(run, "bottlenecks");
    assert_query_between(run, g_strv_length(planted), g_strv_length(planted), "SELECT count(*) FROM " OWN_FINDINGS);
    for (char **function = planted; *function; function++) {
        assert_some_row(run,
                        "findings WHERE function = %Q AND kind = 'cpu' AND share_error BETWEEN 0.001 AND 0.15"
                        " AND abs(share - %f * (SELECT value FROM run WHERE key = 'share_cpu')) < 0.1 + share_error"
                        " AND found_at_ns BETWEEN 1 AND (SELECT value FROM run WHERE key = 'wall_ns')",
                        *function, run_truth(run, "bottleneck", *function));
        assert_says(run, *function);
    }
}

/* The rate may be reckoned in CPU time or, on a loaded machine, in the much longer wall time. */
static void assert_call_rate(const Run *run, const char *function)
{
    double per_cpu_s = run_truth(run, "calls_per_cpu_s", function);
    double per_wall_s = per_cpu_s * CPU_MS / query_number(run, "SELECT value / 1e6 FROM run WHERE key = 'wall_ns'");
    assert_query_between(run, per_wall_s / 3, per_cpu_s * 3,
                         "SELECT calls_per_s FROM " OWN_FINDINGS " WHERE function = %Q", function);
}

static void assert_history_is_whole(const Run *run, const char *function)
{
    assert_query_between(run, 1, 1, "SELECT count(*) FROM experiments WHERE parent IS NULL");
    assert_some_row(run, "experiments WHERE focus = %Q AND verdict = 'true' AND started_ns <= ended_ns", function);
    assert_some_row(run, "experiments WHERE verdict = 'false'");
    assert_no_row(run,
                  "experiments WHERE parent NOT NULL AND (parent, id) NOT IN (SELECT parent, child FROM refinements)");
    assert_no_row(run, "refinements WHERE parent NOT IN (SELECT id FROM experiments)"
                       " OR child NOT IN (SELECT id FROM experiments)");
    assert_some_row(run, "run WHERE key = 'cost_predicted' AND value > 0");
    assert_some_row(run, "run WHERE key = 'cost_observed' AND value > 0");
}

static void many_cheap_calls_are_called_that(void **state)
{
    g_autoptr(Run) run = diagnose(state, "many_cheap");
    assert_finds_what_was_planted(run);
    assert_call_rate(run, "cheap_call");
    assert_query_text(run, "cheap calls", "SELECT explanation FROM " OWN_FINDINGS);
    assert_says(run, "many_cheap");
    assert_says(run, "planted\\.c:[0-9]+");
    assert_history_is_whole(run, "cheap_call");
}

static void few_dear_calls_are_not_called_cheap(void **state)
{
    g_autoptr(Run) run = diagnose(state, "few_dear");
    assert_finds_what_was_planted(run);
    assert_call_rate(run, "dear_call");
    assert_query_text(run, "(?i)\\bfew\\b", "SELECT explanation FROM " OWN_FINDINGS);
    assert_no_row(run, "findings WHERE explanation LIKE '%%cheap%%'");
}

static void only_the_deep_strategy_reaches_a_cost_split_among_small_callers(void **state)
{
    g_autoptr(Run) run = diagnose(state, "split_beside_hog");
    if (follows_call_graph(state)) {
        assert_some_row(run, "findings WHERE function = 'open_hog'");
        assert_no_row(run, OWN_FINDINGS " WHERE function = 'shared_helper'");
    } else {
        assert_finds_what_was_planted(run);
        assert_history_is_whole(run, "shared_helper");
    }
}

static void a_bottleneck_under_400_frames_is_reached_or_approached(void **state)
{
    g_autoptr(Run) run = diagnose(state, "buried");
    if (follows_call_graph(state))
        assert_some_row(run, "experiments WHERE focus GLOB 'level_*' AND verdict = 'true'");
    else
        assert_finds_what_was_planted(run);
}

static void a_flat_profile_has_no_finding_and_is_shown(void **state)
{
    g_autoptr(Run) run = diagnose(state, "flat");
    assert_no_row(run, OWN_FINDINGS);
    if (query_number(run, "SELECT count(*) FROM findings") > 0)
        test_skip("the flat profile: this machine is so busy that the wait for a CPU is a finding");
    assert_conclusion(run, "flat");
    assert_says(run, "(chore|errand)_");
}

static void a_run_too_short_to_judge_says_so(void **state)
{
    g_autoptr(Run) run = run_sonde("diagnose %s -- true", (char *)*state);
    assert_no_row(run, "findings");
    assert_conclusion(run, "too_short");
    assert_says(run, "(?i)too short");
}

static void progress_is_drawn_apart_from_the_targets_output_and_only_on_a_terminal(void **state)
{
    g_autoptr(Run) piped = run_sonde("diagnose %s -- planted flat 600", (char *)*state);
    assert_null(strchr(piped->errors, '\033'));

    g_autoptr(Run) run =
        run_command("env TERM=xterm SHELL=/bin/sh script -qec 'stty rows 24 cols 80; sonde diagnose %s -o " PROFILE
                    " -- sh -c \"printf begun; planted flat 1000; echo -ended\"' /dev/null",
                    (char *)*state);
    assert_status(run, 0);
    assert_true(g_regex_match_simple("sonde: [0-9.]+ s", run->output, 0, 0));
    assert_non_null(strstr(run->output, "\033[r"));
    /* All that it draws lies between a saving and a restoring of the cursor. */
    g_autoptr(GRegex) drawing = g_regex_new("(\033D\033M)?\0337.*?\0338", 0, 0, NULL);
    g_autofree char *rest = g_regex_replace_literal(drawing, run->output, -1, 0, "", 0, NULL);
    assert_true(g_str_has_prefix(rest, "begun-ended\r\n"));
}

static void diagnose_is_the_default_command(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run = run_command("sonde -- true");
    assert_status(run, 0);
    assert_says(run, "(?i)too short");
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(many_cheap_calls_are_called_that),
        cmocka_unit_test(few_dear_calls_are_not_called_cheap),
        cmocka_unit_test(only_the_deep_strategy_reaches_a_cost_split_among_small_callers),
        cmocka_unit_test(a_bottleneck_under_400_frames_is_reached_or_approached),
        cmocka_unit_test(a_flat_profile_has_no_finding_and_is_shown),
        cmocka_unit_test(a_run_too_short_to_judge_says_so),
        cmocka_unit_test(progress_is_drawn_apart_from_the_targets_output_and_only_on_a_terminal),
        cmocka_unit_test(diagnose_is_the_default_command),
    };
    return suite_run(tests, G_N_ELEMENTS(tests), argc, argv);
}
