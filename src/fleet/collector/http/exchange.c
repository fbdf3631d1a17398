#include "fleet/collector/http/exchange.h"

#include "base/text.h"
#include "fleet/collector/http/microhttpd.h"
#include "fleet/wire.h"

const char *exchange_header(const Exchange *exchange, const char *name)
{
    return mhd.lookup_connection_value(exchange->connection, MHD_HEADER_KIND, name);
}

static enum MHD_Result add_parameter(void *words, G_GNUC_UNUSED enum MHD_ValueKind kind, const char *name,
                                     const char *value)
{
    if (*name)
        g_strv_builder_add_many(words, name, value ?: "", NULL);
    return MHD_YES;
}

GStrv exchange_parameters(const Exchange *exchange)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    mhd.get_connection_values(exchange->connection, MHD_GET_ARGUMENT_KIND, add_parameter, words);
    return g_strv_builder_end(words);
}

void exchange_add_header(Exchange *exchange, const char *name, const char *value)
{
    g_ptr_array_add(exchange->answer_headers, g_strdup(name));
    g_ptr_array_add(exchange->answer_headers, g_strdup(value));
}

void exchange_answer(Exchange *exchange, unsigned status, const char *type, GBytes *body)
{
    if (type) {
        exchange_add_header(exchange, "Content-Type", type);
        exchange_add_header(exchange, "X-Content-Type-Options", "nosniff");
    }
    const void *bytes = body ? g_bytes_get_data(body, &exchange->answer_bytes) : NULL;
    exchange->status = status;
    exchange->response = mhd.create_response_from_buffer(exchange->answer_bytes, (void *)bytes, MHD_RESPMEM_MUST_COPY);
    for (guint i = 0; exchange->response && i < exchange->answer_headers->len; i += 2)
        mhd.add_response_header(exchange->response, exchange->answer_headers->pdata[i],
                                exchange->answer_headers->pdata[i + 1]);
    if (exchange->is_suspended)
        mhd.resume_connection(exchange->connection);
}

void exchange_say(Exchange *exchange, unsigned status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *printable = text_printable(message);
    g_autoptr(GBytes) line = g_string_free_to_bytes(g_string_append_c(g_string_new(printable), '\n'));
    if (status == HTTP_TOO_OFTEN || status == HTTP_UNAVAILABLE)
        exchange_add_header(exchange, "Retry-After", "1");
    exchange_answer(exchange, status, "text/plain; charset=utf-8", line);
}

void exchange_fail(Exchange *exchange, const GError *error)
{
    unsigned status = error->domain == WIRE_ERROR          ? (unsigned)error->code
                      : error_is(error, SONDE_ERROR_USAGE) ? HTTP_BAD_REQUEST
                                                           : HTTP_UNAVAILABLE;
    exchange_say(exchange, status, "%s", error->message);
}
