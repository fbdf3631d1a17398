/* The metrics of a program in assembly equal those worked out from its source. */
#include "support/json.h"
#include "support/translated.h"

static Run *metrics_of(const char *command, const char *options)
{
    g_autoptr(Run) counted = count_run("", command, 0);
    Run *run = run_command("sonde metrics %s %s", counted->profile_path, options);
    assert_status(run, 0);
    return run;
}

static void the_mix_is_by_category_and_by_mnemonic(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run = metrics_of("measured", "--json --limit 4");
    assert_json(run, "instructions", "14021");
    assert_json_rows(run, "mix.categories", "category instructions",
                     "arithmetic 3004, call 3004, return 3004, move 2503, branch 1004, logic 1001,"
                     " floating point 250, vector 250, system call 1");
    assert_json_rows(run, "mix.mnemonics", "mnemonic instructions", "call 3004, ret 3004, mov 2503, lea 2000");
    assert_json(run, "mix.memory_reads", "4504");
    assert_json(run, "mix.memory_writes", "4004");
}

static void hotness_is_the_least_code_for_a_share(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run = metrics_of("measured", "--json");
    assert_json_rows(run, "hotness", "share functions blocks instructions",
                     "0.5 1 3 8, 0.9 4 7 14, 0.99 6 9 18, 1.0 7 15 28");
}

static void blocks_are_counted_by_length(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run = metrics_of("measured", "--json");
    assert_json(run, "blocks.count", "7014");
    assert_json(run, "blocks.mean_length", "1.99900199600798");
    assert_json_rows(run, "blocks.lengths", "from to count", "1 1 2008, 2 2 4005, 3 4 1001");
}

static void indirect_sites_are_told_by_their_targets(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run = metrics_of("measured", "--json");
    assert_json_rows(run, "dispatch.by_targets", "targets sites calls", "1 1 1000, 2 0 0, 3 1 1000");
    assert_json_rows(run, "dispatch.top", "function line targets callees[0].function callees[0].calls",
                     "_start 11 3 loads 500");
}

static void depth_recursion_and_allocations_are_exact(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run = metrics_of("measured", "--json");
    assert_json(run, "depth", "{\"mean\":1.35767776906069,\"median\":1,\"max\":2}");
    assert_json_rows(run, "recursion.top", "function calls", "descends 3");
    assert_json_rows(run, "allocation.top", "function line what count", "_start 14 malloc 1000");
    assert_json(run, "boxing", "null");
}

static void own_code_is_all_but_the_libraries(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) counted = count_run("", "pricing-old", 0);
    g_autofree char *own = query_lines(counted, "SELECT 'pricing-old', sum(self_instructions) FROM functions"
                                                " WHERE module = 'pricing-old' AND NOT system");
    g_autoptr(Run) run = run_command("sonde metrics %s --own --json", counted->profile_path);
    assert_json_rows(run, "modules", "module instructions", g_strchomp(own));
    assert_json(run, "depth.max", "3");
    g_autoptr(Run) chosen = run_command("sonde metrics %s --module libc --json", counted->profile_path);
    assert_json_rows(chosen, "modules", "module", "libc.so.6");
}

static void a_call_into_a_library_is_not_indirect_even_without_a_plt(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run = metrics_of("copies-no-plt", "--own --json");
    assert_json(run, "dispatch.calls", "0");
}

static void past_the_limit_on_contexts_the_partial_metrics_are_marked(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) whole = metrics_of("lua5.4 -e 'x = {}'", "--json");
    assert_json(whole, "past_limit_share", "0.0");
    g_autoptr(Run) limited = count_run("--max-contexts 50", "lua5.4 -e 'x = {}'", 0);
    g_autoptr(Run) text = run_command("sonde metrics %s --own", limited->profile_path);
    assert_non_null(strstr(text->output, "past the limit on contexts, so what follows is partial"));
    assert_null(strstr(text->output, "nan,"));
    g_autoptr(Run) all = run_command("sonde metrics %s --limit 0", limited->profile_path);
    assert_null(strstr(strstr(all->output, "Allocations"), "@plt"));
    g_autoptr(Run) export = run_command("sonde export %s --format pprof", limited->profile_path);
    assert_non_null(strstr(export->output, "past the limit on contexts"));
}

static void the_text_has_each_metric_and_only_printable_names(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) counted = count_run("", "measured", 0);
    copy_with_hostile_names(counted, "hostile.sonde");
    g_autoptr(Run) run = run_native("sonde metrics hostile.sonde");
    assert_printable(run);
    assert_true(
        g_regex_match_simple("Mix: 32% .*Hotness.*Blocks: 7,014.*calls: 2,000, at 2 sites.*mean 1.4.*Recursion: 3 calls"
                             ".*Allocations",
                             run->output, G_REGEX_DOTALL, 0));
}

static void what_has_no_metrics_is_told_the_fix(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) sampled = run_command("sonde metrics " OLD_PROFILE);
    assert_status(sampled, 2);
    assert_says_one_line(sampled, "sonde count -- CMD");
    g_autoptr(Run) counted = count_run("", "measured", 0);
    g_autoptr(Run) none = run_command("sonde metrics %s --module libnone", counted->profile_path);
    assert_status(none, 2);
    assert_says_one_line(none, "no module.*SELECT DISTINCT module");
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_mix_is_by_category_and_by_mnemonic),
        cmocka_unit_test(hotness_is_the_least_code_for_a_share),
        cmocka_unit_test(blocks_are_counted_by_length),
        cmocka_unit_test(indirect_sites_are_told_by_their_targets),
        cmocka_unit_test(depth_recursion_and_allocations_are_exact),
        cmocka_unit_test(own_code_is_all_but_the_libraries),
        cmocka_unit_test(a_call_into_a_library_is_not_indirect_even_without_a_plt),
        cmocka_unit_test(past_the_limit_on_contexts_the_partial_metrics_are_marked),
        cmocka_unit_test(the_text_has_each_metric_and_only_printable_names),
        cmocka_unit_test(what_has_no_metrics_is_told_the_fix),
    };
    return suite_run(tests, G_N_ELEMENTS(tests), argc, argv);
}
