#include "counted.h"

#define TOTALS "SELECT function, total_instructions, total_exact FROM functions"

static void assert_totals(const Draft *draft, const char *expected)
{
    g_autoptr(Profile) profile = draft_reopen(draft);
    assert_rows(profile, TOTALS, expected);
}

static Draft *draft_of_functions(const char *names)
{
    Draft *draft = counted_draft_new();
    g_auto(GStrv) list = g_strsplit(names, " ", -1);
    for (char **name = list; *name; name++)
        draft_tiny_function(draft, *name);
    return draft;
}

enum {
    MAIN = 1,
    A,
    B,
    C,
    FOLDED,
};

static void a_function_counts_once_however_often_it_is_on_a_path(G_GNUC_UNUSED void **state)
{
    g_autoptr(Draft) draft = draft_of_functions("main a b");
    ContextId root = draft_count(draft, 0, 0, MAIN, 0, 1);
    ContextId outer = draft_count(draft, root, 0, A, 1, 10);
    draft_count(draft, root, 1, B, 1, 10000);
    draft_count(draft, draft_count(draft, outer, 0, B, 1, 100), 0, A, 1, 1000);
    draft_fold(draft, outer, 1, outer, 50);
    assert_totals(draft, "main|11111|1;a|1110|1;b|11100|1;");
}

/* Each run of a is 100 instructions, and three of its four are under b and c. */
static void a_cycle_gets_the_share_of_the_calls_that_it_makes(G_GNUC_UNUSED void **state)
{
    g_autoptr(Draft) draft = draft_of_functions("main a b c");
    ContextId a = draft_count(draft, draft_count(draft, 0, 0, MAIN, 0, 1), 0, A, 1, 400);
    ContextId b = draft_count(draft, a, 0, B, 3, 0);
    draft_fold(draft, draft_count(draft, b, 0, C, 3, 30), 0, a, 3);
    assert_totals(draft, "main|431|1;a|430|1;b|330|0;c|330|0;");
}

/* Alone, each context of b would get 45% of all else, and the two together 134 of a's 100. */
static void the_contexts_of_a_function_never_get_more_than_the_head_of_their_cycle(G_GNUC_UNUSED void **state)
{
    g_autoptr(Draft) draft = draft_of_functions("main a b");
    ContextId a = draft_count(draft, draft_count(draft, 0, 0, MAIN, 0, 1000), 0, A, 2, 20);
    draft_fold(draft, draft_count(draft, a, 0, B, 9, 40), 0, a, 9);
    draft_fold(draft, draft_count(draft, a, 1, B, 9, 40), 0, a, 9);
    assert_totals(draft, "main|1100|1;a|100|1;b|98|0;");
}

static void a_cycle_that_stays_under_a_function_leaves_it_exact(G_GNUC_UNUSED void **state)
{
    g_autoptr(Draft) draft = draft_of_functions("main a b c");
    ContextId root = draft_count(draft, 0, 0, MAIN, 0, 0);
    ContextId b = draft_count(draft, draft_count(draft, root, 0, A, 1, 5), 0, B, 1, 20);
    draft_fold(draft, draft_count(draft, b, 0, C, 1, 4), 0, b, 1);
    draft_count(draft, root, 1, C, 1, 100);
    assert_totals(draft, "main|129|1;a|29|1;b|24|1;c|114|0;");
}

/* Each run of c is 10 instructions: a makes 1 call of it, and b makes 3. */
static void work_past_the_limit_goes_to_its_callers_by_their_calls(G_GNUC_UNUSED void **state)
{
    g_autoptr(Draft) draft = draft_of_functions("main a b c [folded]");
    ContextId root = draft_count(draft, 0, 0, MAIN, 0, 1);
    ContextId a = draft_count(draft, root, 0, A, 1, 2);
    ContextId folded = draft_count(draft, 0, 0, FOLDED, 0, 0);
    ContextId c = draft_count(draft, folded, 0, C, 0, 40);
    ContextId b = draft_count(draft, folded, 0, B, 0, 4);
    draft_fold(draft, a, 0, c, 1);
    draft_fold(draft, b, 0, c, 3);
    draft_fold(draft, c, 0, c, 1000);
    draft_fold(draft, root, 1, b, 1);
    assert_totals(draft, "main|47|0;a|12|0;b|34|0;c|40|1;[folded]|44|1;");
}

static void work_past_the_limit_follows_jumps_and_needs_no_real_caller(G_GNUC_UNUSED void **state)
{
    g_autoptr(Draft) draft = draft_of_functions("main a b c [folded]");
    ContextId folded = draft_count(draft, 0, 0, FOLDED, 0, 0);
    ContextId a = draft_count(draft, folded, 0, A, 0, 3);
    draft_fold(draft, a, 0, draft_count(draft, folded, 0, B, 0, 20), 0);
    assert_totals(draft, "main|0|1;a|23|0;b|20|1;c|0|1;[folded]|23|1;");
}

static void a_deep_recursion_past_the_limit_loses_and_inflates_nothing(G_GNUC_UNUSED void **state)
{
    g_autoptr(Draft) draft = draft_of_functions("main a b c [folded] other");
    ContextId root = draft_count(draft, 0, 0, MAIN, 0, 1);
    ContextId folded = draft_count(draft, 0, 0, FOLDED, 0, 0);
    ContextId a = draft_count(draft, folded, 0, A, 0, 10);
    ContextId b = draft_count(draft, folded, 0, B, 0, 1000000);
    ContextId c = draft_count(draft, folded, 0, C, 0, 1000000);
    draft_count(draft, 0, 0, FOLDED + 1, 0, 900000000);
    draft_fold(draft, root, 0, a, 1);
    draft_fold(draft, a, 0, b, 1);
    draft_fold(draft, b, 0, c, 100000);
    draft_fold(draft, c, 0, b, 100000);
    g_autoptr(Profile) profile = draft_reopen(draft);
    assert_rows(profile, TOTALS " WHERE id < 4", "main|2000011|0;a|2000010|0;b|2000000|0;");
    assert_rows(profile, "SELECT total_instructions BETWEEN 1999000 AND 2000000 FROM functions WHERE id = 4", "1;");
}

/* main -> a -> b -> a, where the limit falls after the first a. */
static void a_function_on_both_sides_of_the_limit_counts_once(G_GNUC_UNUSED void **state)
{
    g_autoptr(Draft) draft = draft_of_functions("main a b c [folded]");
    ContextId outer = draft_count(draft, draft_count(draft, 0, 0, MAIN, 0, 5000), 0, A, 1, 10);
    ContextId folded = draft_count(draft, 0, 0, FOLDED, 0, 0);
    ContextId a = draft_count(draft, folded, 0, A, 0, 90);
    ContextId b = draft_count(draft, folded, 0, B, 0, 900);
    draft_fold(draft, outer, 0, b, 1);
    draft_fold(draft, b, 0, a, 9);
    draft_fold(draft, a, 0, b, 8);
    g_autoptr(Profile) profile = draft_reopen(draft);
    assert_rows(profile, TOTALS " WHERE id < 4", "main|6000|0;a|1000|0;b|990|0;");
}

static void a_very_deep_tree_needs_no_deep_stack(G_GNUC_UNUSED void **state)
{
    g_autoptr(Draft) draft = draft_of_functions("main a");
    ContextId context = draft_count(draft, 0, 0, MAIN, 0, 1);
    for (int depth = 0; depth < 300000; depth++)
        context = draft_count(draft, context, 0, A, 1, 1);
    assert_totals(draft, "main|300001|1;a|300000|1;");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FOLDER_TEST(a_function_counts_once_however_often_it_is_on_a_path),
        FOLDER_TEST(a_cycle_gets_the_share_of_the_calls_that_it_makes),
        FOLDER_TEST(the_contexts_of_a_function_never_get_more_than_the_head_of_their_cycle),
        FOLDER_TEST(a_cycle_that_stays_under_a_function_leaves_it_exact),
        FOLDER_TEST(work_past_the_limit_goes_to_its_callers_by_their_calls),
        FOLDER_TEST(work_past_the_limit_follows_jumps_and_needs_no_real_caller),
        FOLDER_TEST(a_deep_recursion_past_the_limit_loses_and_inflates_nothing),
        FOLDER_TEST(a_function_on_both_sides_of_the_limit_counts_once),
        FOLDER_TEST(a_very_deep_tree_needs_no_deep_stack),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
