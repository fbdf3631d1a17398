/* A JVM's counts equal those of single-stepping and those that the program keeps, interpreted or compiled. */
#include "support/stepper.h"

#define OWN "demo\\."
#define LIBRARY "java\\.util\\.PriorityQueue\\.|java\\.lang\\.String\\.offsetByCodePoints"

/* With -Xbatch a method is compiled as soon as it is hot, whatever else the machine is doing. */
#define LOGGING_JIT(file) "-Xbatch -XX:+UnlockDiagnosticVMOptions -XX:+LogCompilation -XX:LogFile=" file

/* Stepping is slow, so the rounds are few. With these options C2 takes a method after 500 calls rather than 5,000. */
#define STEPPED "demo.Stepped 1260"
#define EAGER_C2 "-XX:Tier4InvocationThreshold=500 -XX:Tier3InvokeNotifyFreqLog=7 "

static const Run *stepped(void)
{
    return jvm_alone("java " STEPPER "demo.,java.util.PriorityQueue.,java.lang.String.offsetByCodePoints " STEPPED);
}

static const Run *interpreted(void)
{
    const Run *run = jvm_count("", "java -Xint " STEPPED);
    assert_same_behaviour(run, stepped());
    return run;
}

static void calls_and_bytecodes_equal_those_of_single_stepping(G_GNUC_UNUSED void **state)
{
    assert_calls_as_stepped(interpreted(), stepped(), OWN);
    assert_instructions_as_stepped(interpreted(), stepped(), OWN);
}

static void each_bytecode_runs_as_often_as_it_is_stepped(G_GNUC_UNUSED void **state)
{
    assert_blocks_as_stepped(interpreted(), stepped(), OWN);
}

static void the_library_is_counted_whether_loaded_before_the_agent_or_after(G_GNUC_UNUSED void **state)
{
    assert_calls_as_stepped(interpreted(), stepped(), "java\\.lang\\.String\\.offsetByCodePoints");
    assert_calls_as_stepped(interpreted(), stepped(), "java\\.util\\.PriorityQueue\\.");
    assert_blocks_as_stepped(interpreted(), stepped(), LIBRARY);
}

static void each_call_has_the_caller_and_site_that_the_jvm_shows(G_GNUC_UNUSED void **state)
{
    assert_edges_as_stepped(interpreted(), stepped(), OWN "|" LIBRARY,
                            OWN "|java\\.util\\.|java\\.lang\\.(Object|String|Integer|System)\\.");
}

static void an_implicit_exception_is_made_at_the_site_of_its_instruction(G_GNUC_UNUSED void **state)
{
    assert_edges_as_stepped(interpreted(), stepped(), OWN, "java\\.lang\\.\\w+Exception\\.<init>");
}

static void a_class_is_loaded_and_initialised_at_the_site_that_needs_it(G_GNUC_UNUSED void **state)
{
    const char *callers = "demo\\.Stepped\\.(initialises|usesLibrary)";
    assert_edges_as_stepped(interpreted(), stepped(), callers, "java\\.lang\\.ClassLoader\\.loadClass");
    assert_edges_as_stepped(interpreted(), stepped(), callers, "\\S+<clinit>");
}

static void assert_counts_as_stepped(const char *command)
{
    const Run *run = jvm_count("", command);
    assert_same_behaviour(run, stepped());
    assert_calls_as_stepped(run, stepped(), OWN "|" LIBRARY);
    assert_blocks_as_stepped(run, stepped(), OWN "|" LIBRARY);
    assert_edges_as_stepped(run, stepped(), OWN, OWN);
}

/* `compiler` and `method` are regexes. The log names a method as in "demo.Hot run", or with slashes on JDK 8. */
static void assert_compiled(const char *log_path, const char *compiler, const char *method)
{
    g_autofree char *log = NULL;
    assert_true(g_file_get_contents(log_path, &log, NULL, NULL));
    g_autofree char *regex = g_strdup_printf("<nmethod [^>]*compiler='(?i:%s)'[^>]* method='%s ", compiler, method);
    if (!g_regex_match_simple(regex, log, 0, 0))
        test_fail("%s has no /%s/", log_path, regex);
}

static void counts_are_the_same_while_the_jit_works_in_the_background(G_GNUC_UNUSED void **state)
{
    assert_counts_as_stepped("java " STEPPED);
}

static void counts_are_the_same_in_the_code_of_both_compilers(G_GNUC_UNUSED void **state)
{
    assert_counts_as_stepped("java " EAGER_C2 LOGGING_JIT("stepped.xml") " " STEPPED);
    assert_compiled("stepped.xml", "c1", "demo.Stepped faults");
    assert_compiled("stepped.xml", "c2", "demo.Stepped faults");
}

static void counts_are_the_same_when_methods_are_compiled_before_they_run(G_GNUC_UNUSED void **state)
{
    assert_counts_as_stepped("java -Xcomp -XX:CompileCommand=quiet -XX:CompileCommand=compileonly,demo/*.* " STEPPED);
}

static const Run *hot(void)
{
    generate_odd_classes();
    const Run *run = jvm_count("", "java " LOGGING_JIT("hot.xml") " demo.Hot");
    assert_same_behaviour(run, jvm_alone("java demo.Hot"));
    return run;
}

static void eight_threads_lose_no_call(G_GNUC_UNUSED void **state)
{
    assert_calls_as_printed(hot());
    assert_query_between(hot(), 8, 8,
                         "SELECT count(DISTINCT thread) FROM contexts"
                         " WHERE function = 'demo.Hot$Racer.shared()V' AND calls = 1000000");
}

static int line_of_hot(const char *comment)
{
    g_autofree char *source = NULL;
    assert_true(g_file_get_contents(PROGRAM_SOURCES_DIR "/jvm/demo/Hot.java", &source, NULL, NULL));
    const char *end = strstr(source, comment);
    assert_non_null(end);
    int line = 1;
    for (const char *next = source; next < end; next++)
        line += *next == '\n';
    return line;
}

static void assert_line_ran(const char *comment, double instructions)
{
    assert_query_between(hot(), instructions, instructions,
                         "SELECT sum(instructions) FROM lines WHERE file = 'demo/Hot.java' AND line = %d",
                         line_of_hot(comment));
}

static void what_follows_an_exception_in_its_block_is_not_counted(G_GNUC_UNUSED void **state)
{
    double before = run_truth(hot(), "statements", "before");
    double after = run_truth(hot(), "statements", "after");
    /* An increment of a static field is four bytecodes. The second statement has six, of which the fourth throws. */
    assert_line_ran("// first statement", 4 * before);
    assert_line_ran("// second statement", 4 * before + 2 * after);
    assert_line_ran("// third statement", 4 * after);
}

static void calls_of_intrinsics_are_exact(G_GNUC_UNUSED void **state)
{
    double times = run_truth(hot(), "times", "intrinsics");
    assert_edges(hot(), "demo.Hot.usesIntrinsics(*", "java.lang.Math.max(II)I", times);
    assert_edges(hot(), "demo.Hot.usesIntrinsics(*", "java.lang.Math.sqrt(D)D", times);
    assert_edges(hot(), "demo.Hot.usesIntrinsics(*", "java.util.Arrays.copyOf(*", times);
}

static void a_loop_that_holds_a_monitor_still_reaches_c2(G_GNUC_UNUSED void **state)
{
    assert_some_row(hot(), "functions WHERE function = 'demo.Hot.loopsInMonitor(I)V' AND self_instructions > 0");
    assert_compiled("hot.xml", "c2", "demo.Hot loopsInMonitor");
}

static void methods_just_under_the_jits_limits_are_counted_and_still_compiled(G_GNUC_UNUSED void **state)
{
    double times = run_truth(hot(), "times", "large");
    assert_exact_calls(hot(), "odd.NearLimits.run(I)I", times);
    assert_edges(hot(), "odd.NearLimits.run(I)I", "odd.NearLimits.small(I)I", times);
    assert_edges(hot(), "odd.NearLimits.run(I)I", "odd.NearLimits.medium(I)I", times);
    assert_compiled("hot.xml", "c2", "odd.NearLimits run");
    assert_compiled("hot.xml", "c1|c2", "odd.NearLimits small");
    assert_compiled("hot.xml", "c1|c2", "odd.NearLimits medium");
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(calls_and_bytecodes_equal_those_of_single_stepping),
        cmocka_unit_test(each_bytecode_runs_as_often_as_it_is_stepped),
        cmocka_unit_test(the_library_is_counted_whether_loaded_before_the_agent_or_after),
        cmocka_unit_test(each_call_has_the_caller_and_site_that_the_jvm_shows),
        cmocka_unit_test(an_implicit_exception_is_made_at_the_site_of_its_instruction),
        cmocka_unit_test(a_class_is_loaded_and_initialised_at_the_site_that_needs_it),
        cmocka_unit_test(counts_are_the_same_while_the_jit_works_in_the_background),
        cmocka_unit_test(counts_are_the_same_in_the_code_of_both_compilers),
        cmocka_unit_test(counts_are_the_same_when_methods_are_compiled_before_they_run),
        cmocka_unit_test(eight_threads_lose_no_call),
        cmocka_unit_test(what_follows_an_exception_in_its_block_is_not_counted),
        cmocka_unit_test(calls_of_intrinsics_are_exact),
        cmocka_unit_test(a_loop_that_holds_a_monitor_still_reaches_c2),
        cmocka_unit_test(methods_just_under_the_jits_limits_are_counted_and_still_compiled),
    };
    return jvm_suite_run(tests, G_N_ELEMENTS(tests), argc, argv);
}
