/* The guides' commands work as they are written, and show what the guides say. */
#include "support/service.h"

/* Git needs an author and no settings of the user's. Threads that spin would take long on a loaded machine. */
#define SETTING                                                                                                        \
    "env GIT_CONFIG_GLOBAL=/dev/null GIT_AUTHOR_NAME=test GIT_COMMITTER_NAME=test EMAIL=test@localhost "               \
    "OMP_NUM_THREADS=3 OMP_WAIT_POLICY=passive"

static char *read_file(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    char *text;
    if (!g_file_get_contents(path, &text, NULL, NULL))
        test_fail("can't read %s", path);
    return text;
}

/* Runs the guide's blocks of shell as one script, in a copy of its example. Any command that fails ends it. */
static Run *follow_guide(const char *guide, const char *example)
{
    g_autofree char *text = read_file(SOURCE_ROOT "/docs/guides", guide);
    g_autoptr(GString) script = g_string_new(NULL);
    g_string_printf(script, "cp -r '" SOURCE_ROOT "/examples/%s' .\ncd %s\n", example, example);
    g_auto(GStrv) pieces = g_strsplit(text, "\n```", -1);
    for (char **piece = pieces; *piece; piece++)
        if (g_str_has_prefix(*piece, "sh\n"))
            g_string_append_printf(script, "%s\n", *piece + strlen("sh\n"));
    assert_true(g_file_set_contents("guide.sh", g_string_append(script, "wait\n")->str, -1, NULL));
    Run *run = run_command(SETTING " bash -e guide.sh");
    assert_status(run, 0);
    return run;
}

static void assert_printed(const Run *run, const char *regex)
{
    if (!g_regex_match_simple(regex, run->output, G_REGEX_DOTALL, 0))
        run_fail(run, "expected output that matches %s", regex);
}

static Run *open_profile(const char *path)
{
    Run *run = run_command("cp %s " PROFILE, path);
    assert_status(run, 0);
    return run;
}

static void a_slow_service_shows_its_lock_in_its_own_lines_and_the_fix_removes_it(G_GNUC_UNUSED void **state)
{
    need_attaching();
    g_autoptr(Run) run = follow_guide("slow-service.md", "shop");
    assert_printed(run, "800 answers, 234040 items\n.*800 answers, 234040 items\n");
    g_autoptr(Run) before = open_profile("shop/before.sonde");
    assert_top_finding(before, "lock", "shop::serve(int)", "shop::catalogue_mutex");
    assert_query_text(before, "waiting: [^\n]*shop.cc:32.*\nholding: [^\n]*shop.cc:3[45].*\nin the loop at shop.cc:42",
                      "SELECT explanation FROM findings WHERE kind = 'lock'");
    assert_no_row(before,
                  "findings WHERE function GLOB 'std::*' OR function GLOB 'void std::*' OR hottest_file GLOB '/usr/*'");
    g_autoptr(Run) after = open_profile("shop/after.sonde");
    assert_some_row(after, "functions WHERE function = 'shop::serve(int)'");
    assert_no_row(after, "findings WHERE object GLOB 'shop::catalogue_mutex*'");
}

static void the_gate_passes_the_same_code_and_fails_a_regression_by_name(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run = follow_guide("ci-gate.md", "words");
    assert_printed(run, "unchanged: status 0\ntidied: status 1\n.*misspelt: status 2\n");
    assert_printed(run, "strlen\\w*` ← `normalise` ← `main` \\|.*\\*\\*Failed\\*\\*");
    assert_printed(run, "\\d +18 +for \\(size_t i = 0; i < strlen");
    g_autofree char *same = read_file("words", "same.md");
    assert_non_null(strstr(same, "**unchanged**"));
    assert_null(strstr(same, "Warning"));
    assert_true(g_file_test("words/diff.html", G_FILE_TEST_EXISTS));
}

static void the_directives_that_flow_gives_keep_the_result(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run = follow_guide("parallel-loops.md", "nbody");
    assert_printed(run, "same result\n");
    g_autoptr(Run) plain = open_profile("nbody/plain.sonde");
    g_autofree char *verdicts =
        query_lines(plain, "SELECT line, verdict FROM loops WHERE line IN (22, 47, 69) ORDER BY line");
    assert_string_equal(verdicts, "22 reduction\n47 reduction\n69 serial\n");
    g_autoptr(Run) optimised = open_profile("nbody/nbody.sonde");
    g_autofree char *advice = query_lines(optimised, "SELECT replace(clause, '...', 'BINS') FROM loops"
                                                     " WHERE rank NOT NULL AND line IN (22, 47) ORDER BY line");
    g_autoptr(Run) applied = run_native("sed -n 's/^#pragma omp //p' nbody/nbody.c");
    assert_string_equal(applied->output, advice);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_slow_service_shows_its_lock_in_its_own_lines_and_the_fix_removes_it),
        cmocka_unit_test(the_gate_passes_the_same_code_and_fails_a_regression_by_name),
        cmocka_unit_test(the_directives_that_flow_gives_keep_the_result),
    };
    return suite_run(tests, G_N_ELEMENTS(tests), argc, argv);
}
