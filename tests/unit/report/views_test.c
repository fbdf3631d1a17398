#include "reports.h"

#include "report/words.h"

static const char *const every_view[] = {"summary", "findings", "flat", "top-down", "bottom-up", "search"};

/* main spends 90%; ten frames of the cycle's functions, in turn, lie over a leaf that spends 10%. */
static Draft *draft_recursive(int cycle_length)
{
    Draft *draft = draft_of_mode("record");
    ContextId context = draft_call(draft, 0, draft_name(draft, "main"));
    draft_spend(draft, context, 90 * MS);
    FunctionId cycle[] = {draft_name(draft, "ping"), draft_name(draft, "pong")};
    for (int depth = 0; depth < 10; depth++)
        context = draft_call(draft, context, cycle[depth % cycle_length]);
    draft_spend(draft, draft_call(draft, context, draft_name(draft, "leaf")), 10 * MS);
    return draft;
}

static void assert_shares(const Draft *draft, const char *view, const char *list, const char *function, double share)
{
    g_autoptr(json_t) document = view_json(draft, view);
    const json_t *rows = json_object_get(document, list);
    int seen = 0;
    for (size_t i = 0; i < json_array_size(rows); i++) {
        if (g_str_equal(field_text(json_array_get(rows, i), "function", ""), function)) {
            assert_true(field_number(json_array_get(rows, i), "total_share") == share);
            seen++;
        }
    }
    assert_true(seen > 0);
}

static void recursion_holds_its_ten_percent_in_every_view(G_GNUC_UNUSED void **state)
{
    for (int cycle_length = 1; cycle_length <= 2; cycle_length++) {
        g_autoptr(Draft) draft = draft_recursive(cycle_length);
        const char *innermost = cycle_length == 1 ? "ping" : "pong";
        assert_shares(draft, "flat", "functions", innermost, 0.1);
        assert_shares(draft, "top-down", "nodes", innermost, 0.1);
        assert_shares(draft, "bottom-up", "nodes", innermost, 0.1);
    }
}

static void direct_recursion_is_one_node(G_GNUC_UNUSED void **state)
{
    g_autoptr(Draft) draft = draft_recursive(1);
    g_autofree char *down = view_text(draft, "top-down");
    assert_holds(down, " 100%   90%  main\n  10%        ping (recursive)\n  10%   10%  leaf\n\n");
    g_autofree char *up = view_text(draft, "bottom-up");
    assert_holds(up, "└─ leaf\n  10%           ping (recursive)\n  10%           main\n\n");
}

static void trees_merge_threads_and_sites_and_count_what_they_fold(G_GNUC_UNUSED void **state)
{
    g_autoptr(Draft) draft = draft_of_mode("record");
    FunctionId start = draft_name(draft, "start");
    FunctionId parse = draft_name(draft, "parse");
    FunctionId emit = draft_name(draft, "emit");
    FunctionId copy = draft_name(draft, "copy");
    for (int thread = 1; thread <= 2; thread++) {
        ContextId root = draft_context(draft, &(ContextKey){0, start, 0, 1, thread});
        ContextId parsing = draft_context(draft, &(ContextKey){root, parse, 8 * thread, 1, thread});
        ContextId emitting = draft_context(draft, &(ContextKey){root, emit, 4, 1, thread});
        draft_spend(draft, draft_context(draft, &(ContextKey){parsing, copy, 0, 1, thread}), 300 * MS);
        draft_spend(draft, draft_context(draft, &(ContextKey){emitting, copy, 0, 1, thread}), 150 * MS);
    }
    for (int i = 0; i < 25; i++)
        draft_spend(draft, draft_call(draft, 1, draft_numbered(draft, "small", i)), 4 * MS);
    g_autofree char *down = view_text(draft, "top-down");
    assert_holds(down, "total  self  function\n"
                       " 100%        start  [25 folded, 10%]\n"
                       "  60%        ├─ parse\n"
                       "  60%   60%  │  copy\n"
                       "  30%        └─ emit\n"
                       "  30%   30%     copy\n\n");
    g_autofree char *up = view_text(draft, "bottom-up");
    assert_holds(up, "  90%   90%  copy\n"
                     "  60%        ├─ parse\n"
                     "  60%        │  start\n"
                     "  30%        └─ emit\n"
                     "  30%           start\n"
                     "… and 25 folded, 10%\n");
    g_autofree char *narrow = draft_report(draft, (ViewRequest){"top-down", 1, .json = false});
    assert_holds(narrow, "start  [26 folded, 40%]\n  60%        parse\n");
}

static Draft *draft_chain(int frames, bool forks)
{
    Draft *draft = draft_of_mode("record");
    ContextId context = 0;
    for (int depth = 0; depth < frames; depth++) {
        context = draft_call(draft, context, draft_numbered(draft, "level", depth));
        if (forks)
            draft_spend(draft, draft_call(draft, context, draft_numbered(draft, "side", depth)), MS);
    }
    draft_spend(draft, context, MS);
    return draft;
}

static void a_chain_of_400_frames_shows_its_ends(G_GNUC_UNUSED void **state)
{
    g_autoptr(Draft) draft = draft_chain(400, false);
    g_autofree char *down = view_text(draft, "top-down");
    assert_holds(down, "level4\n             … 391 more frames …\n 100%        level396\n");
    assert_holds(down, " 100%  100%  level399\n");
    g_autofree char *up = view_text(draft, "bottom-up");
    assert_holds(up, "level394\n             … 390 more frames …\n 100%        level3\n");
    g_autofree char *all = draft_report(draft, (ViewRequest){"top-down", LIMIT_NONE, .json = false});
    assert_holds(all, "\n 100%        level200\n");
}

static void assert_lines_fit(const char *text, glong width)
{
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++)
        assert_in_range(g_utf8_strlen(*line, -1), 0, width);
}

static void a_fork_at_every_level_stays_on_the_screen(G_GNUC_UNUSED void **state)
{
    g_autoptr(Draft) draft = draft_chain(150, true);
    g_autofree char *text = view_text(draft, "top-down");
    assert_holds(text, "side149");
    assert_lines_fit(text, 110);
}

static void flat_names_source_calls_and_inlined_functions(G_GNUC_UNUSED void **state)
{
    g_autoptr(Draft) draft = draft_of_mode("diagnose");
    FunctionId outer = draft_add_function(draft, draft_add_module(draft, "/bin/orders", NULL), "outer", 0);
    draft_set_function_source(draft, outer, "/src/a.c", 9);
    CallFigures figures = figures_counted(1234);
    draft_set_function_calls(draft, outer, &figures);
    const LocationRow places[] = {{outer, 1, 0, "mix", "a.h", 3},
                                  {outer, 2, 0, "mix", "a.h", 4},
                                  {outer, 3, 0, "mix", "a.h", 5},
                                  {outer, 4, 0, NULL, "a.c", 11}};
    const int64_t weights_ms[] = {10, 50, 20, 20};
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        draft_add_location(draft, &places[i]);
        draft_add_sample(draft,
                         &(SampleRow){0, weights_ms[i] * MS, draft_call(draft, 0, outer), .offset = places[i].offset});
    }
    g_autofree char *text = view_text(draft, "flat");
    assert_holds(text, "self  total  self time  calls  function              module  source\n"
                       "100%   100%     100 ms  1,234  outer                 orders  a.c:9\n"
                       "                                 80% in inlined mix          a.h:4\n");
}

static void the_search_is_a_tree_whatever_the_order_of_its_ids(G_GNUC_UNUSED void **state)
{
    g_autoptr(Draft) draft = draft_of_mode("diagnose");
    const ExperimentRow experiments[] = {
        {1, 0, "cpu", 0, "high", "true", 0, 5 * MS, 0, 0.01, .share = 1},
        {2, 4, "cpu", draft_name(draft, "deep"), "high", "true", 0, 9 * MS, 0, 0.01, .share = 0.5},
        {3, 1, "cpu", draft_name(draft, "cold"), "low", "unknown", UNMEASURED, UNMEASURED, 0, UNMEASURED,
         .share = UNMEASURED},
        {4, 1, "cpu", draft_name(draft, "link"), "medium", "true", 5 * MS, 7 * MS, 0, 0.01, .share = 0.6},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(experiments); i++)
        draft_add_experiment(draft, &experiments[i]);
    draft_add_refinement(draft, 4, 2);
    draft_add_refinement(draft, 3, 2);
    g_autofree char *text = view_text(draft, "search");
    assert_holds(text, "id  started    took  cost  share  priority  hypothesis  verdict  focus\n"
                       " 1     0 ns  5.0 ms  1.0%   100%  high      cpu         true     program\n"
                       " 4   5.0 ms  2.0 ms  1.0%    60%  medium    cpu         true     ├─ link\n"
                       " 2     0 ns  9.0 ms  1.0%    50%  high      cpu         true     │  deep (2 parents)\n"
                       " 3                                low       cpu         unknown  └─ cold\n\n");
}

static void assert_view_refused(const Draft *draft, const char *view, const char *advice)
{
    g_autoptr(Profile) profile = draft_reopen(draft);
    GError *error = NULL;
    assert_null(report_view(profile, &(ViewRequest){view, LIMIT_DEFAULT, .json = false}, &error));
    assert_error(&error, advice);
}

static void a_view_that_the_profile_lacks_names_the_command(G_GNUC_UNUSED void **state)
{
    g_autoptr(Draft) probed = draft_of_mode("probe");
    g_autoptr(Draft) recorded = draft_recursive(1);
    assert_view_refused(probed, "top-down", "sonde record");
    assert_view_refused(probed, "bottom-up", "sonde record");
    assert_view_refused(recorded, "findings", "sonde diagnose");
    assert_view_refused(recorded, "search", "sonde diagnose");
    assert_view_refused(recorded, "sideways", "top-down");
}

static void a_run_without_samples_has_every_view(G_GNUC_UNUSED void **state)
{
    g_autoptr(Draft) draft = draft_of_mode("diagnose");
    for (size_t i = 0; i < G_N_ELEMENTS(every_view); i++) {
        g_autofree char *text = view_text(draft, every_view[i]);
        assert_lacks(text, "nan");
        g_autoptr(json_t) document = view_json(draft, every_view[i]);
        assert_string_equal(field_text(document, "view", ""), every_view[i]);
    }
}

static void foreign_bytes_reach_no_terminal_and_break_no_json(G_GNUC_UNUSED void **state)
{
    static const char foreign[] = "a\x1b[2J\xff\xc2\x9bz";
    g_autoptr(Draft) draft = draft_of_mode("diagnose");
    FunctionId function = draft_add_function(draft, draft_add_module(draft, foreign, NULL), foreign, 0);
    draft_set_function_source(draft, function, foreign, 1);
    draft_spend(draft, draft_call(draft, 0, function), MS);
    draft_add_location(draft, &(LocationRow){function, 0, 0, foreign, foreign, 1});
    draft_set_text(draft, "program", foreign);
    draft_set_text(draft, "sampler_note", foreign);
    draft_set_text(draft, "conclusion_note", foreign);
    draft_add_skipped(draft, foreign, foreign);
    draft_add_finding(draft, &(FindingRow){foreign, function, .explanation = foreign});
    draft_add_experiment(draft, &(ExperimentRow){1, 0, foreign, function, foreign, .verdict = foreign});
    for (size_t i = 0; i < 2 * G_N_ELEMENTS(every_view); i++) {
        g_autofree char *text = draft_report(draft, (ViewRequest){every_view[i / 2], LIMIT_DEFAULT, .json = i % 2});
        assert_true(g_utf8_validate(text, -1, NULL));
        assert_lacks(text, "\x1b");
        assert_lacks(text, "\xc2\x9b");
        assert_holds(text, "x1b[2J");
        json_decref(view_json(draft, every_view[i / 2]));
    }
}

static void contexts_that_form_a_cycle_are_called_damage(G_GNUC_UNUSED void **state)
{
    g_autoptr(Draft) draft = draft_recursive(1);
    draft_save(draft, PROFILE_PATH);
    assert_sqlite_gives("UPDATE _contexts SET parent = 3 WHERE id = 2", "");
    g_autoptr(Profile) profile = profile_open(PROFILE_PATH, NULL);
    GError *error = NULL;
    assert_null(report_view(profile, &(ViewRequest){"bottom-up", LIMIT_DEFAULT, .json = false}, &error));
    assert_error(&error, "is damaged");
}

static void a_tiny_share_is_not_shown_as_none(G_GNUC_UNUSED void **state)
{
    g_autoptr(Draft) draft = draft_of_mode("record");
    draft_spend(draft, draft_call(draft, 0, draft_name(draft, "vast")), 100000 * (uint64_t)MS);
    draft_spend(draft, draft_call(draft, 0, draft_name(draft, "slight")), MS);
    g_autofree char *text = view_text(draft, "flat");
    assert_holds(text, "<0.01%  <0.01%     1.0 ms  slight");
}

#define CXX_STRING "std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >"

static void long_names_lose_their_least_telling_parts(G_GNUC_UNUSED void **state)
{
    static const struct {
        const char *name;
        size_t width;
        const char *fitted;
    } cases[] = {
        {"std::vector<int>::size() const", 30, "std::vector<int>::size() const"},
        {"std::vector<std::pair<long, long>>::at(long)", 40, "std::vector<std::pair<…>>::at(long)"},
        {"std::vector<std::pair<long, long>>::size()", 30, "std::vector<…>::size()"},
        {"Stream<char, Traits>::operator<<(Money const&)", 30, "Stream<…>::operator<<(…)"},
        {"(anonymous namespace)::run(Options const&)", 30, "(anonymous namespace)::run(…)"},
        {"<Vec<Token, Global> as Drop>::drop", 30, "<Vec<…> as Drop>::drop"},
        {"a.B.get(I)[Ljava/lang/String;", 29, "a.B.get(I)[Ljava/lang/String;"},
        {"a.B.get(I)[Ljava/lang/String;", 28, "a.B.get(I)"},
        {"a.B.get(I)[[J", 12, "a.B.get(I)"},
        {"a.B.put(Ljava/lang/String;I)V", 28, "a.B.put(Ljava/lang/String;I)"},
        {"a.B.put(Ljava/lang/String;I)V", 27, "a.B.put(…)"},
        {"a.B.<init>(Ljava/lang/String;)V", 20, "a.B.<init>(…)"},
        {"java.util.Locale.<clinit>()V", 18, "java.u….<clinit>()"},
        {"Row::at(unsigned long) const", 20, "Row::at(…) const"},
        {"void std::sort<int*>(int*, int*)", 28, "std::sort<int*>(int*, int*)"},
        {"std::ctype<char> const& std::use_facet<std::ctype<char> >(std::locale const&)", 24, "std::use_facet<…>(…)"},
        {"Stream& operator>><char, Traits>(Stream&, Money&)", 20, "operator>><…>(…)"},
        {"Stream& operator<< <char, Traits>(Stream&, Money&)", 20, "operator<< <…>(…)"},
        {"operator new(unsigned long, std::align_val_t)", 20, "operator new(…)"},
        {"find[abi:cxx11](" CXX_STRING " const&)", 40, "find(std::string const&)"},
        {"Row::at(int) const [clone .isra.0]", 12, "Row::at(…)"},
        {"serve(int)::{lambda(int)#2}::operator()(int) const", 25, "serve(…)::{lambda(…)#2}"},
        {"std::thread::_State_impl<std::thread::_Invoker<std::tuple<Pool<int, long>::start(int, int)::{lambda()#1}> > >"
         "::_M_run()",
         50, "Pool<int, long>::start(int, int)::{lambda()#1}"},
        {"std::_Function_handler<void (), main::{lambda()#2}>::_M_invoke(std::_Any_data const&)", 50,
         "main::{lambda()#2}"},
        {"std::_Function_handler<void (), main::$_12>::_M_invoke(std::_Any_data const&)", 50, "main::$_12"},
        {"std::_Rb_tree<int, int>::_M_lower_bound(int)", 23, "std::_R…_lower_bound(…)"},
        {"std::_Rb_tree<int, int>::_M_end(int)", 21, "std::_R…>::_M_end(…)"},
        {"Tree<int, int>::lower_bound(int)", 19, "Tree<…wer_bound(…)"},
        {"__solver_MOD_relax", 50, "solver::relax"},
        {"never_closed<éééééééééééééé_end", 12, "neve…ééé_end"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *fitted = name_fit(cases[i].name, cases[i].width);
        assert_string_equal(fitted, cases[i].fitted);
    }
    g_autoptr(Draft) draft = draft_of_mode("record");
    g_autofree char *name = g_strnfill(5000, 'n');
    draft_spend(draft, draft_call(draft, 0, draft_name(draft, name)), MS);
    g_autofree char *text = view_text(draft, "flat");
    assert_lines_fit(text, 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FOLDER_TEST(recursion_holds_its_ten_percent_in_every_view),
        FOLDER_TEST(direct_recursion_is_one_node),
        FOLDER_TEST(trees_merge_threads_and_sites_and_count_what_they_fold),
        FOLDER_TEST(a_chain_of_400_frames_shows_its_ends),
        FOLDER_TEST(a_fork_at_every_level_stays_on_the_screen),
        FOLDER_TEST(flat_names_source_calls_and_inlined_functions),
        FOLDER_TEST(the_search_is_a_tree_whatever_the_order_of_its_ids),
        FOLDER_TEST(a_view_that_the_profile_lacks_names_the_command),
        FOLDER_TEST(a_run_without_samples_has_every_view),
        FOLDER_TEST(foreign_bytes_reach_no_terminal_and_break_no_json),
        FOLDER_TEST(contexts_that_form_a_cycle_are_called_damage),
        FOLDER_TEST(a_tiny_share_is_not_shown_as_none),
        FOLDER_TEST(long_names_lose_their_least_telling_parts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
