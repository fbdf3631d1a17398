#include "fixture.h"

static void every_public_table_has_its_columns(G_GNUC_UNUSED void **state)
{
    static const char *const selects[] = {
        "key, value FROM run",
        "module, path, build_id FROM modules",
        ("id, function, function_id, module, file, line, calls, exact, self_ns, total_ns, wait_ns, p50_ns, p99_ns,"
         " self_instructions, total_instructions FROM functions"),
        ("id, parent, process, thread, function, function_id, site, calls, samples, self_ns, wait_ns,"
         " self_instructions FROM contexts"),
        "context, site, callee_context, count, folded FROM calls",
        "time_ns, thread, context, state, object, weight_ns FROM samples",
        "context, function, function_id, offset, file, line, instructions, count FROM blocks",
        ("rank, kind, function, function_id, object, share, share_error, calls_per_s, found_at_ns, explanation"
         " FROM findings"),
        ("id, parent, hypothesis, focus, function_id, priority, verdict, started_ns, ended_ns, cost_predicted,"
         " cost_observed FROM experiments"),
        "parent, child FROM refinements",
        "id, parent, function, function_id, file, line, iterations, share, verdict, reason FROM loops",
        "loop, kind, from_function, from_line, to_function, to_line, variable, distance, count FROM dependences",
        "phase, share, intervals, label FROM phases",
        "what, reason FROM skipped",
        "name, number, count FROM syscalls",
    };
    g_autoptr(Draft) draft = draft_new();
    draft_save(draft, PROFILE_PATH);
    for (size_t i = 0; i < G_N_ELEMENTS(selects); i++) {
        g_autofree char *sql = g_strconcat("SELECT ", selects[i], NULL);
        assert_sqlite_gives(sql, "");
    }
    assert_sqlite_gives("PRAGMA integrity_check; PRAGMA user_version", "ok;5;");
}

static void run_values_keep_their_type_and_the_last_one_wins(G_GNUC_UNUSED void **state)
{
    g_autoptr(Draft) draft = draft_new();
    draft_set_integer(draft, "program", 1);
    draft_set_integer(draft, "wall_ns", INT64_MAX);
    draft_set_real(draft, "stacks_whole", 1);
    draft_set_real(draft, "cost_observed", UNMEASURED);
    draft_set_text(draft, "program", "007");
    draft_save(draft, PROFILE_PATH);
    assert_sqlite_gives("SELECT key, value, typeof(value) FROM run",
                        "program|007|text;wall_ns|9223372036854775807|integer;stacks_whole|1.0|real;");
}

static void a_skipped_pair_is_stored_once_and_as_text(G_GNUC_UNUSED void **state)
{
    g_autoptr(Draft) draft = draft_new();
    char what[] = "f'); DROP TABLE run";
    draft_add_skipped(draft, what, "short");
    draft_add_skipped(draft, what, "other");
    draft_add_skipped(draft, what, "short");
    what[0] = 'g';
    draft_save(draft, PROFILE_PATH);
    assert_sqlite_gives("SELECT * FROM skipped", "f'); DROP TABLE run|short;f'); DROP TABLE run|other;");
}

static void each_field_of_a_key_makes_a_context_of_its_own(G_GNUC_UNUSED void **state)
{
    g_autoptr(Draft) draft = draft_new();
    draft_add_function(draft, 0, "f", 0);
    draft_add_function(draft, 0, "g", 0);
    const ContextKey keys[] = {{0, 1, 0, 1, 1},  {1, 1, 0, 1, 1}, {1, 2, 0, 1, 1},
                               {1, 2, -8, 1, 1}, {0, 1, 0, 2, 1}, {0, 1, 0, 1, 2}};
    for (int round = 0; round < 2; round++) {
        for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
            assert_int_equal(draft_context(draft, &keys[i]), i + 1);
        for (int32_t site = 1; site <= 5000; site++)
            assert_int_equal(draft_context(draft, &(ContextKey){1, 2, site, 1, 1}), G_N_ELEMENTS(keys) + site);
    }
    draft_save(draft, PROFILE_PATH);
    assert_sqlite_gives("SELECT * FROM calls WHERE callee_context <= 6", "1|0|2|NULL|0;1|0|3|NULL|0;1|-8|4|NULL|0;");
}

/* The truth is SQL's own walk up from each sample. */
static void totals_equal_a_walk_of_every_stack(G_GNUC_UNUSED void **state)
{
    g_autoptr(Draft) draft = draft_new();
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int i = 0; i < 12; i++)
        draft_add_function(draft, 0, "namesake", 0);
    for (int i = 0; i < 1000; i++) {
        ContextId context = 0;
        for (int depth = g_rand_int_range(random, 1, 15); depth > 0; depth--)
            context = draft_call(draft, context, (FunctionId)g_rand_int_range(random, 1, 13));
        draft_add_sample(draft, &(SampleRow){.time_ns = i,
                                             .context = context,
                                             .weight_ns = g_rand_int_range(random, 1, 1000),
                                             .state = (ThreadState)g_rand_int_range(random, 0, 3)});
    }
    draft_save(draft, PROFILE_PATH);
    assert_sqlite_gives(
        "WITH RECURSIVE up(time_ns, weight_ns, context) AS ("
        " SELECT time_ns, weight_ns, context FROM samples WHERE state = 'running' UNION ALL"
        " SELECT time_ns, weight_ns, parent FROM up JOIN contexts ON id = context),"
        " held AS (SELECT DISTINCT time_ns, weight_ns, function_id FROM up JOIN contexts ON id = context)"
        " SELECT count(*) FROM functions f WHERE total_ns = (SELECT sum(weight_ns) FROM held WHERE function_id = f.id)",
        "12;");
    assert_sqlite_gives("SELECT count(*) FROM functions f WHERE (self_ns, wait_ns) = ("
                        " SELECT sum(weight_ns * (state = 'running')), sum(weight_ns * (state != 'running'))"
                        " FROM samples JOIN contexts c ON c.id = context WHERE function_id = f.id)",
                        "12;");
    assert_sqlite_gives("SELECT sum(samples), sum(self_ns + wait_ns) = (SELECT sum(weight_ns) FROM samples)"
                        " FROM contexts",
                        "1000|1;");
}

static void a_recursion_100000_deep_counts_once(G_GNUC_UNUSED void **state)
{
    g_autoptr(Draft) draft = draft_new();
    ContextId context = draft_call(draft, 0, draft_add_function(draft, 0, "main", 0));
    FunctionId pair[] = {draft_add_function(draft, 0, "ping", 0), draft_add_function(draft, 0, "pong", 0)};
    for (int depth = 0; depth < 100000; depth++) {
        context = draft_call(draft, context, pair[depth % 2]);
        draft_spend(draft, context, 1);
    }
    draft_save(draft, PROFILE_PATH);
    assert_sqlite_gives("SELECT function, self_ns, total_ns, wait_ns FROM functions",
                        "main|0|100000|NULL;ping|50000|100000|NULL;pong|50000|99999|NULL;");
}

static void probe_figures_are_stored_and_the_unmeasured_is_null(G_GNUC_UNUSED void **state)
{
    g_autoptr(Draft) draft = draft_new();
    ModuleId module = draft_add_module(draft, "/usr/lib/libz.so.1", "ab12");
    FunctionId timed = draft_add_function(draft, module, "timed", 0x40);
    FunctionId counted = draft_add_function(draft, module, "counted", 0x80);
    draft_add_function(draft, 0, "[unknown]", 0);
    draft_set_function_source(draft, timed, "z.c", 7);
    draft_set_function_calls(draft, timed, &(CallFigures){99.6, false, true, 25, 0.25, 10, 900, 9, 1, 5, 8, 20, 30.5});
    CallFigures never = figures_counted(0);
    draft_set_function_calls(draft, counted, &never);
    draft_add_latency(draft, timed, 4, 8, 60);
    draft_save(draft, PROFILE_PATH);
    assert_sqlite_gives(
        "SELECT function, path, build_id, address, file, line FROM functions JOIN modules USING (module)",
        "timed|/usr/lib/libz.so.1|ab12|64|z.c|7;counted|/usr/lib/libz.so.1|ab12|128|NULL|NULL;");
    assert_sqlite_gives(
        "SELECT module, calls, exact, inlined_too, calls_seen, coverage, self_ns, total_ns FROM functions",
        "libz.so.1|100|0|1|25|0.25|NULL|900;libz.so.1|0|1|0|0|1.0|NULL|NULL;"
        "NULL|NULL|NULL|NULL|NULL|NULL|NULL|NULL;");
    assert_sqlite_gives("SELECT calls_timed, mean_ns, min_ns, p50_ns, p90_ns, p99_ns, max_ns FROM functions LIMIT 1",
                        "10|9.0|1.0|5.0|8.0|20.0|30.5;");
    assert_sqlite_gives("SELECT * FROM latencies", "timed|1|4.0|8.0|60.0;");
}

static void lines_add_up_the_innermost_frames(G_GNUC_UNUSED void **state)
{
    g_autoptr(Draft) draft = draft_new();
    FunctionId outer = draft_add_function(draft, 0, "outer", 0);
    const LocationRow locations[] = {{outer, 4, 0, "inner", "a.h", 3},
                                     {outer, 4, 1, NULL, "a.c", 10},
                                     {outer, 8, 0, "inner", "a.h", 3},
                                     {outer, 8, 0, "inner", "a.h", 3},
                                     {outer, -2, 0, NULL, "a.c", 11}};
    for (size_t i = 0; i < G_N_ELEMENTS(locations); i++)
        draft_add_location(draft, &locations[i]);
    const int32_t offsets[] = {4, 8, 8, -2, 99};
    for (size_t i = 0; i < G_N_ELEMENTS(offsets); i++)
        draft_add_sample(draft,
                         &(SampleRow){.weight_ns = 5, .context = draft_call(draft, 0, outer), .offset = offsets[i]});
    draft_save(draft, PROFILE_PATH);
    assert_sqlite_gives("SELECT * FROM lines ORDER BY self_ns",
                        "outer|1|NULL|a.c|11|1|5|NULL;outer|1|inner|a.h|3|3|15|NULL;");
    assert_sqlite_gives("SELECT depth, inlined, line FROM locations WHERE offset = 4", "0|inner|3;1|NULL|10;");
}

static void the_search_is_stored_with_names(G_GNUC_UNUSED void **state)
{
    g_autoptr(Draft) draft = draft_new();
    FunctionId hot = draft_add_function(draft, 0, "hot", 0);
    draft_add_finding(draft,
                      &(FindingRow){"cpu", hot, NULL, 0.5, 0.02, UNMEASURED, 12, 7, "h.c", 3, .explanation = "why"});
    draft_add_experiment(draft, &(ExperimentRow){1, 0, "cpu", 0, "high", "true", 0, 10, 0.01, 0.02, .share = 1});
    draft_add_experiment(
        draft, &(ExperimentRow){2, 1, "cpu", hot, "low", "unknown", 10, UNMEASURED, 0.03, UNMEASURED, .share = 0.5});
    draft_add_refinement(draft, 1, 2);
    draft_add_cost(draft, 100, 0.04);
    draft_save(draft, PROFILE_PATH);
    assert_sqlite_gives("SELECT * FROM findings",
                        "1|cpu|hot|NULL|0.5|0.02|NULL|7|why|1|12.0|h.c|3|NULL|NULL|NULL|NULL;");
    assert_sqlite_gives("SELECT * FROM experiments",
                        "1|NULL|cpu|program|high|true|0|10|0.01|0.02|NULL|1.0|NULL|NULL|NULL|NULL;"
                        "2|1|cpu|hot|low|unknown|10|NULL|0.03|NULL|1|0.5|NULL|NULL|NULL|NULL;");
    assert_sqlite_gives("SELECT * FROM refinements, costs", "1|2|100|0.04;");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FOLDER_TEST(every_public_table_has_its_columns),
        FOLDER_TEST(run_values_keep_their_type_and_the_last_one_wins),
        FOLDER_TEST(a_skipped_pair_is_stored_once_and_as_text),
        FOLDER_TEST(each_field_of_a_key_makes_a_context_of_its_own),
        FOLDER_TEST(totals_equal_a_walk_of_every_stack),
        FOLDER_TEST(a_recursion_100000_deep_counts_once),
        FOLDER_TEST(probe_figures_are_stored_and_the_unmeasured_is_null),
        FOLDER_TEST(lines_add_up_the_innermost_frames),
        FOLDER_TEST(the_search_is_stored_with_names),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
