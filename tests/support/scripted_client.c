#include "support/scripted_client.h"

#include "binary/reader.h"
#include "fleet/http_client.h"
#include "fleet/wire.h"

struct HttpClient {
    Reader script;
};

static HttpClient server;

void scripted_client_load(const void *script, size_t size)
{
    server.script = (Reader){script, .left = size};
}

HttpClient *http_client_new(G_GNUC_UNUSED const HttpOptions *options, G_GNUC_UNUSED GError **error)
{
    return &server;
}

void http_client_free(G_GNUC_UNUSED HttpClient *client)
{
}

void http_client_abort(G_GNUC_UNUSED HttpClient *client)
{
}

const char *http_client_url(G_GNUC_UNUSED const HttpClient *client)
{
    return "a script";
}

HttpReply *http_client_send(HttpClient *client, G_GNUC_UNUSED const HttpRequest *request, G_GNUC_UNUSED GError **error)
{
    Reader body = reader_take(&client->script, reader_unsigned(&client->script, 1));
    HttpReply reply = {WIRE_OK, .body = g_string_new_len((const char *)body.bytes, (gssize)body.left)};
    return g_memdup2(&reply, sizeof reply);
}

void http_reply_free(HttpReply *reply)
{
    g_string_free(reply->body, TRUE);
    g_free(reply);
}
