#include "report/page/page_data.h"

#include "base/gzip.h"
#include "base/text.h"
#include "profile/packing.h"

enum {
    GZIP_LEVEL = 4
};

json_t *printable_string(const char *foreign)
{
    g_autofree char *printable = text_printable(foreign);
    return json_string(printable);
}

PageData page_data_new(const char *title, const char *unit)
{
    return (PageData){json_pack("{sosss[]}", "title", printable_string(title), "unit", unit, "packed"),
                      g_byte_array_new()};
}

void page_data_clear(PageData *data)
{
    json_decref(data->document);
    g_byte_array_unref(data->numbers);
}

void columns_add_row(Columns *columns, const uint64_t *values)
{
    for (size_t i = 0; columns->names[i]; i++)
        pack_append(columns->packed[i] = columns->packed[i] ?: g_byte_array_new(), values[i]);
    columns->rows++;
}

json_t *page_data_take_columns(const PageData *data, const char *table, Columns *columns)
{
    for (size_t i = 0; columns->names[i]; i++) {
        g_autoptr(GByteArray) packed = g_steal_pointer(&columns->packed[i]);
        if (packed)
            g_byte_array_append(data->numbers, packed->data, packed->len);
        json_array_append_new(json_object_get(data->document, "packed"),
                              json_pack("[sso]", table, columns->names[i], document_count(columns->rows)));
    }
    json_t *object = json_object();
    json_object_set_new(data->document, table, object);
    return object;
}

char *page_data_encode(const PageData *data)
{
    g_autoptr(GString) bytes = g_string_new(NULL);
    document_dump(data->document, JSON_COMPACT, bytes);
    g_string_append_len(g_string_append_c(bytes, '\0'), (const char *)data->numbers->data, data->numbers->len);
    g_autoptr(GBytes) packed = gzip_compress(bytes->str, bytes->len, GZIP_LEVEL);
    return g_base64_encode(g_bytes_get_data(packed, NULL), g_bytes_get_size(packed));
}
