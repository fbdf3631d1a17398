#include "support/translated.h"

/* Beyond this, going through every row would take a test seconds. */
enum {
    MOST_CONTEXTS_TO_CHECK = 30000
};

void assert_run_value(const Run *run, const char *key, double value)
{
    assert_query_between(run, value, value, "SELECT value FROM run WHERE key = %Q", key);
}

/* Each query gives pairs of a key and a figure. The sums for each key must be equal. */
static void assert_sums_agree(const Run *run, const char *parts, const char *wholes)
{
    assert_no_row(run,
                  "(WITH part(key, figure) AS (%s), whole(key, figure) AS (%s)"
                  " SELECT key, sum(figure) AS excess"
                  " FROM (SELECT key, figure FROM part UNION ALL SELECT key, -figure FROM whole)"
                  " GROUP BY key HAVING excess IS NOT 0)",
                  parts, wholes);
}

static void assert_rows_add_up(const Run *run)
{
    assert_sums_agree(run, "SELECT context, count * instructions FROM blocks",
                      "SELECT id, self_instructions FROM contexts");
    assert_sums_agree(run, "SELECT function_id, self_instructions FROM contexts",
                      "SELECT id, self_instructions FROM functions");
    assert_sums_agree(run, "SELECT function_id, calls FROM contexts", "SELECT id, calls FROM functions");
    assert_sums_agree(run, "SELECT id, count FROM calls JOIN contexts ON id = callee_context WHERE parent NOT NULL",
                      "SELECT id, calls FROM contexts WHERE parent NOT NULL");
    assert_no_row(run, "calls JOIN contexts ON id = callee_context WHERE NOT folded AND parent IS NOT context");
    assert_no_row(run, "contexts c LEFT JOIN contexts p ON p.id = c.parent"
                       " WHERE c.parent NOT NULL AND (p.thread IS NOT c.thread OR p.process IS NOT c.process)");
}

void assert_tables_agree(const Run *run)
{
    assert_query_text(run, "^count$", "SELECT value FROM run WHERE key = 'mode'");
    double instructions = query_number(run, "SELECT sum(self_instructions) FROM functions");
    assert_true(instructions > 0);
    assert_run_value(run, "instructions", instructions);
    assert_no_row(run, "functions WHERE total_instructions NOT BETWEEN self_instructions AND %f", instructions);
    if (query_number(run, "SELECT count(*) FROM (SELECT 1 FROM contexts LIMIT %d)", MOST_CONTEXTS_TO_CHECK) <
        MOST_CONTEXTS_TO_CHECK)
        assert_rows_add_up(run);
}

void count_finish(Run *run, int status)
{
    run_finish(run);
    assert_status(run, status);
    run_unpack_profile(run);
    assert_tables_agree(run);
}

Run *count_run(const char *options, const char *command, int status)
{
    Run *run = run_start(COUNT " %s -- %s", options, command);
    count_finish(run, status);
    return run;
}

static void assert_printed_figures(const Run *run, const char *kind, const char *column)
{
    g_auto(GStrv) functions = run_truth_names(run, kind);
    for (char **function = functions; *function; function++) {
        double truth = run_truth(run, kind, *function);
        assert_query_between(run, truth, truth, "SELECT total(%s) FROM functions WHERE function = %Q AND exact", column,
                             *function);
    }
}

static void assert_all_was_counted(const Run *run)
{
    assert_no_row(run, "skipped");
    assert_printed_figures(run, "calls", "calls");
    assert_printed_figures(run, "instructions", "self_instructions");
}

Run *count_and_compare(const char *command, int status)
{
    g_autoptr(Run) native = run_command("%s", command);
    if (native->status != status)
        run_fail(native, "expected status %d of the native run", status);
    Run *run = count_run("", command, status);
    assert_same_behaviour(run, native);
    assert_run_value(run, "exit_status", status);
    assert_all_was_counted(run);
    return run;
}

void assert_counts_are_its_own(const char *command)
{
    run_free(run_native(command));
    g_autoptr(Run) run = count_run("", command, 0);
    assert_non_null(strstr(run->output, "calls "));
    assert_all_was_counted(run);
}

void need_avx2(void)
{
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("bmi2"))
        test_skip("AVX2 and BMI2: this CPU lacks them");
}

void need_avx512(void)
{
    if (!__builtin_cpu_supports("avx512vl") || !__builtin_cpu_supports("avx512bw") ||
        !__builtin_cpu_supports("avx512dq"))
        test_skip("AVX-512: this CPU lacks it");
}
