#include "support/json.h"

char *json_lines(const Run *run, const char *sql)
{
    sqlite3 *db = NULL;
    sqlite3_stmt *query = NULL;
    sqlite3_open(":memory:", &db);
    int status = sqlite3_prepare_v2(db, sql, -1, &query, NULL);
    sqlite3_bind_text(query, 1, run->output, -1, SQLITE_STATIC);
    GString *lines = g_string_new(NULL);
    while (query && (status = sqlite3_step(query)) == SQLITE_ROW)
        for (int i = 0, count = sqlite3_column_count(query); i < count; i++)
            g_string_append_printf(lines, "%s%c", (const char *)sqlite3_column_text(query, i) ?: "null",
                                   i + 1 < count ? ' ' : '\n');
    if (status != SQLITE_DONE)
        run_fail(run, "%s: %s", sql, sqlite3_errmsg(db));
    sqlite3_finalize(query);
    sqlite3_close(db);
    return g_string_free(lines, false);
}

static void assert_answer(const Run *run, const char *path, const char *sql, const char *expected)
{
    g_autofree char *found = json_lines(run, sql);
    if (!g_str_equal(g_strchomp(found), expected))
        run_fail(run, "%s is \"%s\", not \"%s\"", path, found, expected);
}

void assert_json(const Run *run, const char *path, const char *expected)
{
    g_autofree char *sql = g_strdup_printf("SELECT ?1 ->> '$.%s'", path);
    assert_answer(run, path, sql, expected);
}

void assert_json_rows(const Run *run, const char *path, const char *fields, const char *expected)
{
    g_autoptr(GString) values = g_string_new(fields);
    g_string_replace(values, " ", "') || ' ' || (value ->> '$.", 0);
    g_autofree char *sql = g_strdup_printf(
        "SELECT coalesce(group_concat((value ->> '$.%s'), ', '), '') FROM json_each(?1, '$.%s')", values->str, path);
    assert_answer(run, path, sql, expected);
}

void copy_with_hostile_names(const Run *run, const char *copy)
{
#define HOSTILE "'</script><b>\"q\" ''r'';a|b `c` &amp; \\' || char(10, 27) || '[2J' || CAST(x'ff' AS TEXT)"
    run_free(run_command("cp %s %s", run->profile_path, copy));
    sqlite3 *db = NULL;
    sqlite3_open(copy, &db);
    int status = sqlite3_exec(db,
                              "UPDATE functions SET function = function || " HOSTILE ", module = module || " HOSTILE
                              ", file = file || " HOSTILE "; UPDATE modules SET path = path || " HOSTILE
                              "; UPDATE threads SET name = name || " HOSTILE
                              "; UPDATE run SET value = value || " HOSTILE " WHERE key IN ('command', 'program')",
                              NULL, NULL, NULL);
    sqlite3_close(db);
    assert_int_equal(status, SQLITE_OK);
}

void assert_printable(const Run *run)
{
    if (!g_utf8_validate(run->output, -1, NULL) || g_regex_match_simple("[\\x01-\\x09\\x0b-\\x1f]", run->output, 0, 0))
        run_fail(run, "the output is not printable");
}
