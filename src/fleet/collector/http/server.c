#include "fleet/collector/http/server.h"

#include "base/clock.h"
#include "base/text.h"
#include "fleet/collector/http/microhttpd.h"
#include "fleet/collector/http/rate_limit.h"

#include <stdatomic.h>
#include <sys/resource.h>

#define FIRST_REQUEST_NS (20 * SECONDS)
#define IDLE_NS (150 * SECONDS) /* outlasts the pause between batches, which saves a device its handshakes */
#define TRANSFER_NS (30 * SECONDS)
#define BYTE_NS (2 * MILLISECONDS)
#define LAST_ANSWERS_NS (1 * SECONDS)

enum {
    MOST_THREADS = 4,
    MOST_CONNECTIONS = 32 * 1024,
    CONNECTION_BYTES = 16 * 1024,
    /* A client that is cut off while it writes may never see why. So a refused body is read if it is no larger. */
    MOST_DISCARDED_BYTES = 1 << 20,
};

struct Server {
    ServerOptions options;
    struct MHD_Daemon *daemon;
    char *url;
    Clients *clients;
    RateLimit *rate_limit;
    atomic_bool is_draining;
    atomic_int serving;    /* exchanges that the handler has */
    atomic_int unfinished; /* those, and those whose answers are on their way */
    atomic_uint_least64_t answers[HTTP_STATUS_LIMIT];
};

static Client *client_of(struct MHD_Connection *connection)
{
    return mhd.get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

static void await_transfer(const Exchange *exchange, size_t bytes)
{
    client_await(client_of(exchange->connection), TRANSFER_NS + (int64_t)bytes * BYTE_NS);
}

static void on_connection(void *data, struct MHD_Connection *connection, void **client,
                          enum MHD_ConnectionNotificationCode event)
{
    const Server *server = data;
    if (event == MHD_CONNECTION_NOTIFY_CLOSED) {
        client_leave(*client);
        return;
    }
    int fd = mhd.get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    *client = clients_join(server->clients, fd);
    client_await(*client, FIRST_REQUEST_NS);
}

static void end_service(Server *server, Exchange *exchange)
{
    server->serving -= exchange->is_suspended && exchange->body;
    g_clear_pointer(&exchange->body, g_byte_array_unref);
    client_release(client_of(exchange->connection));
}

static void on_completed(void *data, struct MHD_Connection *connection, void **context,
                         G_GNUC_UNUSED enum MHD_RequestTerminationCode cause)
{
    Server *server = data;
    g_autofree Exchange *exchange = g_steal_pointer(context);
    if (!exchange)
        return;
    end_service(server, exchange);
    server->unfinished -= exchange->is_suspended;
    client_await(client_of(connection), IDLE_NS);
    g_clear_pointer(&exchange->response, mhd.destroy_response);
    g_ptr_array_unref(exchange->answer_headers);
}

static enum MHD_Result send_answer(Server *server, Exchange *exchange)
{
    end_service(server, exchange);
    server->answers[exchange->status]++;
    await_transfer(exchange, exchange->answer_bytes);
    return mhd.queue_response(exchange->connection, exchange->status, exchange->response);
}

static void refuse_size(Exchange *exchange)
{
    exchange_say(exchange, HTTP_TOO_LARGE, "the body is too large: the limit here is %s bytes",
                 text_count(exchange->most_body_bytes).text);
}

static enum MHD_Result take_headers(Server *server, Exchange *exchange)
{
    const void *client = mhd.get_connection_info(exchange->connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr;
    uint64_t stated_bytes = g_ascii_strtoull(exchange_header(exchange, "Content-Length") ?: "", NULL, 10);
    if (rate_limit_admits(server->rate_limit, client, clock_now_ns()))
        server->options.admit(exchange, server->options.data);
    else
        exchange_say(exchange, HTTP_TOO_OFTEN, "too many requests from this address: the limit is %s a second",
                     text_count(server->options.most_requests_per_s).text);
    if (!exchange->status && stated_bytes > exchange->most_body_bytes)
        refuse_size(exchange);
    if (exchange->status && (stated_bytes > MOST_DISCARDED_BYTES || exchange_header(exchange, "Expect")))
        return send_answer(server, exchange);
    bool is_chunked = exchange_header(exchange, "Transfer-Encoding");
    await_transfer(exchange, exchange->status ? 0 : is_chunked ? exchange->most_body_bytes : stated_bytes);
    return MHD_YES;
}

static enum MHD_Result take_body(Exchange *exchange, const char *bytes, size_t size)
{
    if (exchange->status)
        exchange->discarded_bytes += size;
    else if (exchange->body->len + size > exchange->most_body_bytes)
        refuse_size(exchange);
    else if (!client_hold(client_of(exchange->connection), size))
        exchange_say(exchange, HTTP_UNAVAILABLE, "the collector has no room for more bodies just now");
    else
        g_byte_array_append(exchange->body, (const uint8_t *)bytes, size);
    return exchange->discarded_bytes <= MOST_DISCARDED_BYTES ? MHD_YES : MHD_NO;
}

/* It is counted before the look at the flag, so a server that drains has either seen it or is seen by it. */
static enum MHD_Result hand_over(Server *server, Exchange *exchange)
{
    server->serving++;
    if (server->is_draining) {
        server->serving--;
        exchange_say(exchange, HTTP_UNAVAILABLE, "the collector is stopping");
        return send_answer(server, exchange);
    }
    server->unfinished++;
    client_serve(client_of(exchange->connection));
    exchange->is_suspended = true;
    mhd.suspend_connection(exchange->connection);
    server->options.serve(exchange, server->options.data);
    return MHD_YES;
}

/* Called for the headers, for each part of the body, at its end, and again when a suspended connection resumes. */
static enum MHD_Result on_request(void *server, struct MHD_Connection *connection, const char *path, const char *method,
                                  G_GNUC_UNUSED const char *version, const char *bytes, size_t *size, void **context)
{
    Exchange *exchange = *context;
    if (!exchange) {
        *context = exchange = g_new(Exchange, 1);
        *exchange = (Exchange){method, path, g_byte_array_new(), .connection = connection,
                               .answer_headers = g_ptr_array_new_with_free_func(g_free)};
        return take_headers(server, exchange);
    }
    size_t taken = *size;
    *size = 0;
    if (taken > 0)
        return take_body(exchange, bytes, taken);
    return exchange->status ? send_answer(server, exchange) : hand_over(server, exchange);
}

/* A quarter of the descriptors is left for the store, and for connections that have been cut and are yet to close. */
static unsigned claim_connections(void)
{
    struct rlimit files = {0};
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
    return MIN(files.rlim_max / 4 * 3, MOST_CONNECTIONS);
}

static bool pem_read(const char *path, char **text, GError **error)
{
    return !path || g_file_get_contents(path, text, NULL, error);
}

static bool start_daemon(Server *server, unsigned most_clients, GError **error)
{
    g_autofree char *certificate = NULL;
    g_autofree char *key = NULL;
    ServerOptions *options = &server->options;
    if (!pem_read(options->certificate_path, &certificate, error) || !pem_read(options->key_path, &key, error))
        return false;
    int fd = address_listen(&options->address, error);
    if (fd < 0)
        return false;
    struct MHD_OptionItem settings[] = {
        {MHD_OPTION_LISTEN_SOCKET, fd, NULL},
        {MHD_OPTION_THREAD_POOL_SIZE, CLAMP(g_get_num_processors() / 2, 2, MOST_THREADS), NULL},
        {MHD_OPTION_CONNECTION_LIMIT, most_clients + most_clients / 8, NULL},
        {MHD_OPTION_CONNECTION_MEMORY_LIMIT, CONNECTION_BYTES, NULL},
        {MHD_OPTION_NOTIFY_CONNECTION, (intptr_t)on_connection, server},
        {MHD_OPTION_NOTIFY_COMPLETED, (intptr_t)on_completed, server},
        {key ? MHD_OPTION_HTTPS_MEM_KEY : MHD_OPTION_END, 0, key},
        {MHD_OPTION_HTTPS_MEM_CERT, 0, certificate},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1"},
        {MHD_OPTION_END, 0, NULL},
    };
    unsigned flags = MHD_USE_EPOLL_INTERNAL_THREAD | MHD_ALLOW_SUSPEND_RESUME | MHD_USE_SUPPRESS_DATE_NO_CLOCK;
    server->daemon = mhd.start_daemon(flags | (key ? MHD_USE_TLS : 0), 0, NULL, NULL, on_request, server,
                                      MHD_OPTION_ARRAY, settings, MHD_OPTION_END);
    if (!server->daemon && key)
        return fail(error, SONDE_ERROR_USAGE,
                    "cannot serve TLS with %s and %s; give a certificate and its unencrypted key, both in PEM",
                    options->certificate_path, options->key_path);
    return server->daemon || fail_errno(error, "cannot start the HTTP server");
}

Server *server_start(const ServerOptions *options, GError **error)
{
    unsigned most_clients = claim_connections();
    Server *server = g_new0(Server, 1);
    server->options = *options;
    server->clients = clients_new(most_clients, options->most_held_bytes);
    server->rate_limit = rate_limit_new(options->most_requests_per_s);
    if (!microhttpd_load(error) || !start_daemon(server, most_clients, error)) {
        server_stop(server);
        return NULL;
    }
    g_autofree char *address = address_text(&server->options.address);
    server->url = g_strconcat(options->key_path ? "https://" : "http://", address, NULL);
    return server;
}

const char *server_url(const Server *server)
{
    return server->url;
}

void server_tick(Server *server)
{
    clients_cut_overdue(server->clients);
}

uint64_t server_answers(const Server *server, unsigned status)
{
    return server->answers[status];
}

ClientTally server_clients(const Server *server)
{
    return clients_tally(server->clients);
}

static void await_zero(const atomic_int *count, int64_t deadline_ns)
{
    while (*count > 0 && clock_now_ns() < deadline_ns)
        g_usleep(G_TIME_SPAN_MILLISECOND);
}

void server_drain(Server *server, int64_t patience_ns)
{
    server->is_draining = true;
    await_zero(&server->serving, clock_now_ns() + patience_ns);
}

void server_stop(Server *server)
{
    server->is_draining = true;
    await_zero(&server->serving, NEVER);
    await_zero(&server->unfinished, clock_now_ns() + LAST_ANSWERS_NS);
    g_clear_pointer(&server->daemon, mhd.stop_daemon);
    clients_free(server->clients);
    rate_limit_free(server->rate_limit);
    g_free(server->url);
    g_free(server);
}
