#include "reports.h"

#include "report/call_edges.h"
#include "report/export/export.h"
#include "report/metrics/metrics.h"
#include "report/page/page.h"

/* main calls big, which calls tiny; and small. Their own times are 1, 90, 2 and 7 ms. */
static Profile *forked_profile(void)
{
    g_autoptr(Draft) draft = draft_of_mode("record");
    ContextId start = draft_call(draft, 0, draft_name(draft, "main"));
    ContextId big = draft_call(draft, start, draft_name(draft, "big"));
    draft_spend(draft, start, MS);
    draft_spend(draft, big, 90 * MS);
    draft_spend(draft, draft_call(draft, big, draft_name(draft, "tiny")), 2 * MS);
    draft_spend(draft, draft_call(draft, start, draft_name(draft, "small")), 7 * MS);
    return draft_reopen(draft);
}

static void folding_takes_the_lightest_and_keeps_the_total(G_GNUC_UNUSED void **state)
{
    g_autoptr(Profile) profile = forked_profile();
    g_auto(Stacks) stacks = stacks_read(profile);
    assert_int_equal(stacks_fold(&stacks, NULL, 4, NULL, 0).paths, 0);
    StackId references[] = {3, 4};
    Folding folding = stacks_fold(&stacks, NULL, 3, references, 2);
    assert_int_equal(folding.paths, 1);
    assert_float_equal(folding.share, 0.02, 1e-9);
    assert_int_equal(stacks_at(&stacks, references[0])->self.work, 92 * MS);
    assert_int_equal(stacks_at(&stacks, references[1])->self.work, 7 * MS);
    stacks_fold(&stacks, NULL, 0, NULL, 0);
    assert_int_equal(stacks_last(&stacks), 1);
    assert_int_equal(stacks_at(&stacks, 1)->self.work, 100 * MS);
}

/* One function that calls itself, with 1 ms in each frame. */
static Profile *chain_profile(int depth)
{
    g_autoptr(Draft) draft = draft_of_mode("record");
    FunctionId function = draft_name(draft, "descend");
    for (ContextId context = 0; depth > 0; depth--)
        draft_spend(draft, context = draft_call(draft, context, function), MS);
    return draft_reopen(draft);
}

static void a_recursion_counts_once_in_a_function_and_in_an_edge(G_GNUC_UNUSED void **state)
{
    g_autoptr(Profile) profile = chain_profile(10);
    g_auto(Stacks) stacks = stacks_read(profile);
    g_autofree FunctionWeights *weights = stacks_by_function(&stacks, 2);
    assert_int_equal(weights[1].total, 10 * MS);
    g_autoptr(GArray) edges = call_edges_find(&stacks, false);
    assert_int_equal(edges->len, 1);
    assert_int_equal(g_array_index(edges, CallEdge, 0).total.work, 9 * MS);
}

/* Spelled out, its stacks would have 200 million frames. */
static void a_vast_depth_is_folded_and_said_to_be(G_GNUC_UNUSED void **state)
{
    g_autoptr(Profile) profile = chain_profile(20000);
    Folding folding;
    g_autoptr(GBytes) bytes = export_profile(profile, EXPORT_FOLDED, TIME_RUNNING, &folding, NULL);
    assert_in_range(g_bytes_get_size(bytes), 60 << 20, 64 << 20);
    uint64_t total = 0;
    const char *end = (const char *)g_bytes_get_data(bytes, NULL) + g_bytes_get_size(bytes);
    for (const char *at = g_bytes_get_data(bytes, NULL); (at = memchr(at, ' ', (size_t)(end - at)));)
        total += g_ascii_strtoull(++at, NULL, 10);
    assert_int_equal(total, 20000 * MS);
    g_autofree char *note = folding_describe(folding);
    assert_holds(note, "80% of the whole");
}

static int count_refusals(void)
{
    int refusals = 0;
    for (int reader = 0; reader <= EXPORT_DOT + 1; reader++) {
        g_autoptr(Profile) profile = profile_open(PROFILE_PATH, NULL);
        g_autoptr(GError) error = NULL;
        Folding folding;
        g_autoptr(GBytes) bytes = reader <= EXPORT_DOT ? export_profile(profile, reader, TIME_RUNNING, &folding, &error)
                                                       : page_of_profile(profile, true, &folding, &error);
        assert_true(bytes ? !error : strstr(error->message, "damaged") != NULL);
        refusals += !bytes;
    }
    return refusals;
}

static void rows_that_lead_nowhere_are_damage_to_those_that_read_them(G_GNUC_UNUSED void **state)
{
    static const struct {
        const char *sql;
        int refusals;
    } damages[] = {
        {"UPDATE _contexts SET parent = id", 6},
        {"UPDATE _contexts SET function_id = 99", 6},
        {"UPDATE functions SET id = id + 10", 6},
        {"UPDATE _samples SET context = 99", 4},
        {"INSERT INTO _locations VALUES (99, 0, 0, NULL, 'a.c', -1)", 0},
        {"UPDATE _contexts SET self_ns = 9e18, wait_ns = -1; UPDATE _samples SET weight_ns = -1", 0},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(damages); i++) {
        profile_close(forked_profile());
        assert_sqlite_gives(damages[i].sql, "");
        assert_int_equal(count_refusals(), damages[i].refusals);
    }
}

static void bytes_that_are_no_code_are_damage_to_the_metrics(G_GNUC_UNUSED void **state)
{
    g_autoptr(Draft) draft = draft_of_mode("count");
    FunctionId function = draft_name(draft, "main");
    BlockId block = draft_add_block(draft, &(BlockRow){function, 0, 2, 1, (const uint8_t *)"\xc3"});
    draft_add_counted_context(draft, &(CountedContext){{0, function, 0, 1, 1}, 1, &(BlockCount){block, 1}, 1});
    g_autoptr(Profile) profile = draft_reopen(draft);
    GError *error = NULL;
    assert_null(report_metrics(profile, &(MetricsRequest){0}, false, &error));
    assert_error(&error, "damaged");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FOLDER_TEST(folding_takes_the_lightest_and_keeps_the_total),
        FOLDER_TEST(a_recursion_counts_once_in_a_function_and_in_an_edge),
        FOLDER_TEST(a_vast_depth_is_folded_and_said_to_be),
        FOLDER_TEST(rows_that_lead_nowhere_are_damage_to_those_that_read_them),
        FOLDER_TEST(bytes_that_are_no_code_are_damage_to_the_metrics),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
