#include "reports.h"

#include "report/answer.h"

static void assert_answer(const char *sql, AnswerFormat format, const char *expected)
{
    g_autoptr(Draft) draft = draft_new();
    g_autoptr(Profile) profile = draft_reopen(draft);
    g_autoptr(GError) error = NULL;
    g_autofree char *text = report_answer(profile, sql, format, &error);
    assert_string_equal(text ? text : error->message, expected);
}

static void a_table_lines_up_by_width_on_screen(G_GNUC_UNUSED void **state)
{
    assert_answer("SELECT '日本' AS name, 5 AS n, NULL AS none UNION ALL SELECT char(27), 1234, NULL"
                  " UNION ALL SELECT 'é', NULL, NULL",
                  ANSWER_TABLE, "name     n  none\n日本     5\n\\x1b  1234\né\n");
}

static void json_keeps_types_and_every_column(G_GNUC_UNUSED void **state)
{
    assert_answer("SELECT 9007199254740993 AS a, 0.05 AS b, '7' AS c, NULL AS d, x'00ff' AS e, 1e999 AS f,"
                  " CAST(x'41ff' AS TEXT) AS g, 'é' AS a",
                  ANSWER_JSON,
                  "[\n  {\"a\": 9007199254740993, \"b\": 0.05, \"c\": \"7\", \"d\": null, \"e\": \"00ff\", \"f\": null,"
                  " \"g\": \"A\\\\xff\", \"a:8\": \"\\u00E9\"}\n]\n");
}

static void no_rows_is_still_an_answer(G_GNUC_UNUSED void **state)
{
    assert_answer("SELECT * FROM skipped", ANSWER_TABLE, "what  reason\n");
    assert_answer("SELECT * FROM skipped", ANSWER_JSON, "[]\n");
    assert_answer("SELECT * FROM skipped", ANSWER_CSV, "what,reason\r\n");
}

static void csv_quotes_what_needs_it(G_GNUC_UNUSED void **state)
{
    assert_answer("SELECT 'f(a, b)' AS a, 'say \"x\"' AS b, 'x' || char(10) AS c, '' AS d, NULL AS e", ANSWER_CSV,
                  "a,b,c,d,e\r\n\"f(a, b)\",\"say \"\"x\"\"\",\"x\n\",\"\",\r\n");
    assert_answer("SELECT char(27) AS a", ANSWER_PRINTABLE_CSV, "a\r\n\\x1b\r\n");
}

static void csv_text_is_never_a_formula_but_numbers_stay_numbers(G_GNUC_UNUSED void **state)
{
    assert_answer("SELECT '=A(1,2)' AS a, '+x' AS b, '-x' AS c, '@x' AS d, -5 AS \"=e\"", ANSWER_CSV,
                  "a,b,c,d,'=e\r\n\"'=A(1,2)\",'+x,'-x,'@x,-5\r\n");
}

static void a_query_that_fails_halfway_gives_no_rows(G_GNUC_UNUSED void **state)
{
    assert_answer("SELECT 1 UNION ALL SELECT abs(-9223372036854775807 - 1)", ANSWER_CSV,
                  "a query of " PROFILE_PATH " failed: integer overflow");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FOLDER_TEST(a_table_lines_up_by_width_on_screen),
        FOLDER_TEST(json_keeps_types_and_every_column),
        FOLDER_TEST(no_rows_is_still_an_answer),
        FOLDER_TEST(csv_quotes_what_needs_it),
        FOLDER_TEST(csv_text_is_never_a_formula_but_numbers_stay_numbers),
        FOLDER_TEST(a_query_that_fails_halfway_gives_no_rows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
