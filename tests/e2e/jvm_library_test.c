/* The whole class library can be rewritten. */
#include "support/jvm.h"

static void every_class_of_the_jdk_verifies_as_alone_and_few_methods_are_skipped(G_GNUC_UNUSED void **state)
{
    generate_odd_classes();
    /* The unsound class shows that linking does verify. Without C2 the run takes less CPU time. */
    g_autofree char *command = g_strdup_printf("java -Xverify:all -XX:TieredStopAtLevel=1 -XX:+UseSerialGC %s"
                                               " -cp " DEMO_JAR ":classes demo.LinkAll odd.FallsOffEnd",
                                               jdk_version() > 8 ? "--add-modules ALL-SYSTEM" : "");
    const Run *run = jvm_count_and_compare("", command);
    assert_non_null(strstr(run->output, "odd.FallsOffEnd java.lang.VerifyError\n"));

    double methods = run_truth(run, "linked", "methods");
    assert_true(methods > 100000);
    assert_query_between(run, 0, methods / 1000, "SELECT count(*) FROM skipped");
    assert_no_row(run, "skipped WHERE what NOT GLOB '*(*' AND what GLOB '*.*' AND what NOT GLOB 'odd.*'");
    /* The program calls this last, so what it linked was the rewritten class. */
    assert_exact_calls(run, "java.sql.Timestamp.getNanos()I", 1);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_class_of_the_jdk_verifies_as_alone_and_few_methods_are_skipped),
    };
    return jvm_suite_run(tests, G_N_ELEMENTS(tests), argc, argv);
}
