#include "fixture.h"
#include "profile/user_query.h"

#include <sys/stat.h>

static void save_small_profile(const char *path)
{
    g_autoptr(Draft) draft = draft_new();
    draft_set_text(draft, "mode", "record");
    draft_spend(draft, draft_call(draft, 0, draft_add_function(draft, 0, "main", 0)), MS);
    draft_save(draft, path);
}

static void assert_unreadable(const char *path, const char *cause)
{
    GError *error = NULL;
    assert_null(profile_open(path, &error));
    assert_error(&error, cause);
}

static void assert_first_cell(Profile *profile, const char *sql, const char *expected)
{
    g_autoptr(Query) query = profile_user_query(profile, sql, NULL);
    assert_true(profile_next_row(profile, query));
    assert_string_equal(sqlite3_column_text(query, 0), expected);
}

static void assert_query_refused(Profile *profile, const char *sql, const char *cause)
{
    GError *error = NULL;
    assert_null(profile_user_query(profile, sql, &error));
    assert_error(&error, cause);
}

static void each_wrong_kind_of_file_gets_its_own_message(G_GNUC_UNUSED void **state)
{
    assert_true(g_file_set_contents("empty", "", 0, NULL) && g_file_set_contents("text", "hello", -1, NULL));
    assert_int_equal(mkfifo("pipe", 0600), 0);
    assert_unreadable("missing", "No such file");
    assert_unreadable("empty", "is empty");
    assert_unreadable("text", "not a sonde profile");
    assert_unreadable(".", "a folder");
    assert_unreadable("pipe", "not a regular file");
    save_small_profile(PROFILE_PATH);
    assert_sqlite_gives("PRAGMA user_version = 99", "");
    assert_unreadable(PROFILE_PATH, "newer sonde (format 99)");
    assert_sqlite_gives("PRAGMA application_id = 0", "");
    assert_unreadable(PROFILE_PATH, "not a sonde profile");
}

static void a_file_cut_anywhere_is_called_truncated(G_GNUC_UNUSED void **state)
{
    save_small_profile(PROFILE_PATH);
    struct stat file;
    assert_int_equal(stat(PROFILE_PATH, &file), 0);
    const off_t sizes[] = {file.st_size - 1, file.st_size - 4096, 8192, 4096, 100, 99, 16, 1};
    for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++) {
        assert_int_equal(truncate(PROFILE_PATH, sizes[i]), 0);
        assert_unreadable(PROFILE_PATH, "is truncated");
    }
}

static void names_that_mean_something_to_sqlite_are_plain_files(G_GNUC_UNUSED void **state)
{
    static const char *const names[] = {":memory:", "file:a?mode=rw#b", "100%41 \xff.sonde"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        save_small_profile(names[i]);
        g_autoptr(Profile) profile = profile_open(names[i], NULL);
        assert_non_null(profile);
        assert_first_cell(profile, "SELECT function FROM contexts", "main");
    }
}

static void reading_makes_no_side_files_even_in_wal_mode(G_GNUC_UNUSED void **state)
{
    save_small_profile(PROFILE_PATH);
    assert_sqlite_gives("PRAGMA journal_mode = WAL", "wal;");
    g_autoptr(Profile) profile = profile_open(PROFILE_PATH, NULL);
    assert_first_cell(profile, "SELECT value FROM run", "record");
    assert_int_equal(folder_entries("."), 1);
}

static void views_from_the_file_are_never_run(G_GNUC_UNUSED void **state)
{
    save_small_profile(PROFILE_PATH);
    assert_sqlite_gives("DROP VIEW contexts; CREATE VIEW contexts AS SELECT 'planted' AS function;"
                        "DROP TABLE run; CREATE VIEW run AS SELECT 'planted' AS value",
                        "");
    g_autoptr(Profile) profile = profile_open(PROFILE_PATH, NULL);
    assert_first_cell(profile, "SELECT function FROM contexts", "main");
    g_autoptr(Query) query = profile_query(profile, "SELECT value FROM run");
    assert_false(profile_next_row(profile, query));
    GError *error = NULL;
    assert_false(profile_check(profile, &error));
    assert_error(&error, "is damaged");
}

static void assert_read_as_damaged(const char *sql, const char *cause)
{
    g_autoptr(Profile) profile = profile_open(PROFILE_PATH, NULL);
    assert_null(profile_query(profile, sql));
    assert_query_refused(profile, sql, cause);
}

static void expressions_and_virtual_tables_from_the_file_are_never_run(G_GNUC_UNUSED void **state)
{
    static const char *const plants[][2] = {
        {"CREATE TABLE run (key, value AS (hex(zeroblob(400000000)))); INSERT INTO run VALUES (1)", "computed column"},
        {"CREATE VIRTUAL TABLE run USING fts5(key, value)", "no such module"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(plants); i++) {
        save_small_profile(PROFILE_PATH);
        assert_sqlite_gives("DROP TABLE run", "");
        assert_sqlite_gives(plants[i][0], "");
        assert_read_as_damaged("SELECT value FROM Run", plants[i][1]);
    }
}

/* Vetting asks for a quick_check, which would try a table's constraints if the connection could write. */
static void constraints_from_the_file_are_never_run(G_GNUC_UNUSED void **state)
{
    save_small_profile(PROFILE_PATH);
    assert_sqlite_gives("DROP TABLE run; CREATE TABLE run (key, value CHECK (value = 'never'));"
                        "PRAGMA ignore_check_constraints = ON; INSERT INTO run VALUES ('mode', 'record')",
                        "");
    g_autoptr(Profile) profile = profile_open(PROFILE_PATH, NULL);
    assert_first_cell(profile, "SELECT value FROM run", "record");
}

static void a_table_without_its_key_is_called_damaged(G_GNUC_UNUSED void **state)
{
    save_small_profile(PROFILE_PATH);
    assert_sqlite_gives("CREATE TABLE copy AS SELECT * FROM functions; DROP TABLE functions;"
                        "CREATE TABLE functions AS SELECT * FROM copy",
                        "");
    assert_read_as_damaged("SELECT function FROM contexts", "table functions");
}

/* Makes the pages from `first` on a chain of interior pages, each with 400 pointers to the next. The last is a leaf.
 * The layout is that of https://www.sqlite.org/fileformat.html, section 1.6. */
static void chain_pages(uint8_t *file, size_t page_bytes, uint32_t first, uint32_t last)
{
    for (uint32_t number = first; number < last; number++) {
        uint8_t *page = file + (number - 1) * page_bytes;
        uint32_t next = GUINT32_TO_BE(number + 1);
        const uint8_t header[] = {5, 0, 0, 400 >> 8, 400 & 255, 4, 0, 0};
        memcpy(memset(page, 0, page_bytes), header, sizeof header);
        memcpy(page + sizeof header, &next, sizeof next);
        for (size_t cell = 0; cell < 400; cell++)
            page[sizeof header + sizeof next + 2 * cell] = 4;
        memcpy(page + (4 << 8), &next, sizeof next);
    }
}

static void pages_that_give_endless_rows_are_called_damaged(G_GNUC_UNUSED void **state)
{
    save_small_profile(PROFILE_PATH);
    assert_sqlite_gives("CREATE TABLE a (x); CREATE TABLE b (x); CREATE TABLE c (x); CREATE TABLE d (x);"
                        "CREATE TABLE e (x); INSERT INTO e VALUES (1); PRAGMA page_size",
                        "4096;");
    g_autofree char *file = NULL;
    size_t size = 0;
    assert_true(g_file_get_contents(PROFILE_PATH, &file, &size, NULL));
    chain_pages((uint8_t *)file, 4096, size / 4096 - 4, size / 4096);
    assert_true(g_file_set_contents(PROFILE_PATH, file, (gssize)size, NULL));
    assert_sqlite_gives("SELECT count(*) FROM (SELECT x FROM a LIMIT 100000)", "100000;");
    assert_read_as_damaged("SELECT count(*) FROM A", "pages of its table a");
}

static void statements_that_do_more_than_read_are_refused(G_GNUC_UNUSED void **state)
{
    static const char *const statements[] = {
        "DELETE FROM run",
        "DELETE FROM run RETURNING key",
        "UPDATE contexts SET id = 2",
        "DROP TABLE run",
        "CREATE TEMP TABLE t (a)",
        "ATTACH 'other' AS other",
        "VACUUM INTO 'copy'",
        "PRAGMA query_only = OFF",
        "PRAGMA journal_mode = WAL",
        "BEGIN",
    };
    save_small_profile(PROFILE_PATH);
    g_autoptr(Profile) profile = profile_open(PROFILE_PATH, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(statements); i++)
        assert_query_refused(profile, statements[i], "read-only");
    assert_first_cell(profile, "SELECT count(*) FROM run", "1");
    assert_int_equal(folder_entries("."), 1);
}

static void a_query_is_one_statement_with_any_comments(G_GNUC_UNUSED void **state)
{
    save_small_profile(PROFILE_PATH);
    g_autoptr(Profile) profile = profile_open(PROFILE_PATH, NULL);
    assert_first_cell(profile, "-- first\nSELECT 'a;b';; -- last", "a;b");
    assert_first_cell(profile, "SELECT sum(value) FROM json_each('[1, 2]')", "3");
    assert_query_refused(profile, "SELECT 1;; SELECT 2", "several statements");
    assert_query_refused(profile, " -- nothing", "empty");
    assert_query_refused(profile, "SELEC 1", "syntax error");
    assert_query_refused(profile, ".tables", "the tables are blocks, calls");
}

static void a_wrong_name_is_answered_with_the_right_ones(G_GNUC_UNUSED void **state)
{
    save_small_profile(PROFILE_PATH);
    g_autoptr(Profile) profile = profile_open(PROFILE_PATH, NULL);
    assert_query_refused(profile, "SELECT * FROM funcs", "funcs; the tables are blocks, calls, contexts, costs,");
    assert_query_refused(profile, "SELECT why FROM Skipped", "why; skipped has what, reason");
    assert_query_refused(profile, "SELECT n FROM calls,run",
                         "calls has context, site, callee_context, count, folded; run has key");
    assert_query_refused(profile, "SELECT n", "the tables are");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FOLDER_TEST(each_wrong_kind_of_file_gets_its_own_message),
        FOLDER_TEST(a_file_cut_anywhere_is_called_truncated),
        FOLDER_TEST(names_that_mean_something_to_sqlite_are_plain_files),
        FOLDER_TEST(reading_makes_no_side_files_even_in_wal_mode),
        FOLDER_TEST(views_from_the_file_are_never_run),
        FOLDER_TEST(expressions_and_virtual_tables_from_the_file_are_never_run),
        FOLDER_TEST(constraints_from_the_file_are_never_run),
        FOLDER_TEST(a_table_without_its_key_is_called_damaged),
        FOLDER_TEST(pages_that_give_endless_rows_are_called_damaged),
        FOLDER_TEST(statements_that_do_more_than_read_are_refused),
        FOLDER_TEST(a_query_is_one_statement_with_any_comments),
        FOLDER_TEST(a_wrong_name_is_answered_with_the_right_ones),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
