/* A report as JSON. Each view builds one from the profile and writes its text from that, so the two always agree. */
#pragma once

#include "profile/reader.h"

#include <jansson.h>
#include <stdint.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

/* NULL becomes null. Text that is not UTF-8 is stored as text_printable() writes it. */
json_t *document_string(const char *foreign);
/* What is not finite becomes null. */
json_t *document_real(double value);

static inline json_t *document_count(uint64_t count)
{
    return json_integer((json_int_t)count);
}

/* A cell of the current row. NULL reads as empty text, and like a negative number as 0. */
static inline const char *column_text(Query *query, int column)
{
    return (const char *)sqlite3_column_text(query, column) ?: "";
}

static inline uint64_t column_count(Query *query, int column)
{
    int64_t number = sqlite3_column_int64(query, column);
    return number > 0 ? (uint64_t)number : 0;
}

/* A cell of the current row as text, a blob in hexadecimal; or NULL. The caller frees it. */
char *document_cell_text(Query *query, int column);

/* The current row as an object. A name that repeats gets its column's number: "id", "id:3". */
json_t *document_row(Query *query);
/* Every row of a query, as an array of objects. Never format foreign text into it. */
json_t *document_select(Profile *profile, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Sets a field to the integer that a query gives; NULL counts as 0. */
void document_set_count(json_t *object, const char *key, Profile *profile, const char *sql);
/* Sets a field to how many of the rows that `count_sql` counts are not in `shown`. */
void document_set_omitted(json_t *object, const char *key, Profile *profile, const char *count_sql,
                          const json_t *shown);

/* Gives each row an empty array under `list_key`, and returns a map from the row's `id_key` to that array. */
GHashTable *rows_add_lists(const json_t *rows, const char *id_key, const char *list_key);
/* Appends each row, less its `function_id`, to the list that the id maps to, if there is one. */
void rows_distribute(const json_t *rows, GHashTable *lists);

/* Gives each row a field for the share that another of its fields has of a whole. */
void rows_add_shares(const json_t *rows, const char *share_key, const char *part_key, double whole);

/* A field that is missing, null or of another type reads as NaN, 0 or the fallback. */
double field_number(const json_t *object, const char *key);
uint64_t field_count(const json_t *object, const char *key);
const char *field_text(const json_t *object, const char *key, const char *fallback);

// NOLINTBEGIN(bugprone-macro-parentheses): the first argument is a declared name
#define EACH_ROW(row, rows)                                                                                            \
    for (size_t row##_index = 0; row##_index < json_array_size(rows); row##_index++)                                   \
        for (json_t *row = json_array_get(rows, row##_index); row; row = NULL)
// NOLINTEND(bugprone-macro-parentheses)

/* Appends pure ASCII, which no terminal acts on. `flags` are jansson's. */
void document_dump(const json_t *document, size_t flags, GString *out);
/* The same as a command prints it: indented, and with a newline. The caller frees it. */
char *document_text(const json_t *document);
