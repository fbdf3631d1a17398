/* Saved profiles are merged, given names, and used as hints; and those of an older format still open. */
#include "support/service.h"

static void assert_refused(const Run *run, const char *regex)
{
    assert_status(run, 2);
    assert_says_one_line(run, regex);
}

static void the_ranks_own_profiles_merge_into_one_diagnosis(G_GNUC_UNUSED void **state)
{
    run_free(
        run_native("mpirun.mpich -n 2 sh -c 'sonde diagnose --budget 200% -o rank$PMI_RANK.sonde -- uneven_mpi 200'"));
    g_autoptr(Run) run = run_sonde("merge rank0.sonde rank1.sonde");
    assert_top_finding(run, "imbalance", "relax_rows", "rank 1 (*");
    assert_no_row(run, "run WHERE key = 'merged_repeats'");
    assert_query_between(run, 1, 1, "SELECT count(*) FROM functions WHERE function = 'relax_rows'");
    assert_some_row(run, "findings WHERE kind = 'cpu' AND hottest_line > 0");
}

static void a_merge_keeps_every_total_even_where_ids_collide(G_GNUC_UNUSED void **state)
{
    static const char *const totals[] = {"SELECT sum(weight_ns) FROM samples", "SELECT count(*) FROM threads",
                                         "SELECT count(*) FROM contexts", "SELECT sum(total_ns) FROM functions",
                                         "SELECT sum(weight_ns) FROM waits WHERE object = 'book_mutex'"};
    g_autoptr(Run) one = run_sonde("record -- waits lock 400");
    g_autoptr(Run) both = run_sonde("merge %s %s", one->profile_path, one->profile_path);
    for (size_t i = 0; i < G_N_ELEMENTS(totals); i++)
        assert_query_between(both, 2 * query_number(one, totals[i]), 2 * query_number(one, totals[i]), totals[i]);
    assert_no_row(both, "findings");
    assert_non_null(strstr(both->output, "1 of them repeats another's run"));
}

static void counts_add_up_and_do_not_mix_with_samples(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) one = run_sonde("probe --time --budget none -f takes_us -- counted latencies");
    g_autoptr(Run) both = run_sonde("merge %s %s", one->profile_path, one->profile_path);
    assert_exact_calls(both, "takes_us", 2 * run_truth(one, "calls", "takes_us"));
    double median_ns = query_number(one, "SELECT p50_ns FROM functions WHERE calls > 0");
    assert_query_between(both, 0.9 * median_ns, 1.1 * median_ns, "SELECT p50_ns FROM functions WHERE calls > 0");

    g_autoptr(Run) mixed = run_command("sonde merge %s " OLD_PROFILE " -o " PROFILE, one->profile_path);
    assert_refused(mixed, "sonde diagnose.*sonde probe");
    assert_null(mixed->profile);
    g_autoptr(Run) nameless = run_command("sonde merge %s", one->profile_path);
    assert_refused(nameless, "-o");
}

static void a_profile_whose_rows_lead_nowhere_is_refused(G_GNUC_UNUSED void **state)
{
    static const char *const damages[] = {"UPDATE _samples SET context = 1000000", "UPDATE _contexts SET parent = id",
                                          "UPDATE functions SET module_id = 99", "UPDATE _samples SET cause = 200",
                                          "DELETE FROM _objects"};
    g_autoptr(Run) sound = run_sonde("diagnose -- waits lock 300");
    for (size_t i = 0; i < G_N_ELEMENTS(damages); i++) {
        g_autoptr(Run) run =
            run_command("sh -c 'cp %s bad.sonde; sqlite3 bad.sonde \"%s\"; sonde merge bad.sonde -o x.sonde'",
                        sound->profile_path, damages[i]);
        assert_refused(run, "damaged");
    }
}

static void names_and_lines_are_added_later_by_build_id(G_GNUC_UNUSED void **state)
{
    run_free(run_native("sh -c 'mkdir -p debug/deep other && objcopy --only-keep-debug " PROGRAMS_DIR
                        "/waits debug/deep/anything &&"
                        " strip -o bare " PROGRAMS_DIR "/waits && cp " PROGRAMS_DIR "/waits-O0 other/bare'"));
    g_autoptr(Run) bare = run_sonde("diagnose --budget 30%% -- ./bare lock 1200");
    assert_top_finding(bare, "lock", "bare+0x*", "bare+0x*");
    g_autoptr(Run) stale = run_command("sonde symbolize %s --debug-dir other", bare->profile_path);
    assert_refused(stale, "build id");

    g_autoptr(Run) run = run_sonde("symbolize %s --debug-dir debug", bare->profile_path);
    assert_top_finding(run, "lock", "match_order", "book_mutex");
    assert_some_row(run, "findings WHERE holder = 'write_snapshot' AND explanation LIKE '%%waiting: match_order%%'");
    assert_some_row(run, "lines WHERE function = 'write_snapshot' AND inlined = 'spin' AND file LIKE '%%program.h'");
    assert_some_row(run, "functions WHERE function = 'trade' AND file LIKE '%%waits.c' AND line > 0");
    assert_no_row(run, "findings WHERE explanation LIKE '%%bare+0x%%'");
    double ns = query_number(bare, "SELECT sum(weight_ns) FROM samples");
    assert_query_between(run, ns, ns, "SELECT sum(weight_ns) FROM samples");
}

/* Going down from the top never reaches a function whose callers are all small. */
static void hints_start_at_what_was_found_and_prune_what_was_not(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) old = run_sonde("diagnose --budget 30%% -- planted split_beside_hog 1500");
    g_autoptr(Run) run = run_sonde(
        "diagnose --budget 30%% --strategy callgraph --hints %s -- planted split_beside_hog 1500", old->profile_path);
    assert_some_row(run, "findings WHERE function = 'shared_helper'");
    assert_some_row(run, "experiments WHERE focus = 'shared_helper' AND priority = 'high'");
    assert_some_row(run, "run WHERE key = 'hints_pruned' AND value > 0");
}

static void hints_must_come_from_a_diagnosis(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) old = run_sonde("record -- true");
    g_autoptr(Run) run = run_command("sonde diagnose --hints %s -- echo started", old->profile_path);
    assert_status(run, 125);
    assert_says_one_line(run, "no search");
}

static void a_profile_of_format_1_opens_whole(G_GNUC_UNUSED void **state)
{
    static const char *const views[] = {"summary", "flat", "top-down", "bottom-up", "search", "waits", "threads"};
    for (size_t i = 0; i < G_N_ELEMENTS(views); i++) {
        g_autofree char *command = g_strdup_printf("sonde report " OLD_PROFILE " --view %s", views[i]);
        g_autoptr(Run) run = run_native(command);
        assert_non_null(strstr(run->output, "139 samples"));
    }
    g_autoptr(Run) rows =
        run_native("sonde sql " OLD_PROFILE " --csv 'SELECT count(*) FROM samples WHERE cause = \"cpu\"'");
    assert_non_null(strstr(rows->output, "139"));
    g_autoptr(Run) merged = run_sonde("merge " OLD_PROFILE);
    assert_query_between(merged, 139, 139, "SELECT count(*) FROM samples");
    assert_top_finding(merged, "cpu", "liblzma.so.5.4.1+0x15ae0", NULL);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_ranks_own_profiles_merge_into_one_diagnosis),
        cmocka_unit_test(a_merge_keeps_every_total_even_where_ids_collide),
        cmocka_unit_test(counts_add_up_and_do_not_mix_with_samples),
        cmocka_unit_test(a_profile_whose_rows_lead_nowhere_is_refused),
        cmocka_unit_test(names_and_lines_are_added_later_by_build_id),
        cmocka_unit_test(hints_start_at_what_was_found_and_prune_what_was_not),
        cmocka_unit_test(hints_must_come_from_a_diagnosis),
        cmocka_unit_test(a_profile_of_format_1_opens_whole),
    };
    return suite_run(tests, G_N_ELEMENTS(tests), argc, argv);
}
