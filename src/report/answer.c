#include "report/answer.h"

#include "base/text.h"
#include "profile/user_query.h"
#include "report/document.h"
#include "report/table.h"

#include <string.h>

static bool cell_is_number(Query *query, int column)
{
    int type = sqlite3_column_type(query, column);
    return type == SQLITE_INTEGER || type == SQLITE_FLOAT;
}

/* A column lines up on the right unless it holds some text. */
static void answer_table(Profile *profile, Query *query, GString *out)
{
    g_autoptr(Table) table = table_new();
    int columns = sqlite3_column_count(query);
    for (int column = 0; column < columns; column++)
        table_add_column(table, sqlite3_column_name(query, column), ALIGN_RIGHT);
    while (profile_next_row(profile, query)) {
        for (int column = 0; column < columns; column++) {
            bool number = cell_is_number(query, column);
            g_autofree char *text = document_cell_text(query, column);
            if (text && !number)
                table_align(table, (guint)column, ALIGN_LEFT);
            table_add(table, text ? text : "");
        }
    }
    table_render(table, out);
}

static void answer_json(Profile *profile, Query *query, GString *out)
{
    size_t rows = 0;
    g_string_append_c(out, '[');
    while (profile_next_row(profile, query)) {
        g_autoptr(json_t) row = document_row(query);
        g_string_append(out, rows++ ? ",\n  " : "\n  ");
        document_dump(row, 0, out);
    }
    g_string_append(out, rows ? "\n]\n" : "]\n");
}

/* A spreadsheet runs a cell that starts like a formula, quoted or not, unless an apostrophe comes first.
 * Empty text is quoted, to tell it from NULL. */
static void csv_append_text(GString *out, const char *foreign, AnswerFormat format)
{
    g_autofree char *text = format == ANSWER_PRINTABLE_CSV ? text_printable(foreign) : g_strdup(foreign);
    const char *quote = !*text || strpbrk(text, ",\"\r\n") ? "\"" : "";
    g_string_append(out, quote);
    if (strspn(text, "=+-@\t\r") > 0)
        g_string_append_c(out, '\'');
    for (const char *at = text; *at; at++) {
        if (*at == '"')
            g_string_append_c(out, '"');
        g_string_append_c(out, *at);
    }
    g_string_append(out, quote);
}

static void answer_csv(Profile *profile, Query *query, AnswerFormat format, GString *out)
{
    int columns = sqlite3_column_count(query);
    for (int column = 0; column < columns; column++) {
        csv_append_text(out, sqlite3_column_name(query, column), format);
        g_string_append(out, column + 1 < columns ? "," : "\r\n");
    }
    while (profile_next_row(profile, query)) {
        for (int column = 0; column < columns; column++) {
            bool number = cell_is_number(query, column);
            g_autofree char *text = document_cell_text(query, column);
            if (number)
                g_string_append(out, text);
            else if (text)
                csv_append_text(out, text, format);
            g_string_append(out, column + 1 < columns ? "," : "\r\n");
        }
    }
}

char *report_answer(Profile *profile, const char *sql, AnswerFormat format, GError **error)
{
    g_autoptr(Query) query = profile_user_query(profile, sql, error);
    if (!query)
        return NULL;
    GString *out = g_string_new(NULL);
    if (format == ANSWER_TABLE)
        answer_table(profile, query, out);
    else if (format == ANSWER_JSON)
        answer_json(profile, query, out);
    else
        answer_csv(profile, query, format, out);
    return g_string_free(out, !profile_check(profile, error));
}
