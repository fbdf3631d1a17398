#include "report/document.h"

#include "base/text.h"

#include <math.h>

json_t *document_string(const char *foreign)
{
    if (!foreign)
        return json_null();
    if (g_utf8_validate(foreign, -1, NULL))
        return json_string(foreign);
    g_autofree char *printable = text_printable(foreign);
    return json_string(printable);
}

json_t *document_real(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

char *document_cell_text(Query *query, int column)
{
    if (sqlite3_column_type(query, column) != SQLITE_BLOB)
        return g_strdup((const char *)sqlite3_column_text(query, column));
    const uint8_t *bytes = sqlite3_column_blob(query, column);
    GString *hex = g_string_new(NULL);
    for (int i = 0; i < sqlite3_column_bytes(query, column); i++)
        g_string_append_printf(hex, "%02x", bytes[i]);
    return g_string_free(hex, FALSE);
}

static json_t *document_cell(Query *query, int column)
{
    int type = sqlite3_column_type(query, column);
    if (type == SQLITE_INTEGER)
        return json_integer(sqlite3_column_int64(query, column));
    if (type == SQLITE_FLOAT)
        return document_real(sqlite3_column_double(query, column));
    g_autofree char *text = document_cell_text(query, column);
    return document_string(text);
}

json_t *document_row(Query *query)
{
    json_t *row = json_object();
    for (int column = 0; column < sqlite3_column_count(query); column++) {
        g_autofree char *name = g_utf8_make_valid(sqlite3_column_name(query, column), -1);
        g_autofree char *numbered = json_object_get(row, name) ? g_strdup_printf("%s:%d", name, column + 1) : NULL;
        json_object_set_new(row, numbered ? numbered : name, document_cell(query, column));
    }
    return row;
}

json_t *document_select(Profile *profile, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *sql = g_strdup_vprintf(format, args);
    va_end(args);
    g_autoptr(Query) query = profile_query(profile, sql);
    json_t *rows = json_array();
    while (profile_next_row(profile, query))
        json_array_append_new(rows, document_row(query));
    return rows;
}

void document_set_count(json_t *object, const char *key, Profile *profile, const char *sql)
{
    json_object_set_new(object, key, json_integer(profile_number(profile, sql)));
}

void document_set_omitted(json_t *object, const char *key, Profile *profile, const char *count_sql, const json_t *shown)
{
    json_object_set_new(object, key,
                        json_integer(profile_number(profile, count_sql) - (json_int_t)json_array_size(shown)));
}

GHashTable *rows_add_lists(const json_t *rows, const char *id_key, const char *list_key)
{
    GHashTable *lists = g_hash_table_new(NULL, NULL);
    EACH_ROW (row, rows) {
        json_t *list = json_array();
        json_object_set_new(row, list_key, list);
        g_hash_table_insert(lists, GSIZE_TO_POINTER(field_count(row, id_key)), list);
    }
    return lists;
}

void rows_distribute(const json_t *rows, GHashTable *lists)
{
    EACH_ROW (row, rows) {
        json_t *list = g_hash_table_lookup(lists, GSIZE_TO_POINTER(field_count(row, "function_id")));
        json_object_del(row, "function_id");
        if (list)
            json_array_append(list, row);
    }
}

void rows_add_shares(const json_t *rows, const char *share_key, const char *part_key, double whole)
{
    EACH_ROW (row, rows)
        json_object_set_new(row, share_key, document_real(field_number(row, part_key) / whole));
}

double field_number(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    return json_is_number(value) ? json_number_value(value) : NAN;
}

uint64_t field_count(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    if (json_is_integer(value))
        return (uint64_t)MAX(json_integer_value(value), 0);
    double real = json_real_value(value);
    return real > 0 && real < 0x1p63 ? (uint64_t)llround(real) : 0;
}

const char *field_text(const json_t *object, const char *key, const char *fallback)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : fallback;
}

static int append_bytes(const char *bytes, size_t size, void *out)
{
    g_string_append_len(out, bytes, (gssize)size);
    return 0;
}

/* Fifteen digits, as SQLite prints: 0.05 stays 0.05. */
void document_dump(const json_t *document, size_t flags, GString *out)
{
    json_dump_callback(document, append_bytes, out, flags | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15));
}

char *document_text(const json_t *document)
{
    GString *out = g_string_new(NULL);
    document_dump(document, JSON_INDENT(2), out);
    return g_string_free(g_string_append_c(out, '\n'), FALSE);
}
