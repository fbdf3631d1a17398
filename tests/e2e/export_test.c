/* Each export is read by the tool that it is for, whose totals must be the profile's. */
#include "support/json.h"
#include "support/translated.h"

#define FLAMEGRAPH "perl /usr/share/perl5/Devel/NYTProf/flamegraph.pl"

/* With recursion, and with libraries. */
static const Run *counted(void)
{
    static Run *run;
    return run = run
                     ?: count_run("", "lua5.4 -e 'local function f(n) return n < 2 and n or f(n-1) + f(n-2) end f(15)'",
                                  0);
}

static const Run *sampled(void)
{
    static Run *run;
    return run = run ?: run_sonde("record --budget none -- waits lock 400");
}

static double sum_of(const Run *run, const char *column)
{
    return query_number(run, "SELECT sum(%s) FROM functions", column);
}

/* The script reads the export from the file `exported`. */
static Run *read_export(const char *profile, const char *options, const char *script)
{
    g_autoptr(Run) export = run_command("sonde export %s %s -o exported", profile, options);
    assert_status(export, 0);
    g_autofree char *quoted = g_shell_quote(script);
    Run *run = run_command("sh -c %s", quoted);
    assert_status(run, 0);
    assert_string_equal(run->errors, "");
    return run;
}

/* The regex has one group, of digits and perhaps commas. */
static void assert_figure(const Run *reader, const char *regex, double expected)
{
    g_autoptr(GRegex) pattern = g_regex_new(regex, G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(pattern, reader->output, 0, &match))
        run_fail(reader, "nothing matches /%s/", regex);
    g_autofree char *grouped = g_match_info_fetch(match, 1);
    g_autoptr(GString) digits = g_string_new(grouped);
    g_string_replace(digits, ",", "", 0);
    if (g_ascii_strtod(digits->str, NULL) != expected)
        run_fail(reader, "/%s/ gives %s, not %.0f", regex, grouped, expected);
}

static double figure_of(const Run *run, const char *column, const char *function)
{
    return query_number(run, "SELECT sum(%s) FROM functions WHERE function = %Q", column, function);
}

#define PPROF "go tool pprof -nodefraction=0 -top "

static void pprof_reads_counts_by_function_and_line(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) top = read_export(counted()->profile_path, "--format pprof", PPROF "exported");
    assert_figure(top, "100% of (\\d+) total", sum_of(counted(), "self_instructions"));
    assert_figure(top, "^ *(\\d+) .* lua_pcallk$", figure_of(counted(), "self_instructions", "lua_pcallk"));
    assert_figure(top, "(\\d+) +\\S+ +lua_close$", figure_of(counted(), "total_instructions", "lua_close"));

    g_autoptr(Run) measured = count_run("", "measured", 0);
    g_autoptr(Run) lines = read_export(measured->profile_path, "--format pprof", PPROF "-lines exported");
    assert_figure(lines, "^ *(\\d+) .* _start .*measured.S:11$", 1000);
    assert_figure(lines, "(\\d+) +\\S+ +_start .*measured.S:11$", 3000);
}

static void pprof_reads_running_and_waiting_time_by_thread(G_GNUC_UNUSED void **state)
{
    const char *profile = sampled()->profile_path;
    g_autoptr(Run) running = read_export(profile, "--format pprof", PPROF "-unit=ns exported");
    assert_figure(running, "100% of (\\d+)ns total", sum_of(sampled(), "self_ns"));
    g_autoptr(Run) waiting = read_export(profile, "--format pprof", PPROF "-unit=ns -sample_index=wait exported");
    assert_figure(waiting, "100% of (\\d+)ns total", sum_of(sampled(), "wait_ns"));
    g_autoptr(Run) tags = read_export(profile, "--format pprof",
                                      "go tool pprof -sample_index=samples -tags exported | grep -c 'waits ('");
    assert_figure(tags, "(\\d+)", query_number(sampled(), "SELECT count(*) FROM threads"));
}

#define ANNOTATE "callgrind_annotate --auto=no --threshold=100 --show-percs=no "
/* It prints its total as it was told, so the functions are added up too. */
#define ADD_FUNCTIONS                                                                                                  \
    " | awk '/file:function/ { on = 1 } on { gsub(\",\", \"\", $1); sum += $1 } END { printf \"%.0f\", sum }'"

static void callgrind_annotate_reads_own_and_inclusive_costs(G_GNUC_UNUSED void **state)
{
    const char *profile = counted()->profile_path;
    g_autoptr(Run) own = read_export(profile, "--format callgrind", ANNOTATE "exported");
    assert_figure(own, "([\\d,]+) +PROGRAM TOTALS", sum_of(counted(), "self_instructions"));
    assert_figure(own, "([\\d,]+) .*:lua_pcallk ", figure_of(counted(), "self_instructions", "lua_pcallk"));
    g_autoptr(Run) added = read_export(profile, "--format callgrind", ANNOTATE "exported" ADD_FUNCTIONS);
    assert_figure(added, "(\\d+)", sum_of(counted(), "self_instructions"));
    g_autoptr(Run) inclusive = read_export(profile, "--format callgrind", ANNOTATE "--inclusive=yes exported");
    assert_figure(inclusive, "([\\d,]+) .*:lua_close ", figure_of(counted(), "total_instructions", "lua_close"));

    g_autoptr(Run) waits = read_export(sampled()->profile_path, "--format callgrind",
                                       ANNOTATE "--show=Waiting_ns --sort=Waiting_ns exported" ADD_FUNCTIONS);
    assert_figure(waits, "(\\d+)", sum_of(sampled(), "wait_ns"));
}

#define FLAME_TOTAL "<title>all \\(([\\d,]+) samples"

static void flamegraph_reads_each_state(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) counts = read_export(counted()->profile_path, "--format folded", FLAMEGRAPH " exported");
    assert_figure(counts, FLAME_TOTAL, sum_of(counted(), "self_instructions"));
    static const char *const states[][2] = {
        {"running", "self_ns"}, {"waiting", "wait_ns"}, {"all", "self_ns + wait_ns"}};
    for (size_t i = 0; i < G_N_ELEMENTS(states); i++) {
        g_autofree char *options = g_strconcat("--format folded --state ", states[i][0], NULL);
        g_autoptr(Run) run = read_export(sampled()->profile_path, options, FLAMEGRAPH " exported");
        assert_figure(run, FLAME_TOTAL, sum_of(sampled(), states[i][1]));
    }
}

#define ADD_NODES                                                                                                      \
    "dot exported | gvpr 'BEGIN { double sum; } N { sum += (double)$.self; } END { printf(\"%.0f\", sum); }'"

static void graphviz_lays_out_a_graph_that_holds_the_total(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) counts = read_export(counted()->profile_path, "--format dot", ADD_NODES);
    assert_figure(counts, "(\\d+)", sum_of(counted(), "self_instructions"));
    g_autoptr(Run) waits = read_export(sampled()->profile_path, "--format dot --state waiting", ADD_NODES);
    assert_figure(waits, "(\\d+)", sum_of(sampled(), "wait_ns"));
}

#define SLICES                                                                                                         \
    "WITH slices AS MATERIALIZED (SELECT key AS id, value ->> 'tid' AS thread, value ->> 'name' AS name, value ->> "   \
    "'cat' AS kind,"                                                                                                   \
    " round((value ->> 'ts') * 1000) AS start, round((value ->> 'ts') * 1000) + round((value ->> 'dur') * 1000) AS "   \
    "end"                                                                                                              \
    " FROM json_each(?1, '$.traceEvents') WHERE value ->> 'ph' = 'X') "

#define OUTERMOST_NS                                                                                                   \
    SLICES "SELECT sum(end - start) FROM slices s"                                                                     \
           " WHERE NOT EXISTS (SELECT 1 FROM slices WHERE id < s.id AND thread = s.thread AND end > s.start)"

static void assert_trace_gives(const Run *trace, const char *sql, double expected)
{
    g_autofree char *answer = json_lines(trace, sql);
    if (g_ascii_strtod(answer, NULL) != expected)
        test_fail("%s gives %s, not %.0f", sql, answer, expected);
}

static void a_trace_has_nested_slices_that_add_up(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) trace = run_command("sonde export %s --format trace -o -", sampled()->profile_path);
    assert_trace_gives(trace, OUTERMOST_NS, sum_of(sampled(), "self_ns + wait_ns"));
    assert_trace_gives(trace, SLICES "SELECT sum(end - start) FROM slices WHERE name = '[blocked: lock book_mutex]'",
                       query_number(sampled(), "SELECT sum(weight_ns) FROM samples WHERE state = 'blocked'"
                                               " AND object = 'book_mutex'"));
    assert_trace_gives(trace,
                       SLICES "SELECT count(*) FROM slices a JOIN slices b ON a.thread = b.thread"
                              " AND a.id < b.id AND b.start < a.end AND (b.end > a.end OR b.start < a.start)",
                       0);
}

static void hostile_names_stay_names_for_each_reader(G_GNUC_UNUSED void **state)
{
    copy_with_hostile_names(sampled(), "hostile.sonde");
    double total = sum_of(sampled(), "self_ns");
    static const char *const readers[][3] = {
        {"--format pprof", PPROF "-unit=ns exported", "100% of (\\d+)ns total"},
        {"--format callgrind", ANNOTATE "exported" ADD_FUNCTIONS, "(\\d+)"},
        {"--format folded", FLAMEGRAPH " exported", FLAME_TOTAL},
        {"--format dot", ADD_NODES, "(\\d+)"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(readers); i++) {
        g_autoptr(Run) run = read_export("hostile.sonde", readers[i][0], readers[i][1]);
        assert_figure(run, readers[i][2], total);
    }
    static const char *const texts[] = {"callgrind", "folded", "dot", "trace"};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        g_autoptr(Run) run = run_command("sonde export hostile.sonde --format %s -o -", texts[i]);
        assert_printable(run);
        assert_true(!g_str_equal(texts[i], "folded") || !strstr(run->output, ";a|b"));
        if (g_str_equal(texts[i], "trace"))
            assert_trace_gives(run, SLICES "SELECT count(*) > 0 FROM slices WHERE name GLOB 'trade</script>*'", 1);
    }
}

static void the_oldest_format_exports_too(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) sum = run_native("sonde sql " OLD_PROFILE " --csv 'SELECT sum(self_ns) AS n FROM functions'");
    double total = g_ascii_strtod(sum->output + strlen("n"), NULL);
    g_autoptr(Run) pprof = read_export(OLD_PROFILE, "--format pprof", PPROF "-unit=ns exported");
    assert_figure(pprof, "100% of (\\d+)ns total", total);
    g_autoptr(Run) trace = run_native("sonde export " OLD_PROFILE " --format trace -o -");
    assert_trace_gives(trace, OUTERMOST_NS, total);
}

static void the_ending_of_the_output_chooses_the_format(G_GNUC_UNUSED void **state)
{
    run_free(run_native("sonde export " OLD_PROFILE " -o by_ending.callgrind"));
    run_free(run_native("sonde export " OLD_PROFILE " --format callgrind -o by_name.folded"));
    run_free(run_native("cmp by_ending.callgrind by_name.folded"));
}

static void assert_export_refused(const char *profile, const char *options, const char *regex)
{
    g_autoptr(Run) run = run_command("sonde export %s %s", profile, options);
    assert_status(run, 2);
    assert_says_one_line(run, regex);
}

static void what_cannot_be_exported_is_told_the_fix(G_GNUC_UNUSED void **state)
{
    const char *counts = counted()->profile_path;
    assert_export_refused(counts, "--format trace -o none", "sonde record -- CMD");
    assert_export_refused(counts, "--format folded --state waiting -o none", "sonde record -- CMD");
    assert_export_refused(counts, "-o none", "--format.*pprof, folded");
    assert_export_refused(counts, "--format svg -o none", "svg.*pprof");
    assert_export_refused(counts, "--format dot -o missing/none", "no folder");
    g_autoptr(Run) probed = run_sonde("probe -f takes_us -- counted latencies");
    assert_export_refused(probed->profile_path, "--format pprof -o none", "sonde record -- CMD");
    assert_false(g_file_test("none", G_FILE_TEST_EXISTS));
}

static void no_profile_or_program_is_replaced(G_GNUC_UNUSED void **state)
{
    run_free(run_native("cp " OLD_PROFILE " /bin/true ."));
    assert_export_refused("format-1.sonde", "--format dot -o format-1.sonde", "is a profile");
    assert_export_refused("format-1.sonde", "--format dot -o true", "is a program");
    g_autoptr(Run) run = run_native("sonde export format-1.sonde --format dot --json");
    assert_json(run, "output", "format-1.dot");
    run_free(run_native("sonde export format-1.sonde --format dot"));
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pprof_reads_counts_by_function_and_line),
        cmocka_unit_test(pprof_reads_running_and_waiting_time_by_thread),
        cmocka_unit_test(callgrind_annotate_reads_own_and_inclusive_costs),
        cmocka_unit_test(flamegraph_reads_each_state),
        cmocka_unit_test(graphviz_lays_out_a_graph_that_holds_the_total),
        cmocka_unit_test(a_trace_has_nested_slices_that_add_up),
        cmocka_unit_test(hostile_names_stay_names_for_each_reader),
        cmocka_unit_test(the_oldest_format_exports_too),
        cmocka_unit_test(the_ending_of_the_output_chooses_the_format),
        cmocka_unit_test(what_cannot_be_exported_is_told_the_fix),
        cmocka_unit_test(no_profile_or_program_is_replaced),
    };
    return suite_run_keeping_runs(tests, G_N_ELEMENTS(tests), argc, argv);
}
