/* What each reader makes of a profile of watch. */
#include "../profile/counted.h"
#include "reports.h"

#include "profile/load.h"
#include "profile/merge.h"
#include "profile/phase_rows.h"
#include "report/export/export.h"

/* Four intervals of 100 ms: two of parsing, one that is idle, and half a CPU of sorting that was not profiled. */
static Draft *watched_draft(void)
{
    Draft *draft = draft_of_mode("watch");
    FunctionId parse = draft_name(draft, "parse\033[2J");
    FunctionId scan = draft_name(draft, "scan");
    FunctionId unprofiled = draft_name(draft, "[unprofiled]");
    CallFigures figures = figures_counted(5000);
    figures.exact = false;
    draft_set_function_calls(draft, scan, &figures);
    draft_add_phase(draft, &(PhaseRow){200 * MS, 2, 1, 40, "parse\033[2J", parse});
    draft_add_phase(draft, &(PhaseRow){50 * MS, 1, 0, 0, "[unprofiled]", unprofiled});
    ContextId parsing = draft_call(draft, 0, parse);
    draft_add_sample(draft, &(SampleRow){.context = parsing, .weight_ns = 50 * MS, .phase = 1});
    draft_add_sample(draft,
                     &(SampleRow){.context = draft_call(draft, parsing, scan), .weight_ns = 150 * MS, .phase = 1});
    draft_add_sample(draft,
                     &(SampleRow){.context = draft_call(draft, 0, unprofiled), .weight_ns = 50 * MS, .phase = 2});
    const IntervalRow intervals[] = {{0, 100 * MS, 1, 100 * MS, 0},
                                     {100 * MS, 200 * MS, 1, 100 * MS, 1},
                                     {200 * MS, 300 * MS, 0, 0, 0},
                                     {300 * MS, 400 * MS, 2, 50 * MS, 0}};
    const HitsRow hits[] = {{1, 0, 1}, {1, 63, 9}, {2, 63, 10}, {4, 7, 5}};
    for (size_t i = 0; i < G_N_ELEMENTS(intervals); i++) {
        draft_add_interval(draft, &intervals[i]);
        draft_add_hits(draft, &hits[i]);
    }
    draft_set_integer(draft, "intervals", 3);
    draft_set_integer(draft, "intervals_profiled", 1);
    draft_set_integer(draft, "unprofiled_ns", 50 * MS);
    return draft;
}

static void a_summary_shows_the_phases_and_what_it_rests_on(G_GNUC_UNUSED void **state)
{
    g_autoptr(Draft) draft = watched_draft();
    draft_set_integer(draft, "batches", 2);
    draft_set_integer(draft, "bytes_sent", 12000);
    draft_set_integer(draft, "batches_dropped", 1);
    g_autofree char *text = view_text(draft, "summary");
    assert_holds(text, "1    80%          2         1  |████████████████████                    |  parse\\x1b[2J\n");
    assert_holds(text, "2    20%          1         0  |                              ▄▄▄▄▄▄▄▄▄▄|  [unprofiled]\n");
    assert_holds(text, "Phase 1 is 75% scan, 25% parse\\x1b[2J\n");
    assert_holds(text, "~5,000");
    assert_holds(text, "rebuilt from 1 of 3 intervals");
    assert_holds(text, "50 ms of it (20%)");
    assert_holds(text, "2 batches were sent, in 12 kB");
    assert_holds(text, "1 batch was dropped");
}

static void the_phases_of_a_fleet_overlap(G_GNUC_UNUSED void **state)
{
    g_autoptr(Draft) draft = watched_draft();
    draft_add_interval(draft, &(IntervalRow){0, 15 * MS, 2, 60 * MS, 0});
    g_autoptr(json_t) document = view_json(draft, "phases");
    const json_t *second = json_array_get(json_object_get(document, "phases"), 1);
    const double cpus[] = {4, 2, 0};
    for (size_t i = 0; i < G_N_ELEMENTS(cpus); i++)
        assert_float_equal(json_number_value(json_array_get(json_object_get(second, "timeline"), i)), cpus[i], 1e-6);
    assert_int_equal(field_count(document, "timeline_ns"), 400 * MS);
}

static void one_phase_is_shown_alone(G_GNUC_UNUSED void **state)
{
    g_autoptr(Draft) draft = watched_draft();
    g_autofree char *text = draft_report(draft, (ViewRequest){"flat", LIMIT_DEFAULT, .phase = 1});
    assert_holds(text, "Phase 1 alone, parse\\x1b[2J: 80% of the CPU time");
    assert_holds(text, " 75%    75%     150 ms  scan");
    assert_holds(text, "1 of 2 intervals");
    assert_lacks(text, "[unprofiled]");
}

static void a_rewritten_profile_keeps_its_phases(G_GNUC_UNUSED void **state)
{
    static const char *const queries[] = {"SELECT * FROM phases", "SELECT * FROM intervals", "SELECT * FROM _hits",
                                          "SELECT * FROM samples"};
    g_autoptr(Draft) draft = watched_draft();
    g_autoptr(Profile) first = draft_reopen(draft);
    g_autoptr(Draft) loaded = draft_load(PROFILE_PATH, NULL);
    g_autoptr(Profile) second = draft_reopen(loaded);
    for (size_t i = 0; i < G_N_ELEMENTS(queries); i++) {
        g_autofree char *rows = profile_rows(first, queries[i]);
        assert_rows(second, queries[i], rows);
    }
    assert_rows(second, "SELECT count(*) FROM threads", "0;");
}

static char *exported(const Draft *draft, ExportFormat format, TimeKind time, GError **error)
{
    g_autoptr(Profile) profile = draft_reopen(draft);
    g_autoptr(GBytes) bytes = export_profile(profile, format, time, &(Folding){0}, error);
    return bytes ? g_strndup(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes)) : NULL;
}

static void vectors_come_from_signatures_or_from_timed_samples(G_GNUC_UNUSED void **state)
{
    g_autoptr(Draft) watched = watched_draft();
    g_autofree char *signatures = exported(watched, EXPORT_BBV, TIME_RUNNING, NULL);
    assert_true(g_str_has_prefix(signatures, "T:2:1 :65:9 \nT:65:10 \nT:1:1 \nT:9:5 \n#"));

    g_autoptr(Draft) recorded = draft_of_mode("record");
    ContextId outer = draft_call(recorded, 0, draft_name(recorded, "main"));
    ContextId inner = draft_call(recorded, outer, draft_name(recorded, "work"));
    const SampleRow samples[] = {{.time_ns = 250 * MS, .context = inner, .weight_ns = 3 * MS},
                                 {.time_ns = 10 * MS, .context = inner, .weight_ns = MS},
                                 {.time_ns = 99 * MS, .context = inner, .weight_ns = MS},
                                 {.time_ns = 20 * MS, .context = outer, .weight_ns = MS},
                                 {.time_ns = 150 * MS, .context = outer, .weight_ns = MS, .state = THREAD_BLOCKED}};
    for (size_t i = 0; i < G_N_ELEMENTS(samples); i++)
        draft_add_sample(recorded, &samples[i]);
    g_autofree char *binned = exported(recorded, EXPORT_BBV, TIME_RUNNING, NULL);
    assert_true(g_str_has_prefix(binned, "T:2:1000 :3:2000 \nT:1:1 \nT:3:3000 \n#"));
}

static void what_needs_threads_or_signatures_is_declined(G_GNUC_UNUSED void **state)
{
    g_autoptr(Draft) draft = watched_draft();
    g_autoptr(Profile) profile = draft_reopen(draft);
    GError *error = NULL;
    const struct {
        ViewRequest request;
        const char *cause;
    } views[] = {{{.view = "waits"}, "of each thread"},
                 {{.view = "threads"}, "of each thread"},
                 {{.view = "flat", .phase = 3}, "is 2"},
                 {{.view = "phases", .phase = 1}, "leave out --phase"}};
    for (size_t i = 0; i < G_N_ELEMENTS(views); i++) {
        assert_null(report_view(profile, &views[i].request, &error));
        assert_error(&error, views[i].cause);
    }
    assert_null(exported(draft, EXPORT_TRACE, TIME_RUNNING, &error));
    assert_error(&error, "of each thread");
    assert_null(exported(draft, EXPORT_FOLDED, TIME_WAITING, &error));
    assert_error(&error, "of each thread");
    g_autoptr(Merger) merger = merger_new();
    assert_false(merger_add(merger, draft, "a.sonde", &error));
    assert_error(&error, "sonde collect");
    draft_set_integer(draft, "devices", 2);
    assert_null(exported(draft, EXPORT_BBV, TIME_RUNNING, &error));
    assert_error(&error, "one run's intervals");
    g_autoptr(Draft) counted = draft_of_mode("count");
    assert_null(exported(counted, EXPORT_BBV, TIME_RUNNING, &error));
    assert_error(&error, "sonde record");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FOLDER_TEST(a_summary_shows_the_phases_and_what_it_rests_on),
        FOLDER_TEST(the_phases_of_a_fleet_overlap),
        FOLDER_TEST(one_phase_is_shown_alone),
        FOLDER_TEST(a_rewritten_profile_keeps_its_phases),
        FOLDER_TEST(vectors_come_from_signatures_or_from_timed_samples),
        FOLDER_TEST(what_needs_threads_or_signatures_is_declined),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
