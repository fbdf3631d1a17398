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

void rows_require(Rows *rows, bool is_sound)
{
    if (is_sound && !rows->reader.failed)
        return;
    reader_fail(&rows->reader);
    if (!rows->cluster->failure)
        fail(&rows->cluster->failure, SONDE_ERROR_FAILED,
             "%s gave a reply that is not the rows asked for; check that the URL is that of its HTTP interface",
             rows->cluster->store.name);
}

void rows_end(Rows *rows)
{
    rows_require(rows, !rows_remain(rows));
}

uint64_t take_number(Rows *rows)
{
    uint64_t number = reader_unsigned(&rows->reader, sizeof number);
    rows_require(rows, true);
    return number;
}

/* Of an array or a text, each of whose items takes a byte at least. */
uint64_t take_length(Rows *rows)
{
    uint64_t length = reader_uleb(&rows->reader);
    rows_require(rows, length <= rows->reader.left);
    return rows->reader.failed ? 0 : length;
}

int64_t take_time(Rows *rows)
{
    uint64_t unix_ns = take_number(rows);
    rows_require(rows, unix_ns <= WIRE_LATEST_NS + WIRE_MOST_SUM);
    return rows->reader.failed ? 0 : (int64_t)unix_ns;
}

double take_sum(Rows *rows)
{
    double sum;
    reader_copy(&rows->reader, &sum, sizeof sum);
    rows_require(rows, sum >= 0);
    return rows->reader.failed ? 0 : sum;
}

Reader take_bytes(Rows *rows)
{
    return reader_take(&rows->reader, take_length(rows));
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
