/* The metrics of a Java program equal those worked out from its bytecodes, and its profile goes where any other does.
 */
#include "support/json.h"
#include "support/jvm.h"

static const Run *counted(void)
{
    return jvm_count("", "java demo.Measured");
}

static Run *own_metrics(const char *profile)
{
    Run *run = run_command("sonde metrics %s --own --json --limit 3", profile);
    assert_status(run, 0);
    return run;
}

/* Each of the loop's 1,000 turns takes 17 bytecodes, and sides() 2. The rest of main has 35, the four constructors 3
 * each, and descends() 8, or 4 at the bottom. */
static void the_mix_and_the_hotness_are_of_bytecodes(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run = own_metrics(counted()->profile_path);
    assert_json_rows(run, "modules", "module instructions", "demo.jar 19075");
    assert_json_rows(run, "mix.categories", "category instructions",
                     "local 5014, constant 3015, call 3012, return 1009, allocation 1005, branch 1005, array 1004,"
                     " arithmetic 1003, field 1000, jump 1000, logic 1000, stack 8");
    assert_json_rows(run, "hotness", "share functions", "0.5 1, 0.9 2, 0.99 3, 1.0 6");
    assert_json(run, "blocks.count", "6023");
}

static void calls_are_told_by_their_targets_and_depth(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run = own_metrics(counted()->profile_path);
    assert_json_rows(run, "dispatch.by_targets", "targets sites calls", "1 1 1000, 2 1 1000, 3 0 0");
    assert_json_rows(run, "dispatch.top[0].callees", "function calls",
                     "demo.Measured$Triangle.sides()I 750, demo.Measured$Square.sides()I 250");
    assert_json(run, "depth.max", "2");
    assert_json_rows(run, "recursion.top", "function calls", "demo.Measured.descends(I)V 3");
}

static void allocations_and_boxing_have_their_classes(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run = own_metrics(counted()->profile_path);
    assert_json(run, "allocation.count", "1005");
    assert_json_rows(run, "allocation.by_what", "what count",
                     "int[] 1000, demo.Measured$Triangle 3, demo.Measured$Shape[] 1");
    assert_json_rows(run, "boxing.top", "file line what count", "demo/Measured.java 33 java.lang.Integer 1000");
}

static void a_merge_doubles_the_metrics_and_a_diff_says_so(G_GNUC_UNUSED void **state)
{
    const char *one = counted()->profile_path;
    g_autoptr(Run) both = run_sonde("merge %s %s", one, one);
    g_autoptr(Run) run = own_metrics(both->profile_path);
    assert_json(run, "boxing.count", "2000");
    assert_json_rows(run, "dispatch.by_targets", "targets sites calls", "1 1 2000, 2 1 2000, 3 0 0");
    g_autoptr(Run) diff = run_command("sonde diff %s %s --json", one, both->profile_path);
    assert_json(diff, "measure", "bytecodes");
    assert_json(diff, "total.share", "1.0");
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_mix_and_the_hotness_are_of_bytecodes),
        cmocka_unit_test(calls_are_told_by_their_targets_and_depth),
        cmocka_unit_test(allocations_and_boxing_have_their_classes),
        cmocka_unit_test(a_merge_doubles_the_metrics_and_a_diff_says_so),
    };
    return jvm_suite_run(tests, G_N_ELEMENTS(tests), argc, argv);
}
