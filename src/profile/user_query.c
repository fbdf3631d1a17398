#include "profile/user_query.h"

#include "profile/reader_private.h"

#define PUBLIC_TABLES                                                                                                  \
    "(SELECT DISTINCT name FROM (SELECT type, name FROM main.sqlite_schema UNION SELECT type, name FROM "              \
    "temp.sqlite_schema)"                                                                                              \
    " WHERE type IN ('table', 'view') AND name NOT GLOB '_*' ORDER BY name)"

/* Runs a query for one piece of text. Its parameter, if it has one, is the user's SQL. */
static char *profile_hint(Profile *profile, const char *hint_sql, const char *user_sql)
{
    g_autoptr(Query) query = profile_query(profile, hint_sql);
    if (sqlite3_bind_parameter_count(query) > 0)
        sqlite3_bind_text(query, 1, user_sql, -1, SQLITE_STATIC);
    return profile_next_row(profile, query) ? g_strdup((const char *)sqlite3_column_text(query, 0)) : NULL;
}

/* The columns of the tables that the SQL names, or failing that the tables. */
static char *profile_right_names(Profile *profile, const char *sql, bool columns)
{
    static const char columns_sql[] =
        "SELECT group_concat(t.name || ' has ' ||"
        " (SELECT group_concat(c.name, ', ') FROM pragma_table_info(t.name) c), '; ') FROM " PUBLIC_TABLES " t"
        " WHERE lower(?) || ' ' GLOB '*[^a-z_]' || t.name || '[^a-z_]*'";
    char *names = columns ? profile_hint(profile, columns_sql, sql) : NULL;
    return names
               ? names
               : profile_hint(profile, "SELECT 'the tables are ' || group_concat(name, ', ') FROM " PUBLIC_TABLES, sql);
}

static bool fail_not_reading(GError **error)
{
    return fail(error, SONDE_ERROR_USAGE, "a profile is read-only; ask with SELECT, or change a copy with sqlite3");
}

static bool profile_fail_user_query(Profile *profile, const char *sql, GError **error)
{
    g_autofree char *cause = g_strdup(sqlite3_errmsg(profile->db));
    if (sqlite3_errcode(profile->db) == SQLITE_AUTH || g_str_has_prefix(cause, "cannot modify") ||
        g_str_has_suffix(cause, "may not be modified"))
        return fail_not_reading(error);
    if (sql[0] == '.') {
        g_autofree char *tables = profile_right_names(profile, sql, false);
        return fail(error, SONDE_ERROR_USAGE,
                    "%s is a command of the sqlite3 shell; for columns ask PRAGMA table_info(TABLE), where %s", sql,
                    tables ?: "the profile has no tables");
    }
    bool wrong_column = g_str_has_prefix(cause, "no such column");
    if (!wrong_column && !g_str_has_prefix(cause, "no such table"))
        return fail(error, SONDE_ERROR_USAGE, "bad query: %s", cause);
    g_autofree char *names = profile_right_names(profile, sql, wrong_column);
    return fail(error, SONDE_ERROR_USAGE, "%s; %s", cause, names ? names : "the profile has no tables");
}

static bool profile_holds_statement(const Profile *profile, const char *sql)
{
    g_autoptr(Query) query = NULL;
    return sqlite3_prepare_v2(profile->db, sql, -1, &query, NULL) != SQLITE_OK || query;
}

Query *profile_user_query(Profile *profile, const char *sql, GError **error)
{
    g_autoptr(Query) query = NULL;
    const char *rest = NULL;
    if (sqlite3_prepare_v2(profile->db, sql, -1, &query, &rest) != SQLITE_OK)
        profile_fail_user_query(profile, sql, error);
    else if (!query)
        fail(error, SONDE_ERROR_USAGE, "the query is empty; try: SELECT * FROM run");
    else if (!sqlite3_stmt_readonly(query) || sqlite3_column_count(query) == 0)
        fail_not_reading(error);
    else if (profile_holds_statement(profile, rest))
        fail(error, SONDE_ERROR_USAGE, "the query has several statements; give one at a time");
    else if (!profile_vet_tables(profile))
        profile_check(profile, error);
    else
        return g_steal_pointer(&query);
    return NULL;
}
