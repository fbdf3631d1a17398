#include "reports.h"

#include "report/diff/diff.h"

enum {
    RUNS = 5
};

static void students_bounds_are_those_of_the_tables(G_GNUC_UNUSED void **state)
{
    static const struct {
        unsigned degrees;
        double chance, bound;
    } rows[] = {{1, 0.05, 12.706}, {2, 0.05, 4.303},  {3, 0.02, 4.541},
                {8, 0.02, 2.896},  {9, 0.001, 4.781}, {120, 0.05, 1.980}};
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
        assert_float_equal(student_bound(rows[i].degrees, rows[i].chance), rows[i].bound, 0.001);
}

static double normal(GRand *random)
{
    return sqrt(-2 * log(1 - g_rand_double(random))) * cos(2 * G_PI * g_rand_double(random));
}

/* Of 10,000 comparisons of a figure of 100 whose runs deviate by 3. */
static int alarms_for_a_rise_of(double rise)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    int alarms = 0;
    for (int trial = 0; trial < 10000; trial++) {
        Figure figure = {0};
        for (Side side = 0; side < SIDES; side++)
            for (unsigned run = 1; run <= RUNS; run++)
                figure_add(&figure, side, run, 100 + side * rise + 3 * normal(random));
        alarms += fabs(figure_change(&figure)) > figure_noise(&figure, &(Trial){{RUNS, RUNS}, 0, 1});
    }
    return alarms;
}

static void noise_alone_rarely_passes_for_a_change(G_GNUC_UNUSED void **state)
{
    assert_in_range(alarms_for_a_rise_of(0), 100, 240);
    assert_in_range(alarms_for_a_rise_of(12), 9900, 10000);
}

static void runs_that_happen_to_agree_still_have_the_noise_of_their_samples(G_GNUC_UNUSED void **state)
{
    Figure figure = {.mean = {10, 13}};
    assert_true(figure_noise(&figure, &(Trial){{3, 3}, 1, 1}) > 3);
    assert_true(figure_noise(&figure, &(Trial){{3, 3}, 0, 1}) == 0);
}

typedef struct {
    const char *module, *build_id, *function;
    int samples;
} Spent;

/* `spent` ends with an empty row. */
static void save_run(const char *path, const Spent *spent)
{
    g_autoptr(Draft) draft = draft_of_mode("record");
    for (; spent->function; spent++) {
        ModuleId module = draft_add_module(draft, spent->module, spent->build_id);
        ContextId context = draft_call(draft, 0, draft_add_function(draft, module, spent->function, 0));
        for (int i = 0; i < spent->samples; i++)
            draft_spend(draft, context, MS);
    }
    draft_save(draft, path);
}

static json_t *diff_of(char **old, char **now, double fail_above)
{
    g_autoptr(Comparison) comparison = comparison_read((char *const *const[]){old, now}, TIME_RUNNING, NULL);
    assert_non_null(comparison);
    return diff_build(comparison, fail_above, 0);
}

static void assert_changed_functions(const json_t *document, const char *expected)
{
    g_autoptr(GString) names = g_string_new(NULL);
    EACH_ROW (row, json_object_get(document, "functions"))
        g_string_append_printf(names, "%s;", field_text(row, "function", ""));
    assert_string_equal(names->str, expected);
}

static json_t *diff_of_noisy_runs(int parse_samples, double fail_above)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    g_auto(GStrv) old = g_strsplit("a b c d e", " ", -1);
    g_auto(GStrv) now = g_strsplit("f g h i j", " ", -1);
    for (int run = 0; run < 2 * RUNS; run++)
        save_run(run < RUNS ? old[run] : now[run - RUNS],
                 (Spent[]){{"app", NULL, "parse", (run < RUNS ? 300 : parse_samples) + (int)(15 * normal(random))},
                           {"app", NULL, "emit", 700 + (int)(30 * normal(random))},
                           {0}});
    return diff_of(old, now, fail_above);
}

static void of_several_runs_only_what_exceeds_the_noise_is_reported(G_GNUC_UNUSED void **state)
{
    g_autoptr(json_t) slower = diff_of_noisy_runs(450, 0.05);
    assert_changed_functions(slower, "parse;");
    assert_string_equal(diff_verdict(slower), "failed");
    g_autoptr(json_t) allowed = diff_of_noisy_runs(450, 0.25);
    assert_string_equal(diff_verdict(allowed), "passed");
    g_autoptr(json_t) same = diff_of_noisy_runs(310, 0);
    assert_changed_functions(same, "");
    assert_string_equal(diff_verdict(same), "passed");
    g_autofree char *text = diff_text(same);
    assert_holds(text, "within the noise");
    assert_holds(text, "more runs");
}

static void assert_changes_between(const Spent *old, const Spent *now, const char *expected)
{
    save_run("old", old);
    save_run("new", now);
    g_autoptr(json_t) document = diff_of((char *[]){"old", NULL}, (char *[]){"new", NULL}, NAN);
    assert_changed_functions(document, expected);
}

static void what_a_rebuild_does_to_names_is_no_change(G_GNUC_UNUSED void **state)
{
    assert_changes_between((Spent[]){{"app-old", "1", "parse.constprop.0", 1},
                                     {"libz.so.1.2", "2", "fill(int) [clone .isra.0] [clone .cold]", 2},
                                     {"app-old", "1", "core::fmt::write::h0123456789abcdef", 3},
                                     {"app-1.0.jar", NULL, "a.B.lambda$main$3(I)V", 4},
                                     {"app-old", "1", "app-old+0x1040", 5},
                                     {"app-old", "1", "app-old@plt", 6},
                                     {0}},
                           (Spent[]){{"server", "3", "parse.isra.1.part.0", 1},
                                     {"libz.so.1.3", "4", "fill(int)", 2},
                                     {"server", "3", "core::fmt::write::hfedcba9876543210", 3},
                                     {"app-1.1.jar", NULL, "a.B.lambda$main$7(I)V", 4},
                                     {"server", "3", "server+0x2080", 5},
                                     {"server", "3", "server@plt", 6},
                                     {0}},
                           "");
}

static void namesakes_stay_apart_by_module_and_nameless_code_by_address(G_GNUC_UNUSED void **state)
{
    assert_changes_between(
        (Spent[]){{"liba.so", "1", "init", 9}, {"libb.so", "2", "init", 1}, {"liba.so", "1", "liba.so+0x10", 3}, {0}},
        (Spent[]){{"liba.so", "1", "init", 1}, {"libb.so", "2", "init", 9}, {"liba.so", "1", "liba.so+0x20", 2}, {0}},
        "init;init;liba.so+0x10;liba.so+0x20;");
}

static void a_function_whose_parameters_changed_is_the_same_unless_that_is_in_doubt(G_GNUC_UNUSED void **state)
{
    assert_changes_between((Spent[]){{"app", "1", "find(Text const&)", 4}, {"app", "1", "find(int)", 1}, {0}},
                           (Spent[]){{"app", "2", "find(Text) const", 4}, {"app", "2", "find(int)", 1}, {0}}, "");
    assert_changes_between((Spent[]){{"app", "1", "put(int)", 4}, {0}},
                           (Spent[]){{"app", "2", "put(long)", 3}, {"app", "2", "put(char)", 1}, {0}},
                           "put(int);put(long);put(char);");
}

static void save_deep_call(const char *path, const char *command, int ms)
{
    static const char *const stack[] = {"start", "main", "tally()", "std::a()", "std::b()", "std::c()", "std::d()"};
    g_autoptr(Draft) draft = draft_of_mode("record");
    draft_set_text(draft, "command", command);
    ContextId context = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(stack); i++)
        context = draft_call(draft, context, draft_name(draft, stack[i]));
    draft_spend(draft, context, ms * MS);
    draft_save(draft, path);
}

static char *diff_of_deep_calls(const char *old_command, const char *new_command)
{
    save_deep_call("old", old_command, 10);
    save_deep_call("new", new_command, 20);
    g_autoptr(json_t) document = diff_of((char *[]){"old", NULL}, (char *[]){"new", NULL}, NAN);
    return diff_text(document);
}

static void a_context_deep_in_a_library_shows_the_programs_own_call(G_GNUC_UNUSED void **state)
{
    g_autofree char *text = diff_of_deep_calls("app", "app");
    assert_holds(text, "std::d() ← … ← std::a() ← tally() ← main\n");
}

static void another_folder_for_the_program_is_no_other_command_but_one_for_its_input_is(G_GNUC_UNUSED void **state)
{
    g_autofree char *same = diff_of_deep_calls("./main/app a/in", "branch/app a/in");
    assert_null(strstr(same, "Warning"));
    g_autofree char *other = diff_of_deep_calls("app a/in", "app b/in");
    assert_holds(other, "The commands differ");
}

static void save_two_statics(const char *path, const char *first_file, int first_ms, const char *second_file,
                             int second_ms)
{
    g_autoptr(Draft) draft = draft_of_mode("record");
    for (int i = 0; i < 2; i++) {
        FunctionId function = draft_name(draft, "work");
        draft_set_function_source(draft, function, i ? second_file : first_file, 1);
        draft_spend(draft, draft_call(draft, 0, function), (i ? second_ms : first_ms) * MS);
    }
    draft_save(draft, path);
}

static void namesakes_in_one_module_stay_apart_by_their_files(G_GNUC_UNUSED void **state)
{
    save_two_statics("old", "/old/p.c", 10, "/old/q.c", 20);
    save_two_statics("new", "/new/q.c", 10, "/new/p.c", 20);
    g_autoptr(json_t) document = diff_of((char *[]){"old", NULL}, (char *[]){"new", NULL}, NAN);
    assert_changed_functions(document, "work;work;");
}

static void a_long_pause_in_sampling_is_told_of(G_GNUC_UNUSED void **state)
{
    for (int64_t pause_ms = 50; pause_ms <= 300; pause_ms += 250) {
        g_autoptr(Draft) draft = draft_of_mode("record");
        draft_set_integer(draft, "wall_ns", 1000 * MS);
        draft_set_integer(draft, "longest_sampling_pause_ns", pause_ms * MS);
        g_autofree char *text = view_text(draft, "summary");
        assert_int_equal(strstr(text, "sampling once paused") != NULL, pause_ms == 300);
        g_autoptr(json_t) document = diff_of((char *[]){PROFILE_PATH, NULL}, (char *[]){PROFILE_PATH, NULL}, NAN);
        assert_int_equal(json_array_size(json_object_get(document, "warnings")), pause_ms == 300);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(students_bounds_are_those_of_the_tables),
        cmocka_unit_test(noise_alone_rarely_passes_for_a_change),
        cmocka_unit_test(runs_that_happen_to_agree_still_have_the_noise_of_their_samples),
        FOLDER_TEST(of_several_runs_only_what_exceeds_the_noise_is_reported),
        FOLDER_TEST(what_a_rebuild_does_to_names_is_no_change),
        FOLDER_TEST(namesakes_stay_apart_by_module_and_nameless_code_by_address),
        FOLDER_TEST(namesakes_in_one_module_stay_apart_by_their_files),
        FOLDER_TEST(a_function_whose_parameters_changed_is_the_same_unless_that_is_in_doubt),
        FOLDER_TEST(a_context_deep_in_a_library_shows_the_programs_own_call),
        FOLDER_TEST(another_folder_for_the_program_is_no_other_command_but_one_for_its_input_is),
        FOLDER_TEST(a_long_pause_in_sampling_is_told_of),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
