/* Sonde finds each JVM among a command's processes, counts what the options choose, and reports on it. */
#include "support/jvm.h"

/* The JVM's standard error joins its output, so that it can be compared without sonde's summary. */
static const Run *family(void)
{
    assert_true(g_file_set_contents("wrapper.sh", "java demo.Parent \"$@\" 2>&1\necho \"ended with $?\"\n", -1, NULL));
    return jvm_count_and_compare("", "sh wrapper.sh 'two words' '' -Xint");
}

static void a_jvm_behind_a_wrapper_has_the_same_arguments_environment_and_streams(G_GNUC_UNUSED void **state)
{
    assert_non_null(strstr(family()->output, "two words||-Xint\n"));
    assert_exact_calls(family(), "demo.Parent.main([Ljava/lang/String;)V", 1);
}

static void a_child_jvm_is_counted_as_another_process(G_GNUC_UNUSED void **state)
{
    assert_calls_as_printed(family());
    assert_query_between(family(), 2, 2,
                         "SELECT count(DISTINCT process) FROM contexts WHERE function GLOB 'demo.*.main(*'");
}

static void the_wrapper_and_a_native_child_are_counted_as_machine_code(G_GNUC_UNUSED void **state)
{
    assert_some_row(family(), "functions WHERE module GLOB '*sh' AND self_instructions > 0");
    assert_some_row(family(), "functions WHERE module = 'cksum' AND self_instructions > 0");
    assert_no_row(family(), "functions WHERE module = 'libjvm.so'");
}

static void native_counts_the_jvms_machine_code_instead(G_GNUC_UNUSED void **state)
{
    const Run *run = jvm_count_and_compare("--native", "java -Xint -XX:+UseSerialGC demo.Steps");
    assert_exact_calls(run, "JNI_CreateJavaVM", 1);
    assert_no_row(run, "functions WHERE function GLOB 'demo.*'");
}

static void a_sonde_without_its_agent_says_so(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) whole = run_command("sonde doctor");
    assert_true(g_regex_match_simple("JVM agent .*/libsonde_jvm.so$", whole->output, G_REGEX_MULTILINE, 0));
    g_autoptr(Run) doctor = run_command("sh -c 'cp \"$(command -v sonde)\" lone && ./lone doctor'");
    assert_true(g_regex_match_simple("JVM agent .*install a JDK", doctor->output, 0, 0));
    g_autoptr(Run) run = run_command("./lone count -o " PROFILE " -- java -Xint -XX:+UseSerialGC demo.Steps");
    assert_status(run, 0);
    assert_some_row(run, "skipped WHERE reason GLOB 'its machine code was counted instead*install a JDK*'");
}

#define TOP "layers.Top.main([Ljava/lang/String;)V"
#define RELAY "layers.middle.Relay.passOn()V"
#define LEAF "layers.middle.inner.Leaf.run()V"
#define NAMESAKE "layers.middleware.Namesake.run()V"

static const Run *assert_counts_only(const char *options, const char *glob, const char *expected)
{
    const Run *run = jvm_count_and_compare(options, "java layers.Top");
    g_autofree char *functions =
        query_lines(run, "SELECT function, calls FROM functions WHERE function GLOB %Q ORDER BY 1", glob);
    assert_same_lines(run, functions, expected);
    return run;
}

static void include_counts_packages_with_their_subpackages_and_nothing_else(G_GNUC_UNUSED void **state)
{
    assert_counts_only("--include 'layers.middle.*'", "*(*", RELAY " 2\n" LEAF " 6\n");
    assert_counts_only("--include layers/middle/inner,layers.middleware", "*(*", LEAF " 6\n" NAMESAKE " 1\n");
}

static void exclude_leaves_the_rest_counted(G_GNUC_UNUSED void **state)
{
    const Run *run = assert_counts_only("--exclude layers.middle", "layers.*", TOP " 1\n" NAMESAKE " 1\n");
    assert_edges(run, "layers.Top.main(*", "java.io.PrintStream.println(*", 1);
}

static void the_longest_match_wins_and_callees_hang_under_the_nearest_counted_site(G_GNUC_UNUSED void **state)
{
    const Run *run = assert_counts_only("--include layers.middle.inner --exclude layers.middle --include layers", "*(*",
                                        TOP " 1\n" LEAF " 6\n" NAMESAKE " 1\n");
    /* An invokestatic is three bytes. */
    g_autofree char *edges =
        query_lines(run, "SELECT caller, site, count FROM " EDGES " WHERE callee = %Q ORDER BY 2", LEAF);
    assert_same_lines(run, edges, TOP " 0 3\n" TOP " 3 3\n");
}

static void assert_report_shows(const char *options, const char *regex)
{
    const Run *run = jvm_count("--include demo", "java demo.Steps");
    g_autoptr(Run) report = run_command("sonde report %s %s", run->profile_path, options);
    assert_status(report, 0);
    if (!g_regex_match_simple(regex, report->output, 0, 0))
        run_fail(report, "the report does not match /%s/", regex);
}

static void reports_show_methods_sites_and_lines(G_GNUC_UNUSED void **state)
{
    /* step() is five bytecodes, of which four are on its first line. */
    assert_report_shows("--flat", "5,000 .* 1,000 .*Steps\\.step");
    assert_report_shows("--contexts", "Steps\\.take.*\\n.* 1,000 +Steps\\.java:\\d+ .*Steps\\.step");
    assert_report_shows("--lines", "4,000 .*Steps\\.java:\\d+");
}

static void the_disassembly_shows_bytecodes_with_their_counts_and_callees(G_GNUC_UNUSED void **state)
{
    assert_report_shows("--disassembly -f '*.step(*'", "1,000 .*getstatic.*\\n.*1,000 .*lconst_1.*\\n.*1,000 .*ladd");
    assert_report_shows("--disassembly -f '*.take(*'", "(?s)1,001 [^\\n]*if_icmpge.*invokestatic.*Steps\\.step");
}

static void merged_profiles_add_up(G_GNUC_UNUSED void **state)
{
    const Run *steps = jvm_count("--include demo", "java demo.Steps");
    g_autoptr(Run) merged = run_command("sonde merge %s %s -o " PROFILE, steps->profile_path, family()->profile_path);
    assert_status(merged, 0);
    run_unpack_profile(merged);
    assert_tables_agree(merged);
    double calls = run_truth(steps, "calls", STEP) + run_truth(family(), "calls", STEP);
    assert_query_between(merged, calls, calls, "SELECT calls FROM functions WHERE function = %Q", STEP);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_jvm_behind_a_wrapper_has_the_same_arguments_environment_and_streams),
        cmocka_unit_test(a_child_jvm_is_counted_as_another_process),
        cmocka_unit_test(the_wrapper_and_a_native_child_are_counted_as_machine_code),
        cmocka_unit_test(native_counts_the_jvms_machine_code_instead),
        cmocka_unit_test(a_sonde_without_its_agent_says_so),
        cmocka_unit_test(include_counts_packages_with_their_subpackages_and_nothing_else),
        cmocka_unit_test(exclude_leaves_the_rest_counted),
        cmocka_unit_test(the_longest_match_wins_and_callees_hang_under_the_nearest_counted_site),
        cmocka_unit_test(reports_show_methods_sites_and_lines),
        cmocka_unit_test(the_disassembly_shows_bytecodes_with_their_counts_and_callees),
        cmocka_unit_test(merged_profiles_add_up),
    };
    return jvm_suite_run(tests, G_N_ELEMENTS(tests), argc, argv);
}
