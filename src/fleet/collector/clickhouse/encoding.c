/* Values in RowBinary, and in SQL. */
#include "fleet/collector/clickhouse/cluster.h"
#include "profile/packing.h"

#include <inttypes.h>

void put_number(GString *row, uint64_t number)
{
    g_string_append_len(row, (const char *)&(uint64_t){GUINT64_TO_LE(number)}, sizeof number);
}

void put_numbers(GString *row, const uint64_t *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        put_number(row, numbers[i]);
}

void put_length(GString *row, uint64_t length)
{
    uint8_t bytes[PACKED_NUMBER_MAX_BYTES];
    uint8_t *end = bytes;
    pack_unsigned(&end, length);
    g_string_append_len(row, (const char *)bytes, end - bytes);
}

void put_bytes(GString *row, const void *bytes, size_t size)
{
    put_length(row, size);
    g_string_append_len(row, bytes, (gssize)size);
}

void put_text(GString *row, const char *text)
{
    put_bytes(row, text ?: "", strlen(text ?: ""));
}

void rows_clear(Rows *rows)
{
    g_bytes_unref(rows->bytes);
}

bool rows_remain(const Rows *rows)
{
    return reader_has_more(&rows->reader);
}

uint64_t take_number(Rows *rows)
{
    return reader_unsigned(&rows->reader, sizeof(uint64_t));
}

double take_real(Rows *rows)
{
    double real;
    reader_copy(&rows->reader, &real, sizeof real);
    return real;
}

Reader take_bytes(Rows *rows)
{
    return reader_take(&rows->reader, reader_uleb(&rows->reader));
}

char *take_text(Rows *rows)
{
    Reader text = take_bytes(rows);
    return g_strndup(text.left ? (const char *)text.bytes : "", text.left);
}

char *sql_string(const char *text)
{
    GString *sql = g_string_new("'");
    for (; *text; text++)
        g_string_append_printf(sql, g_ascii_isalnum(*text) ? "%c" : "\\x%02x", (uint8_t)*text);
    return g_string_free(g_string_append_c(sql, '\''), FALSE);
}

char *sql_of_release(const Source *source)
{
    g_autofree char *service = sql_string(source->service);
    g_autofree char *version = source->version ? sql_string(source->version) : NULL;
    return g_strconcat("service = ", service, version ? " AND version = " : NULL, version, NULL);
}

char *sql_of_keys(const GArray *keys, guint first)
{
    GString *sql = g_string_new(NULL);
    for (guint i = first; i < MIN(keys->len, first + KEYS_IN_A_QUERY); i++)
        g_string_append_printf(sql, "%s%" PRIu64, i > first ? "," : "", g_array_index(keys, Key, i));
    return g_string_free(sql, FALSE);
}
