#include "support/query.h"

#include <math.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(sqlite3_stmt, sqlite3_finalize)

static void sql_free(char **sql)
{
    sqlite3_free(*sql);
}

/* Declares `name` as the SQL that the enclosing function's format and arguments make. */
#define FORMATTED_SQL(name, format)                                                                                    \
    va_list arguments;                                                                                                 \
    va_start(arguments, format);                                                                                       \
    __attribute__((cleanup(sql_free))) char *name = sqlite3_vmprintf(format, arguments); /* NOLINT(*-parentheses) */   \
    va_end(arguments)

static sqlite3_stmt *prepare(const Run *run, const char *sql)
{
    sqlite3_stmt *statement = NULL;
    if (!run->profile)
        run_fail(run, "there is no profile");
    if (sqlite3_prepare_v2(run->profile, sql, -1, &statement, NULL) != SQLITE_OK)
        run_fail(run, "%s: %s", sql, sqlite3_errmsg(run->profile));
    return statement;
}

static bool next_row(const Run *run, sqlite3_stmt *statement)
{
    int result = sqlite3_step(statement);
    if (result != SQLITE_ROW && result != SQLITE_DONE)
        run_fail(run, "%s: %s", sqlite3_sql(statement), sqlite3_errmsg(run->profile));
    return result == SQLITE_ROW;
}

static const char *column_text(sqlite3_stmt *statement, int column)
{
    return (const char *)sqlite3_column_text(statement, column);
}

double query_number(const Run *run, const char *format, ...)
{
    FORMATTED_SQL(sql, format);
    g_autoptr(sqlite3_stmt) statement = prepare(run, sql);
    if (!next_row(run, statement) || sqlite3_column_type(statement, 0) == SQLITE_NULL)
        return NAN;
    return sqlite3_column_double(statement, 0);
}

char *query_lines(const Run *run, const char *format, ...)
{
    FORMATTED_SQL(sql, format);
    g_autoptr(sqlite3_stmt) statement = prepare(run, sql);
    GString *lines = g_string_new("");
    while (next_row(run, statement))
        for (int i = 0, count = sqlite3_column_count(statement); i < count; i++)
            g_string_append_printf(lines, "%s%c", column_text(statement, i) ?: "NULL", i + 1 < count ? ' ' : '\n');
    return g_string_free(lines, false);
}

void assert_query_between(const Run *run, double low, double high, const char *format, ...)
{
    FORMATTED_SQL(sql, format);
    double value = query_number(run, "%s", sql);
    if (!(value >= low && value <= high))
        run_fail(run, "%s\ngave %.12g; expected %.12g to %.12g", sql, value, low, high);
}

void assert_query_text(const Run *run, const char *regex, const char *format, ...)
{
    FORMATTED_SQL(sql, format);
    g_autoptr(sqlite3_stmt) statement = prepare(run, sql);
    const char *text = next_row(run, statement) ? column_text(statement, 0) : NULL;
    if (!text || !g_regex_match_simple(regex, text, 0, 0))
        run_fail(run, "%s\ngave %s; expected /%s/", sql, text ?: "NULL", regex);
}

/* The first few rows as text, which is empty if there are none. */
static char *describe_rows(const Run *run, const char *from)
{
    g_autofree char *sql = g_strdup_printf("SELECT * FROM %s LIMIT 10", from);
    g_autoptr(sqlite3_stmt) statement = prepare(run, sql);
    GString *rows = g_string_new("");
    while (next_row(run, statement)) {
        for (int i = 0; i < sqlite3_column_count(statement); i++)
            if (column_text(statement, i))
                g_string_append_printf(rows, "%s=%s  ", sqlite3_column_name(statement, i), column_text(statement, i));
        g_string_append_c(rows, '\n');
    }
    return g_string_free(rows, false);
}

void assert_some_row(const Run *run, const char *format, ...)
{
    FORMATTED_SQL(from, format);
    g_autofree char *rows = describe_rows(run, from);
    if (!*rows)
        run_fail(run, "expected a row in %s", from);
}

void assert_no_row(const Run *run, const char *format, ...)
{
    FORMATTED_SQL(from, format);
    g_autofree char *rows = describe_rows(run, from);
    if (*rows)
        run_fail(run, "expected no row in %s, but found:\n%s", from, rows);
}

void assert_exact_calls(const Run *run, const char *function, double calls)
{
    assert_query_between(run, calls, calls, "SELECT sum(calls) FROM functions WHERE function = %Q", function);
    assert_no_row(run, "functions WHERE function = %Q AND exact IS NOT 1", function);
}

static const char stacks_sql[] = "WITH RECURSIVE climb(next, stack, samples) AS ("
                                 "  SELECT context, '', count(*) FROM samples GROUP BY context"
                                 "  UNION ALL"
                                 "  SELECT parent, ';' || function || stack, climb.samples"
                                 "  FROM climb JOIN contexts ON id = next)"
                                 "SELECT stack, sum(samples) FROM climb WHERE next IS NULL GROUP BY 1 ORDER BY 2";

typedef struct {
    double chosen;
    double as_expected;
    char commonest_other[1024];
} StackTally;

static StackTally tally_stacks(const Run *run, const char *which, const char *expected)
{
    StackTally tally = {0};
    g_autoptr(sqlite3_stmt) statement = prepare(run, stacks_sql);
    while (next_row(run, statement)) {
        const char *stack = column_text(statement, 0);
        if (!g_regex_match_simple(which, stack, 0, 0))
            continue;
        tally.chosen += sqlite3_column_double(statement, 1);
        if (g_regex_match_simple(expected, stack, 0, 0))
            tally.as_expected += sqlite3_column_double(statement, 1);
        else
            g_strlcpy(tally.commonest_other, stack, sizeof tally.commonest_other);
    }
    return tally;
}

double query_stacks(const Run *run, const char *regex)
{
    return tally_stacks(run, regex, "").chosen;
}

void assert_stacks(const Run *run, const char *which, const char *expected)
{
    StackTally tally = tally_stacks(run, which, expected);
    if (tally.chosen < 20)
        run_fail(run, "only %.0f of %.0f samples match /%s/", tally.chosen, query_stacks(run, ""), which);
    if (tally.as_expected < 0.98 * tally.chosen - 1)
        run_fail(run, "of %.0f samples that match /%s/, only %.0f match /%s/. The commonest other stack:\n%s",
                 tally.chosen, which, tally.as_expected, expected, tally.commonest_other);
}
