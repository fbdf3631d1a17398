/* Counts equal those worked out by hand and those of callgrind, whatever the limit and however often they are taken. */
#include "support/translated.h"

#define BY_FUNCTION                                                                                                    \
    "SELECT module, function, address, calls, self_instructions FROM functions"                                        \
    " WHERE self_instructions > 0 ORDER BY 1, 2, 3"

static GStrv read_lines(const char *path)
{
    g_autofree char *text = NULL;
    assert_true(g_file_get_contents(path, &text, NULL, NULL));
    return g_strsplit(text, "\n", -1);
}

/* A line of the source is an instruction, so this holds wherever the translator chooses to cut its blocks. */
static void each_instruction_runs_as_often_as_its_comment_says(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run = count_and_compare("exact", 0);
    g_auto(GStrv) source = read_lines(PROGRAM_SOURCES_DIR "/count/exact.S");
    double total = 0;
    for (int line = 1; source[line - 1]; line++) {
        const char *comment = strstr(source[line - 1], "/* runs ");
        if (!comment)
            continue;
        double runs = g_ascii_strtod(comment + strlen("/* runs "), NULL);
        assert_query_between(run, runs, runs,
                             "SELECT total(count) FROM blocks WHERE file GLOB '*exact.S' AND %d BETWEEN line AND line "
                             "+ instructions - 1",
                             line);
        total += runs;
    }
    assert_run_value(run, "instructions", total);
}

static void each_context_has_block_counts_of_its_own(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run = count_run("", "exact", 0);
    /* The block after the first branch adds an odd number: five times from 10, and twice from 3. */
    g_autofree char *counts =
        query_lines(run, "SELECT count FROM blocks JOIN contexts ON id = context"
                         " WHERE blocks.function = 'sums_odd_numbers' AND offset = 8 ORDER BY site");
    assert_same_lines(run, counts, "5\n2\n");
}

static void system_calls_are_counted_by_name(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run = count_run("", "exact", 0);
    g_autofree char *calls = query_lines(run, "SELECT name, number, count FROM syscalls ORDER BY number");
    assert_same_lines(run, calls, "mprotect 10 10\nrt_sigaction 13 2\nrt_sigreturn 15 7\nexit_group 231 1\n");
}

/* Callgrind marks recursion as in "f'2", and keeps "f.cold" apart. It gives what it can't name an address or a remark.
 */
static char *function_of_callgrind_name(const char *name)
{
    return g_ascii_isalpha(*name) ? g_strndup(name, strcspn(name, "'.")) : NULL;
}

/* Instructions by function, for the program's own file. The line after a "calls=" holds the callee's cost. */
static GHashTable *read_callgrind(const char *path, const char *program)
{
    GHashTable *costs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_auto(GStrv) lines = read_lines(path);
    g_autofree char *function = NULL;
    bool is_own = false;
    for (char **line = lines; *line; line++) {
        if (g_str_has_prefix(*line, "ob=")) {
            is_own = g_str_has_suffix(*line, program);
        } else if (g_str_has_prefix(*line, "fn=")) {
            g_free(function);
            function = function_of_callgrind_name(*line + strlen("fn="));
        } else if (g_str_has_prefix(*line, "calls=")) {
            line++;
        } else if (is_own && function && g_ascii_isdigit(**line)) {
            size_t cost = g_ascii_strtoull(strchr(*line, ' '), NULL, 10);
            cost += GPOINTER_TO_SIZE(g_hash_table_lookup(costs, function));
            g_hash_table_insert(costs, g_strdup(function), GSIZE_TO_POINTER(cost));
        }
    }
    return costs;
}

static void assert_equal_to_callgrind(const char *program, const char *arguments)
{
    g_autofree char *command = g_strjoin(" ", program, arguments, NULL);
    g_autoptr(Run) callgrind = run_command("valgrind -q --tool=callgrind --skip-plt=no --compress-strings=no"
                                           " --compress-pos=no --callgrind-out-file=callgrind.out %s",
                                           command);
    assert_status(callgrind, 0);
    g_autoptr(GHashTable) costs = read_callgrind("callgrind.out", program);
    assert_true(g_hash_table_size(costs) > 5);

    g_autoptr(Run) run = count_and_compare(command, 0);
    GHashTableIter each;
    g_hash_table_iter_init(&each, costs);
    for (void *function, *cost; g_hash_table_iter_next(&each, &function, &cost);)
        assert_query_between(run, GPOINTER_TO_SIZE(cost), GPOINTER_TO_SIZE(cost),
                             "SELECT self_instructions FROM functions WHERE function = %Q AND module = %Q", function,
                             program);
}

/* None of these has a rep instruction, whose every element callgrind counts. */
static void instructions_by_function_equal_callgrinds(G_GNUC_UNUSED void **state)
{
    assert_equal_to_callgrind("compiled-gcc-O0", "control_flow");
    assert_equal_to_callgrind("compiled-gcc-O2", "control_flow");
    assert_equal_to_callgrind("compiled-gcc-O2", "floats");
    assert_equal_to_callgrind("catching", "");
}

static void assert_same_rows(const Run *run, const Run *other, const char *sql)
{
    g_autofree char *rows = query_lines(run, "%s", sql);
    g_autofree char *expected = query_lines(other, "%s", sql);
    assert_string_not_equal(expected, "");
    assert_same_lines(run, rows, expected);
}

/* Where data lies decides which way libc's string routines go. */
static void need_fixed_layout(void)
{
    g_autoptr(Run) run = run_command("setarch -R true");
    if (run->status != 0)
        test_skip("a fixed layout: this machine won't turn address randomisation off");
}

static void assert_limit_keeps_totals(const Run *whole, int limit)
{
    g_autofree char *option = g_strdup_printf("--max-contexts %d", limit);
    g_autoptr(Run) run = count_run(option, "trees many_contexts", 0);
    assert_same_rows(run, whole, BY_FUNCTION);
    assert_run_value(run, "max_contexts", limit);
    assert_some_row(run, "run WHERE key = 'contexts_limited'");
    assert_some_row(run, "contexts WHERE function = '[folded]' AND parent IS NULL");
    assert_query_between(run, 1, limit,
                         "SELECT count(*) FROM contexts WHERE function != '[folded]'"
                         " AND parent NOT IN (SELECT id FROM contexts WHERE function = '[folded]')");
}

/* One limit is reached in the loader, and the other in the program's own code. */
static void a_limit_on_contexts_changes_no_functions_figures(G_GNUC_UNUSED void **state)
{
    need_fixed_layout();
    g_autoptr(Run) whole = count_run("", "trees many_contexts", 0);
    assert_no_row(whole, "run WHERE key = 'contexts_limited'");
    assert_no_row(whole, "contexts WHERE function = '[folded]'");
    assert_limit_keeps_totals(whole, 100);
    assert_limit_keeps_totals(whole, (int)query_number(whole, "SELECT count(*) FROM contexts") - 400);
}

static void assert_repeatable(const char *command)
{
    g_autoptr(Run) first = count_run("", command, 0);
    g_autoptr(Run) second = count_run("", command, 0);
    assert_run_value(first, "layout_fixed", 1);
    assert_same_behaviour(second, first);
    assert_same_rows(second, first, BY_FUNCTION);
    assert_same_rows(second, first,
                     "SELECT function, site, calls, self_instructions FROM contexts ORDER BY 1, 2, 3, 4");
    assert_same_rows(second, first, "SELECT function, offset, instructions, count FROM blocks ORDER BY 1, 2, 3, 4");
    assert_same_rows(second, first, "SELECT name, count FROM syscalls ORDER BY 1");
}

static void two_runs_give_identical_counts(G_GNUC_UNUSED void **state)
{
    need_fixed_layout();
    assert_repeatable("trees many_contexts");
    assert_repeatable("self_view chance");
    assert_repeatable("sqlite3 :memory: 'SELECT sum(value * value) FROM generate_series(1, 1000)'");
}

static void the_profile_names_the_real_cpu(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run = count_run("", "exact", 0);
    g_autoptr(Run) model = run_native("sed -n '/^model name/ { s/.*: //p; q }' /proc/cpuinfo");
    assert_some_row(run, "run WHERE key = 'cpu_model' AND instr(value, %Q)", g_strchomp(model->output));
    assert_query_text(run, ".", "SELECT value FROM run WHERE key = 'cpu_features'");
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_instruction_runs_as_often_as_its_comment_says),
        cmocka_unit_test(each_context_has_block_counts_of_its_own),
        cmocka_unit_test(system_calls_are_counted_by_name),
        cmocka_unit_test(instructions_by_function_equal_callgrinds),
        cmocka_unit_test(a_limit_on_contexts_changes_no_functions_figures),
        cmocka_unit_test(two_runs_give_identical_counts),
        cmocka_unit_test(the_profile_names_the_real_cpu),
    };
    return suite_run(tests, G_N_ELEMENTS(tests), argc, argv);
}
