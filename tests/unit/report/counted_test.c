#include "../profile/counted.h"
#include "reports.h"

#include "profile/draft_rows.h"
#include "report/listing.h"

#include <sys/stat.h>

static const char *const every_view[] = {"summary",  "flat",  "top-down", "bottom-up",
                                         "contexts", "lines", "source",   "disassembly"};

static BlockId add_instruction(Draft *draft, FunctionId function, int32_t offset, const char *bytes, uint32_t size,
                               int line)
{
    BlockId block = draft_add_block(draft, &(BlockRow){function, offset, 1, size, (const uint8_t *)bytes});
    LineId id = line ? counts_line(draft->counts, &(LineRow){function, line, "orders.c", NULL}) : 0;
    counts_add_run(draft->counts, block, (LineRun){id, 1, size});
    return block;
}

/* main calls parse(int) from line 2, and through a register from no line. Of 100 instructions, main has 20. */
static Draft *orders_draft(void)
{
    Draft *draft = draft_of_mode("count");
    ModuleId module = draft_add_module(draft, "/lib/liborders.so.1", NULL);
    FunctionId start = draft_add_function(draft, module, "main", 0x1000);
    FunctionId parse = draft_add_function(draft, module, "parse(int)", 0x1040);
    BlockCount of_main[] = {{add_instruction(draft, start, 0, "\xe8\x3b\0\0\0", 5, 2), 12},
                            {add_instruction(draft, start, 0x10, "\xff\xd0", 2, 0), 4},
                            {add_instruction(draft, start, 0x12, "\xc3", 1, 9), 4}};
    BlockId body = add_instruction(draft, parse, 0, "\xc3", 1, 11);
    draft_add_counted_context(draft, &(CountedContext){{0, start, 0, 1, 1}, 1, of_main, 3});
    draft_add_counted_context(draft, &(CountedContext){{1, parse, 0, 1, 1}, 12, &(BlockCount){body, 50}, 1});
    draft_add_counted_context(draft, &(CountedContext){{1, parse, 0x10, 1, 1}, 4, &(BlockCount){body, 30}, 1});
    return draft;
}

static void assert_view_holds(const Draft *draft, const char *view, const char *part)
{
    g_autofree char *text = view_text(draft, view);
    assert_holds(text, part);
}

static char *annotate(const Draft *draft, const char *view, const char *pattern)
{
    return draft_report(draft, (ViewRequest){view, LIMIT_DEFAULT, .functions = (char *[]){(char *)pattern, NULL}});
}

static void the_summary_gives_the_totals_and_the_top_functions(G_GNUC_UNUSED void **state)
{
    g_autoptr(Draft) draft = orders_draft();
    draft_set_integer(draft, "layout_fixed", 1);
    g_autofree char *text = view_text(draft, "summary");
    assert_string_equal(text, "orders\n"
                              "100 instructions and 17 calls, in 3 contexts\n"
                              "\n"
                              "self  total  instructions  with callees  calls  function    module\n"
                              " 80%    80%            80            80     16  parse(int)  liborders.so.1\n"
                              " 20%   100%            20           100      1  main        liborders.so.1\n"
                              "\n"
                              "Shares are of all instructions. Total includes callees.\n");
}

static void every_view_says_what_limits_the_counts(G_GNUC_UNUSED void **state)
{
    g_autoptr(Draft) draft = orders_draft();
    draft_set_integer(draft, "layout_fixed", 0);
    draft_set_integer(draft, "contexts_limited", 1);
    draft_set_integer(draft, "max_contexts", 1000);
    draft_set_text(draft, "stopped_by", "a far jump in \033[2J");
    for (size_t i = 0; i < G_N_ELEMENTS(every_view); i++) {
        g_autofree char *text = view_text(draft, every_view[i]);
        assert_holds(text, "limit of 1,000 contexts was reached");
        assert_holds(text, "--max-contexts");
        assert_holds(text, "randomisation");
        assert_holds(text, "a far jump in \\x1b[2J");
    }
}

static void an_estimated_total_is_marked(G_GNUC_UNUSED void **state)
{
    g_autoptr(Draft) draft = orders_draft();
    draft_fold(draft, 2, 0, 1, 1);
    assert_view_holds(draft, "flat", " 80%   ~90%            80           ~90     16  parse(int)");
    assert_view_holds(draft, "flat", "~ on a total: an estimate");
    assert_view_holds(draft, "top-down", "main (recursive)");
    g_autoptr(json_t) document = view_json(draft, "flat");
    const json_t *functions = json_object_get(document, "functions");
    assert_true(field_number(json_array_get(functions, 0), "total_exact") == 0);
    assert_true(field_number(json_array_get(functions, 1), "total_exact") == 1);
}

static void only_the_contexts_view_keeps_call_sites_apart(G_GNUC_UNUSED void **state)
{
    g_autoptr(Draft) draft = orders_draft();
    assert_view_holds(draft, "top-down",
                      " 100%   20%           100      1  liborders.so.1  main\n"
                      "  80%   80%            80     16  liborders.so.1  parse(int)\n");
    assert_view_holds(draft, "bottom-up",
                      "  80%   80%            80  liborders.so.1  ├─ parse(int)\n"
                      "  80%                  80  liborders.so.1  │  main\n"
                      "  20%   20%            20  liborders.so.1  └─ main\n");
    assert_view_holds(draft, "contexts",
                      " 100%   20%           100      1              liborders.so.1  main\n"
                      "  50%   50%            50     12  orders.c:2  liborders.so.1  ├─ parse(int)\n"
                      "  30%   30%            30      4  +0x10       liborders.so.1  └─ parse(int)\n");
}

static void lines_are_ranked_and_the_rest_is_owned_up_to(G_GNUC_UNUSED void **state)
{
    g_autoptr(Draft) draft = orders_draft();
    assert_view_holds(draft, "lines",
                      "  80%            80  orders.c:11  parse(int)\n"
                      "  12%            12  orders.c:2   main\n"
                      " 4.0%             4  orders.c:9   main\n\n"
                      "Shares are of all instructions. Code without line information has 4.0%.\n");
}

static void sampled_profiles_have_lines_too(G_GNUC_UNUSED void **state)
{
    g_autoptr(Draft) draft = draft_of_mode("record");
    FunctionId work = draft_name(draft, "work");
    draft_spend(draft, draft_call(draft, 0, work), 3 * MS);
    draft_spend(draft, draft_call(draft, 0, draft_name(draft, "stripped")), MS);
    draft_add_location(draft, &(LocationRow){work, .file = "work.c", .line = 5});
    assert_view_holds(draft, "lines", "  75%     3.0 ms  work.c:5  work\n");
}

static void source_is_shown_around_the_lines_that_ran(G_GNUC_UNUSED void **state)
{
    assert_true(g_file_set_contents("orders.c", "one\n\tparse();\r\n\033[2J\nfour\n5\n6\nseven\neight\n}", -1, NULL));
    g_autoptr(Draft) draft = orders_draft();
    g_autofree char *text = annotate(draft, "source", "ma*");
    assert_holds(text, "main in liborders.so.1: 20 instructions (20%), 1 call\n\n"
                       "orders.c\n"
                       "share  instructions  line  source\n"
                       "                        1  one\n"
                       "  60%            12     2          parse();\n"
                       "                        3  \\x1b[2J\n"
                       "                        4  four\n"
                       "                        …\n"
                       "                        7  seven\n"
                       "                        8  eight\n"
                       "  20%             4     9  }\n"
                       "4 instructions have no line.\n");
    assert_view_holds(draft, "source", " 100%            80    11\n");
}

static void source_that_is_no_regular_file_leaves_the_numbers(G_GNUC_UNUSED void **state)
{
    g_autoptr(Draft) draft = orders_draft();
    assert_view_holds(draft, "source", "orders.c can't be read here");
    assert_int_equal(mkfifo("orders.c", 0600), 0);
    assert_view_holds(draft, "source", "  60%            12     2\n  20%             4     9\n");
}

static void disassembly_names_direct_and_indirect_callees(G_GNUC_UNUSED void **state)
{
    g_autoptr(Draft) draft = orders_draft();
    g_autofree char *text = annotate(draft, "disassembly", "liborders:main");
    assert_holds(text, "count  address  source      instruction\n"
                       "   12     1000  orders.c:2  call 0x1040  → parse(int)\n"
                       "             …\n"
                       "    4     1010              call rax  → parse(int)\n"
                       "    4     1012  orders.c:9  ret\n");
    assert_lacks(text, "parse(int) in");
    g_autofree char *by_bare_name = annotate(draft, "disassembly", "parse");
    assert_holds(by_bare_name, "   80     1040  orders.c:11  ret\n");
}

static void overlapping_blocks_add_up_only_where_their_instructions_are_the_same(G_GNUC_UNUSED void **state)
{
    g_autoptr(Draft) draft = draft_of_mode("count");
    FunctionId jit = draft_name(draft, "[jit]");
    BlockCount blocks[] = {{draft_add_block(draft, &(BlockRow){jit, 0, 2, 2, (const uint8_t *)"\x90\xc3"}), 5},
                           {draft_add_block(draft, &(BlockRow){jit, 0, 2, 2, (const uint8_t *)"\x99\xc3"}), 2}};
    draft_add_counted_context(draft, &(CountedContext){{0, jit, 0, 1, 1}, 7, blocks, 2});
    assert_view_holds(draft, "disassembly", "    5        0  nop\n    2        0  cdq\n    7        1  ret\n");
}

static void assert_refused(const Draft *draft, const char *view, char *const *patterns, const char *advice)
{
    g_autoptr(Profile) profile = draft_reopen(draft);
    GError *error = NULL;
    assert_null(report_view(profile, &(ViewRequest){view, LIMIT_DEFAULT, .functions = patterns}, &error));
    assert_error(&error, advice);
}

static void a_clone_goes_by_the_name_in_the_source(G_GNUC_UNUSED void **state)
{
    assert_true(function_matches("scale", "app", "scale.constprop.0"));
    assert_true(function_matches("app:solver::relax", "app", "__solver_MOD_relax.part.0.isra.1"));
    assert_false(function_matches("main", "app", "main.run"));
    assert_false(function_matches("libc.so", "libc.so.6", "libc.so.6+0x26380"));
}

static void a_request_that_cannot_be_met_says_what_to_do(G_GNUC_UNUSED void **state)
{
    g_autoptr(Draft) counted = orders_draft();
    assert_refused(counted, "waits", NULL, "sonde record");
    assert_refused(counted, "threads", NULL, "sonde record");
    assert_refused(counted, "findings", NULL, "sonde diagnose");
    assert_refused(counted, "source", (char *[]){"main", "libc:main", NULL}, "matches 'libc:main'");
    assert_refused(counted, "flat", (char *[]){"main", NULL}, "add --source or --disassembly");
    g_autoptr(Draft) recorded = draft_of_mode("record");
    assert_refused(recorded, "contexts", NULL, "sonde count");
    assert_refused(recorded, "disassembly", NULL, "sonde count");
}

static void a_run_without_counts_has_every_view(G_GNUC_UNUSED void **state)
{
    g_autoptr(Draft) draft = draft_of_mode("count");
    for (size_t i = 0; i < G_N_ELEMENTS(every_view); i++) {
        assert_view_holds(draft, every_view[i], "0 instructions and 0 calls");
        g_autoptr(json_t) document = view_json(draft, every_view[i]);
        assert_string_equal(field_text(document, "view", ""), every_view[i]);
    }
}

static void a_view_of_a_damaged_chunk_fails(G_GNUC_UNUSED void **state)
{
    static const char *const unpacking[] = {"top-down", "bottom-up", "contexts", "disassembly"};
    g_autoptr(Draft) draft = orders_draft();
    draft_save(draft, PROFILE_PATH);
    assert_sqlite_gives("UPDATE _chunks SET bytes = 'junk' WHERE kind = 2", "");
    for (size_t i = 0; i < G_N_ELEMENTS(unpacking); i++) {
        g_autoptr(Profile) profile = profile_open(PROFILE_PATH, NULL);
        GError *error = NULL;
        assert_null(report_view(profile, &(ViewRequest){unpacking[i], .limit = LIMIT_DEFAULT}, &error));
        assert_error(&error, "is damaged");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FOLDER_TEST(the_summary_gives_the_totals_and_the_top_functions),
        FOLDER_TEST(every_view_says_what_limits_the_counts),
        FOLDER_TEST(an_estimated_total_is_marked),
        FOLDER_TEST(only_the_contexts_view_keeps_call_sites_apart),
        FOLDER_TEST(lines_are_ranked_and_the_rest_is_owned_up_to),
        FOLDER_TEST(sampled_profiles_have_lines_too),
        FOLDER_TEST(source_is_shown_around_the_lines_that_ran),
        FOLDER_TEST(source_that_is_no_regular_file_leaves_the_numbers),
        FOLDER_TEST(disassembly_names_direct_and_indirect_callees),
        FOLDER_TEST(overlapping_blocks_add_up_only_where_their_instructions_are_the_same),
        FOLDER_TEST(a_clone_goes_by_the_name_in_the_source),
        FOLDER_TEST(a_request_that_cannot_be_met_says_what_to_do),
        FOLDER_TEST(a_run_without_counts_has_every_view),
        FOLDER_TEST(a_view_of_a_damaged_chunk_fails),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
