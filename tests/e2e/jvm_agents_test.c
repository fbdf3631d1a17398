/* The agent by itself, and beside other agents. */
#include "support/jvm.h"

#include <signal.h>
#include <stdio.h>

static Run *run_agent(const char *arguments)
{
    Run *run = run_command("java %s", arguments);
    assert_status(run, 0);
    run_unpack_profile(run);
    assert_tables_agree(run);
    assert_sonde_is_unseen(run);
    return run;
}

static void by_itself_it_writes_java_sonde_and_prints_the_summary(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run = run_command("sh -c 'java " AGENT " demo.Steps && mv java.sonde " PROFILE "'");
    assert_same_behaviour(run, jvm_alone("java demo.Steps"));
    assert_says(run, "java\\.sonde");
    assert_says(run, "instructions|bytecodes");
    run_unpack_profile(run);
    assert_tables_agree(run);
    assert_calls_as_printed(run);
}

static void it_takes_the_commands_options(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run =
        run_agent(AGENT "=output=" PROFILE ",include=layers,exclude=layers.middle,max-contexts=5000 layers.Top");
    g_autofree char *functions =
        query_lines(run, "SELECT function FROM functions WHERE function GLOB '*(*' ORDER BY 1");
    assert_same_lines(run, functions, "layers.Top.main([Ljava/lang/String;)V\nlayers.middleware.Namesake.run()V\n");
    assert_run_value(run, "max_contexts", 5000);
}

static void an_unknown_option_is_named_and_the_program_does_not_start(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run = run_command("java " AGENT "=colour=red demo.Steps");
    assert_int_not_equal(run->status, 0);
    assert_says(run, "colour");
    assert_null(strstr(run->output, STEP));
}

static bool file_exists(const void *path)
{
    return g_file_test(path, G_FILE_TEST_EXISTS);
}

static void the_profile_appears_after_the_jvm_is_killed(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run = run_start("java " AGENT "=output=" PROFILE ",include=demo demo.Endings waits");
    run_await_output(run, "waiting");
    assert_int_equal(kill(run->pid, SIGKILL), 0);
    run_await(run, file_exists, PROFILE);
    run_finish(run);
    run_unpack_profile(run);
    assert_calls_as_printed(run);
}

#define JACOCO "-javaagent:jacocoagent.jar=includes=demo.*,append=false"
#define WRITING_PROFILE AGENT "=output=" PROFILE

static void assert_both_agents_work(const char *arguments)
{
    jvm_alone("jar xf " DEBIAN_JARS "/org.jacoco.agent.jar jacocoagent.jar");
    g_autoptr(Run) run = run_agent(arguments);
    assert_same_behaviour(run, jvm_alone("java demo.Steps"));
    assert_calls_as_printed(run);
    assert_no_row(run, "skipped WHERE what GLOB 'demo.*'");
    /* JaCoCo records only the classes in which one of its probes ran. */
    run_free(run_native("grep -q demo/Steps jacoco.exec"));
    assert_int_equal(remove("jacoco.exec"), 0);
}

static void it_works_before_jacoco(G_GNUC_UNUSED void **state)
{
    assert_both_agents_work(WRITING_PROFILE " " JACOCO " demo.Steps");
}

static void it_works_after_jacoco(G_GNUC_UNUSED void **state)
{
    assert_both_agents_work(JACOCO " " WRITING_PROFILE " demo.Steps");
}

static const Run *redefining(void)
{
    return jvm_count("", "java -javaagent:" DEMO_JAR " demo.Redefining");
}

static void classes_redefined_while_they_run_and_are_sampled_are_counted_once(G_GNUC_UNUSED void **state)
{
    assert_calls_as_printed(redefining());
    /* step() is getstatic, lconst_1, ladd, putstatic and return. */
    double instructions = 5 * run_truth(redefining(), "calls", STEP);
    assert_query_between(redefining(), instructions, instructions,
                         "SELECT sum(self_instructions) FROM functions WHERE function = %Q", STEP);
}

static void counted_classes_can_be_unloaded(G_GNUC_UNUSED void **state)
{
    assert_true(run_truth(redefining(), "loaders", "unloaded") > 0);
    assert_edges(redefining(), "demo.Redefining.useAndDropClass(*", "demo.Payload.applyAsInt(I)I",
                 run_truth(redefining(), "calls", "demo.Payload.applyAsInt(I)I"));
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(by_itself_it_writes_java_sonde_and_prints_the_summary),
        cmocka_unit_test(it_takes_the_commands_options),
        cmocka_unit_test(an_unknown_option_is_named_and_the_program_does_not_start),
        cmocka_unit_test(the_profile_appears_after_the_jvm_is_killed),
        cmocka_unit_test(it_works_before_jacoco),
        cmocka_unit_test(it_works_after_jacoco),
        cmocka_unit_test(classes_redefined_while_they_run_and_are_sampled_are_counted_once),
        cmocka_unit_test(counted_classes_can_be_unloaded),
    };
    return jvm_suite_run(tests, G_N_ELEMENTS(tests), argc, argv);
}
