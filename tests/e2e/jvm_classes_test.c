/* Class files that javac never writes: each runs or is refused as it is alone, and is counted exactly or listed. */
#include "support/stepper.h"

#define RUN_CLASSES "-Xverify:all demo.RunClasses"

static const Run *counted(void)
{
    generate_odd_classes();
    return jvm_count("", "java " RUN_CLASSES);
}

static const Run *stepped(void)
{
    generate_odd_classes();
    return jvm_alone("java " STEPPER "odd. " RUN_CLASSES);
}

/* The plain run must print `outcome`, or the class is not what the test takes it for. */
static void assert_outcome_as_alone(const char *class, const char *outcome)
{
    g_autofree char *is_its_line = g_strdup_printf("^odd\\.%s ", class);
    g_autofree char *alone = lines_matching(stepped()->output, is_its_line);
    if (!strstr(alone, outcome))
        run_fail(stepped(), "expected %s for odd.%s", outcome, class);
    g_autofree char *line = lines_matching(counted()->output, is_its_line);
    assert_same_lines(counted(), line, alone);
}

static void assert_runs_and_the_rest_is_exact(const char *class)
{
    assert_outcome_as_alone(class, "[");
    g_autofree char *skipped = query_lines(
        counted(), "SELECT group_concat('(?!\\Q' || what || '\\E)', '') FROM skipped WHERE what GLOB 'odd.%q*'", class);
    g_autofree char *methods = g_strdup_printf("%sodd\\.%s\\.", *skipped == '(' ? g_strchomp(skipped) : "", class);
    g_autofree char *is_its_call = g_strdup_printf("^calls %s", methods);
    g_autofree char *rest = lines_matching(stepped()->errors, is_its_call);
    if (*skipped == '(' && !*rest)
        return;
    assert_calls_as_stepped(counted(), stepped(), methods);
    assert_blocks_as_stepped(counted(), stepped(), methods);
}

/* `expected` has a line for each. */
static void assert_skipped(const char *class, const char *expected)
{
    g_autofree char *skipped =
        query_lines(counted(), "SELECT what FROM skipped WHERE what GLOB 'odd.%q*' AND reason != ''", class);
    assert_same_lines(counted(), skipped, expected);
}

static void assert_is_exact(const char *class)
{
    assert_runs_and_the_rest_is_exact(class);
    assert_skipped(class, "");
}

static void only_the_method_that_would_pass_64_kb_is_skipped(G_GNUC_UNUSED void **state)
{
    assert_runs_and_the_rest_is_exact("LongMethod");
    assert_skipped("LongMethod", "odd.LongMethod.huge(I)I\n");
}

static void only_the_initialiser_of_a_huge_enum_is_skipped(G_GNUC_UNUSED void **state)
{
    assert_runs_and_the_rest_is_exact("HugeEnum");
    assert_skipped("HugeEnum", "odd.HugeEnum.<clinit>()V\n");
}

static void every_kind_of_frame_is_rewritten(G_GNUC_UNUSED void **state)
{
    assert_is_exact("FrameKinds");
}

static void frames_whose_distance_grows_past_63_are_rewritten(G_GNUC_UNUSED void **state)
{
    assert_is_exact("FrameDeltas");
}

static void uninitialised_objects_may_cross_branches(G_GNUC_UNUSED void **state)
{
    assert_runs_and_the_rest_is_exact("Uninitialised");
    assert_no_row(counted(), "skipped WHERE what IN ('odd.Uninitialised', 'odd.Uninitialised.run(I)I')");
}

static void switches_are_rewritten_at_every_alignment(G_GNUC_UNUSED void **state)
{
    assert_is_exact("Switches");
}

static void methods_with_hundreds_of_locals_are_rewritten(G_GNUC_UNUSED void **state)
{
    assert_is_exact("ManyLocals");
}

static void a_branch_of_nearly_32_kb_is_exact_or_listed(G_GNUC_UNUSED void **state)
{
    assert_runs_and_the_rest_is_exact("FarBranches");
}

static void the_largest_frames_are_exact_or_listed(G_GNUC_UNUSED void **state)
{
    assert_runs_and_the_rest_is_exact("LargestFrames");
}

static void a_class_with_a_full_constant_pool_is_exact_or_listed(G_GNUC_UNUSED void **state)
{
    assert_runs_and_the_rest_is_exact("FullPool");
}

static void old_classes_with_subroutines_or_without_frames_are_exact_or_listed(G_GNUC_UNUSED void **state)
{
    assert_runs_and_the_rest_is_exact("Subroutines");
    assert_runs_and_the_rest_is_exact("Frameless");
}

static void a_class_that_cannot_be_read_gets_the_jvms_error_and_one_row(G_GNUC_UNUSED void **state)
{
    assert_outcome_as_alone("FutureVersion", "UnsupportedClassVersionError");
    assert_skipped("FutureVersion", "odd.FutureVersion\n");
    assert_outcome_as_alone("UnknownTag", "ClassFormatError");
    assert_skipped("UnknownTag", "odd.UnknownTag\n");
    assert_outcome_as_alone("Truncated", "ClassFormatError");
    assert_skipped("Truncated", "odd.Truncated\n");
}

static void too_small_a_stack_is_not_mended(G_GNUC_UNUSED void **state)
{
    assert_outcome_as_alone("SmallStack", "VerifyError");
}

static void too_few_locals_are_not_mended(G_GNUC_UNUSED void **state)
{
    assert_outcome_as_alone("SmallLocals", "VerifyError");
}

static void a_missing_frame_or_return_is_not_mended(G_GNUC_UNUSED void **state)
{
    assert_outcome_as_alone("MissingFrame", "VerifyError");
    assert_outcome_as_alone("FallsOffEnd", "VerifyError");
}

static void damage_to_any_byte_has_the_same_outcome_as_alone(G_GNUC_UNUSED void **state)
{
    const Run *run = jvm_count_and_compare("", "java demo.Damage");
    assert_some_row(run, "skipped WHERE what = 'demo.Payload'");
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_method_that_would_pass_64_kb_is_skipped),
        cmocka_unit_test(only_the_initialiser_of_a_huge_enum_is_skipped),
        cmocka_unit_test(every_kind_of_frame_is_rewritten),
        cmocka_unit_test(frames_whose_distance_grows_past_63_are_rewritten),
        cmocka_unit_test(uninitialised_objects_may_cross_branches),
        cmocka_unit_test(switches_are_rewritten_at_every_alignment),
        cmocka_unit_test(methods_with_hundreds_of_locals_are_rewritten),
        cmocka_unit_test(a_branch_of_nearly_32_kb_is_exact_or_listed),
        cmocka_unit_test(the_largest_frames_are_exact_or_listed),
        cmocka_unit_test(a_class_with_a_full_constant_pool_is_exact_or_listed),
        cmocka_unit_test(old_classes_with_subroutines_or_without_frames_are_exact_or_listed),
        cmocka_unit_test(a_class_that_cannot_be_read_gets_the_jvms_error_and_one_row),
        cmocka_unit_test(too_small_a_stack_is_not_mended),
        cmocka_unit_test(too_few_locals_are_not_mended),
        cmocka_unit_test(a_missing_frame_or_return_is_not_mended),
        cmocka_unit_test(damage_to_any_byte_has_the_same_outcome_as_alone),
    };
    return jvm_suite_run(tests, G_N_ELEMENTS(tests), argc, argv);
}
