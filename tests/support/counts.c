#include "support/counts.h"

static bool glob_allows(const char *glob, const char *function)
{
    return glob && g_pattern_match_simple(glob, function);
}

static void assert_counted_or_excused(const Run *run, const char *function, const char *options, ProbeCase probe_case)
{
    bool may_decline = glob_allows(probe_case.may_decline, function);
    bool may_not_time = options_time_calls(options) && glob_allows(probe_case.may_not_time, function);
    if (!may_decline && !may_not_time)
        assert_no_row(run, "skipped WHERE what = %Q", function);

    if (may_decline && query_number(run, "SELECT count(calls) FROM functions WHERE function = %Q", function) == 0)
        assert_some_row(run, "skipped WHERE what = %Q AND reason != ''", function);
    else
        assert_exact_calls(run, function, run_truth(run, "calls", function));
}

Run *probe_and_compare(const char *options, ProbeCase probe_case)
{
    g_autoptr(Run) native = run_native(probe_case.command);
    g_auto(GStrv) functions = run_truth_names(native, "calls");
    assert_non_null(functions[0]);

    g_autofree char *patterns = g_strjoinv(" -f ", functions);
    Run *run = run_sonde("probe %s --budget none -f %s %s -- %s", options, patterns, probe_case.also_probe ?: "",
                         probe_case.command);
    assert_same_behaviour(run, native);
    for (char **function = functions; *function; function++)
        assert_counted_or_excused(run, *function, options, probe_case);

    if (!options_time_calls(options))
        assert_no_row(run, "functions WHERE p50_ns IS NOT NULL");
    else if (!probe_case.may_decline && !probe_case.may_not_time)
        assert_some_row(run, "functions WHERE calls_timed > 0 AND p50_ns IS NOT NULL");
    assert_no_row(run, "functions WHERE calls_timed > calls");
    return run;
}
