/* A JVM's calling-context trees equal those that the rules give. */
#include "support/jvm.h"
#include "support/trees.h"

/* Only the methods of demo.Trees and its nested classes show, without that prefix or a descriptor. The names of
 * lambdas' bodies are the compiler's choice. */
#define LABEL                                                                                                          \
    "CASE WHEN f.function GLOB 'demo.Trees.lambda$*' THEN 'lambda'"                                                    \
    " WHEN f.function GLOB 'demo.Trees[.$]*' THEN substr(f.function, 12, instr(f.function, '(') - 12) END"

static const Run *trees(void)
{
    g_autofree char *command = g_strdup_printf("java demo.Trees " JVM_DIR "/libnatives.so %d", jdk_version());
    return jvm_count_and_compare("", command);
}

static void assert_tree(const char *expected)
{
    assert_labelled_tree(trees(), LABEL, expected);
}

static void calls_from_two_sites_are_two_contexts(G_GNUC_UNUSED void **state)
{
    assert_tree("twoSites=1(callsThrice=1(leaf=3) callsThrice=1(leaf=3) leaf=1)");
    /* An invokestatic is three bytes. */
    g_autofree char *sites =
        query_lines(trees(), "SELECT site FROM " EDGES " WHERE caller = 'demo.Trees.twoSites()V' ORDER BY 1");
    assert_same_lines(trees(), sites, "0\n3\n6\n");
}

static void a_function_is_named_by_class_method_and_descriptor(G_GNUC_UNUSED void **state)
{
    assert_exact_calls(trees(), "demo.Trees.main([Ljava/lang/String;)V", 1);
    assert_exact_calls(trees(), "demo.Trees$Derived.<init>(IZ)V", 2);
    assert_exact_calls(trees(), "demo.Trees$Lazy.<clinit>()V", 1);
    assert_no_row(trees(), "functions WHERE function GLOB 'demo.Trees*' AND self_instructions > 0"
                           " AND file IS NOT 'demo/Trees.java'");
}

static void recursion_folds_into_the_ancestor(G_GNUC_UNUSED void **state)
{
    assert_tree("recursion=1(afterwards=1 descends=10(^descends=9 leaf=10)"
                " pings=6(leaf=6 pongs=5(^pings=5 afterwards=5)))");
}

static void an_exception_goes_on_in_the_contexts_of_its_clean_ups_and_catchers(G_GNUC_UNUSED void **state)
{
    assert_tree("exceptions=1(afterwards=3 isAbandoned=3(unwinds=3(fails=3 leaf=3)))");
}

static void the_context_is_right_after_a_constructor_throws_before_its_object_is_initialised(G_GNUC_UNUSED void **state)
{
    assert_tree("constructors=1(Derived.<init>=3(Derived.<init>=2(Base.<init>=2(fails=1) leaf=1) Derived.refuses=1)"
                " afterwards=2)");
}

static void a_lambdas_body_is_a_direct_child_of_the_interface_call(G_GNUC_UNUSED void **state)
{
    assert_tree("lambdas=1(runs=3(lambda=3(afterwards=3)) runs=3(leaf=3))");
    /* The call follows a one-byte aload_0. */
    assert_query_between(trees(), 6, 6,
                         "SELECT sum(count) FROM " EDGES
                         " WHERE caller GLOB 'demo.Trees.runs(*' AND callee GLOB 'demo.*' AND site = 1");
    assert_no_row(trees(), "functions WHERE function GLOB '*$$Lambda*' OR function GLOB '*LambdaForm$*MH[./0-9]*'");
}

static void calls_by_reflection_are_counted_under_their_caller(G_GNUC_UNUSED void **state)
{
    assert_query_between(trees(), 40, 40,
                         "WITH RECURSIVE below(id, function, calls) AS ("
                         "  SELECT id, function, calls FROM contexts WHERE function = 'demo.Trees.reflection()V'"
                         "  UNION ALL SELECT c.id, c.function, c.calls FROM below b JOIN contexts c ON parent = b.id)"
                         "SELECT sum(calls) FROM below WHERE function = 'demo.Trees.leaf()V'");
    assert_edges(trees(), "demo.Trees.reflection()V", "java.lang.reflect.Method.invoke(*", 41);
    assert_edges(trees(), "demo.Trees.reflection()V", "demo.Trees.afterwards()V", 1);
}

static void calls_through_a_method_handle_are_counted_under_their_caller(G_GNUC_UNUSED void **state)
{
    assert_tree("handles=1(afterwards=1 leaf=200)");
}

static void a_native_method_is_a_context_with_its_callbacks_under_it(G_GNUC_UNUSED void **state)
{
    assert_tree("natives=1(afterwards=1 callsBackTwice=3(leaf=6) passesOnException=1(fails=1))");
    assert_some_row(trees(), "functions WHERE function = 'demo.Trees.callsBackTwice()V' AND exact"
                             " AND self_instructions = 0");
}

static void an_initialiser_is_a_child_of_the_method_that_set_it_off(G_GNUC_UNUSED void **state)
{
    assert_tree("initialisers=1(Broken.<clinit>=1(fails=1) Lazy.<clinit>=1(leaf=1) Lazy.use=1 afterwards=1)");
    assert_some_row(trees(), EDGES " WHERE caller = 'demo.Trees.initialisers()V' AND site = 0"
                                   " AND callee = 'demo.Trees$Lazy.<clinit>()V'");
}

static void a_default_method_may_run_before_its_interfaces_initialiser(G_GNUC_UNUSED void **state)
{
    assert_tree("cycle=1(Both.<init>=1 Early.<clinit>=1(Both.<init>=1 Late.late=2("
                "Late.<clinit>=1(Both.<init>=1 Both.<init>=1 Early.early=1 ^Late.late=1))))");
}

static void each_thread_has_a_tree_of_its_own(G_GNUC_UNUSED void **state)
{
    assert_tree("Worker.run=1(callsThrice=1(leaf=3)) Worker.run=1(callsThrice=1(leaf=3))"
                " Worker.run=1(callsThrice=1(leaf=3))");
    assert_query_between(trees(), 3, 3,
                         "SELECT count(DISTINCT thread) FROM contexts WHERE function = 'demo.Trees$Worker.run()V'");
}

static void a_programs_own_hidden_class_is_counted(G_GNUC_UNUSED void **state)
{
    need_jdk(15, "hidden classes");
    assert_edges(trees(), "demo.Trees.hiddenClass()V", "demo.Payload*.applyAsInt(I)I", 5);
    assert_some_row(trees(), "functions WHERE function GLOB 'demo.Payload*.applyAsInt(I)I' AND self_instructions > 0");
}

static void
after_a_stack_overflow_the_context_is_right_and_a_class_from_the_brink_is_counted(G_GNUC_UNUSED void **state)
{
    const Run *run = jvm_count_and_compare("", "java demo.Overflows");
    assert_edges(run, "demo.Overflows.run()V", "demo.Overflows.dives()V", 3);
    assert_edges(run, "demo.Overflows.run()V", "demo.Overflows.afterwards()V", 3);
    assert_edges(run, "demo.Overflows.run()V", "demo.Payload.applyAsInt(I)I", 3);
    assert_query_between(run, 1, 1, "SELECT count(*) FROM contexts WHERE function = 'demo.Overflows.dives()V'");
    assert_no_row(run, EDGES " WHERE callee = 'demo.Overflows.define()V' AND caller != 'demo.Overflows.dives()V'"
                             " AND caller NOT GLOB 'demo.Overflows.main(*'");
}

static void virtual_threads_keep_their_chains_apart_in_a_few_contexts(G_GNUC_UNUSED void **state)
{
    need_jdk(21, "virtual threads");
    const Run *run = jvm_count_and_compare("", "java -Djdk.virtualThreadScheduler.parallelism=2 demo.VirtualThreads");
    double each = run_truth(run, "threads", "each");
    g_autofree char *expected =
        g_strdup_printf("demo.VirtualThreads.left()V %.0f\ndemo.VirtualThreads.right()V %.0f\n", each, each);
    g_autofree char *resumed =
        query_lines(run, "SELECT kind.function, sum(resumed.calls) FROM contexts resumed"
                         " CROSS JOIN contexts pauses ON pauses.id = resumed.parent"
                         " CROSS JOIN contexts kind ON kind.id = pauses.parent"
                         " WHERE resumed.function = 'demo.VirtualThreads.resumed()V' GROUP BY 1");
    assert_same_lines(run, resumed, expected);
    assert_exact_calls(run, "demo.VirtualThreads.pauses()V", 2 * each);
    assert_query_between(run, 2, 100,
                         "SELECT count(*) FROM contexts WHERE function = 'demo.VirtualThreads.resumed()V'");
}

static void contexts_take_no_room_in_a_small_heap(G_GNUC_UNUSED void **state)
{
    const Run *run = jvm_count_and_compare("", "java -Xmx8m demo.Fan");
    assert_calls_as_printed(run);
    double leaves = run_truth(run, "calls", "demo.Fan.leaf()V");
    assert_query_between(run, leaves, leaves, "SELECT count(*) FROM contexts WHERE function = 'demo.Fan.leaf()V'");
}

static void past_the_limit_contexts_fold_and_counts_stay_exact(G_GNUC_UNUSED void **state)
{
    const Run *run = jvm_count_and_compare("--max-contexts 2000", "java -Xmx8m demo.Fan");
    assert_calls_as_printed(run);
    assert_run_value(run, "max_contexts", 2000);
    assert_some_row(run, "run WHERE key = 'contexts_limited'");
    assert_some_row(run, "contexts c JOIN contexts p ON p.id = c.parent"
                         " WHERE c.function = 'demo.Fan.leaf()V' AND p.function = '[folded]'");
    /* Calls of what has no probes are leaves that take no memory in the JVM, and so lie outside the limit. */
    assert_query_between(run, 1000, 2000,
                         "SELECT count(*) FROM contexts c JOIN contexts p ON p.id = c.parent"
                         " WHERE p.function != '[folded]' AND c.self_instructions > 0"
                         " AND c.function != 'java.lang.Object.<init>()V'");

    const char *figures =
        "SELECT function, calls, self_instructions FROM functions WHERE function GLOB 'demo.*' ORDER BY 1";
    g_autofree char *folded = query_lines(run, "%s", figures);
    g_autofree char *whole = query_lines(jvm_count("", "java -Xmx8m demo.Fan"), "%s", figures);
    assert_same_lines(run, folded, whole);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(calls_from_two_sites_are_two_contexts),
        cmocka_unit_test(a_function_is_named_by_class_method_and_descriptor),
        cmocka_unit_test(recursion_folds_into_the_ancestor),
        cmocka_unit_test(an_exception_goes_on_in_the_contexts_of_its_clean_ups_and_catchers),
        cmocka_unit_test(the_context_is_right_after_a_constructor_throws_before_its_object_is_initialised),
        cmocka_unit_test(a_lambdas_body_is_a_direct_child_of_the_interface_call),
        cmocka_unit_test(calls_by_reflection_are_counted_under_their_caller),
        cmocka_unit_test(calls_through_a_method_handle_are_counted_under_their_caller),
        cmocka_unit_test(a_native_method_is_a_context_with_its_callbacks_under_it),
        cmocka_unit_test(an_initialiser_is_a_child_of_the_method_that_set_it_off),
        cmocka_unit_test(a_default_method_may_run_before_its_interfaces_initialiser),
        cmocka_unit_test(each_thread_has_a_tree_of_its_own),
        cmocka_unit_test(a_programs_own_hidden_class_is_counted),
        cmocka_unit_test(after_a_stack_overflow_the_context_is_right_and_a_class_from_the_brink_is_counted),
        cmocka_unit_test(virtual_threads_keep_their_chains_apart_in_a_few_contexts),
        cmocka_unit_test(contexts_take_no_room_in_a_small_heap),
        cmocka_unit_test(past_the_limit_contexts_fold_and_counts_stay_exact),
    };
    return jvm_suite_run(tests, G_N_ELEMENTS(tests), argc, argv);
}
