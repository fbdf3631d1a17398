#include "support/mock_collector.h"

#include "base/clock.h"
#include "base/keys.h"
#include "base/scoped.h"
#include "support/batches.h"

#include <arpa/inet.h>
#include <sys/socket.h>

typedef struct {
    Mock *mock;
    int fd;
    GThread *thread;
} Connection;

static bool has_batch(const Mock *mock, const Batch *batch)
{
    EACH_POINTER (Batch, kept, mock->batches)
        if (kept->device == batch->device && kept->sequence == batch->sequence)
            return true;
    return false;
}

static int store(Mock *mock, const char *body, size_t size)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Parcel) parcel = wire_open(body, size, &error);
    if (!parcel)
        return error->code;
    GByteArray *kept = g_hash_table_lookup(mock->dictionaries, (void *)parcel->stream);
    if (!kept)
        g_hash_table_insert(mock->dictionaries, (void *)parcel->stream, kept = g_byte_array_new());
    g_autoptr(GBytes) dictionary = g_bytes_new(kept->data, kept->len);
    g_autoptr(GBytes) addition = NULL;
    g_autoptr(Batch) batch = wire_decode(parcel, dictionary, &addition, &error);
    if (!batch)
        return error->code;
    if (kept->len == parcel->dictionary_bytes)
        g_byte_array_append(kept, g_bytes_get_data(addition, NULL), g_bytes_get_size(addition));
    keep_rows(mock->rows, batch->digest);
    mock->frames_received += batch->digest->frames->len;
    if (!has_batch(mock, batch))
        g_ptr_array_add(mock->batches, g_steal_pointer(&batch));
    return WIRE_STORED;
}

static void answer_get(Mock *mock, GString *reply)
{
    g_autoptr(GBytes) list = wire_encode_held(mock->held);
    g_autofree char *tag = wire_etag(list);
    bool is_unchanged = strstr(mock->last_head, tag);
    g_string_append_c(mock->requests, is_unchanged ? 'g' : 'G');
    if (is_unchanged) {
        g_string_assign(reply, "HTTP/1.1 304 X\r\n\r\n");
        return;
    }
    g_string_printf(reply, "HTTP/1.1 200 X\r\netag: %s\r\nContent-Length: %zu\r\n\r\n", tag, g_bytes_get_size(list));
    g_string_append_len(reply, g_bytes_get_data(list, NULL), (gssize)g_bytes_get_size(list));
}

/* False to reset the connection. */
static bool answer_post(Mock *mock, const char *body, size_t size, GString *reply)
{
    g_string_append_c(mock->requests, 'P');
    g_array_append_vals(mock->post_times_ns, &(int64_t){clock_now_ns()}, 1);
    int action = mock->script.length ? GPOINTER_TO_INT(g_queue_pop_head(&mock->script)) : mock->usual;
    int status = action == 0 || action == MOCK_STORE_AND_RESET ? store(mock, body, size) : action;
    if (status == WIRE_STORED)
        g_string_assign(reply, "HTTP/1.1 204 X\r\n\r\n");
    else if (action != MOCK_STALL)
        g_string_printf(reply, "HTTP/1.1 %d X\r\nRetry-After: %d\r\nLocation: /\r\nContent-Length: 6\r\n\r\nno\033[m\n",
                        status, mock->retry_after_s);
    return action != MOCK_RESET && action != MOCK_STORE_AND_RESET;
}

static bool answer(Connection *connection, const GString *request, size_t head_size)
{
    Mock *mock = connection->mock;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&mock->lock);
    g_autoptr(GString) reply = g_string_new(NULL);
    mock->bytes_in += request->len;
    g_free(mock->last_head);
    mock->last_head = g_strndup(request->str, head_size);
    if (g_str_has_prefix(request->str, "GET "))
        answer_get(mock, reply);
    else if (!answer_post(mock, request->str + head_size, request->len - head_size, reply))
        return false;
    mock->bytes_out += reply->len;
    return send(connection->fd, reply->str, reply->len, MSG_NOSIGNAL) == (ssize_t)reply->len;
}

static void *converse(void *data)
{
    Connection *connection = data;
    g_autoptr(GString) request = g_string_new(NULL);
    char bytes[4096];
    for (ssize_t got; (got = read(connection->fd, bytes, sizeof bytes)) > 0;) {
        const char *end = strstr(g_string_append_len(request, bytes, got)->str, "\r\n\r\n");
        if (!end)
            continue;
        size_t head_size = end - request->str + strlen("\r\n\r\n");
        const char *length = g_strstr_len(request->str, (gssize)head_size, "Content-Length:");
        if (length && request->len < head_size + g_ascii_strtoull(strchr(length, ':') + 1, NULL, 10))
            continue;
        if (!answer(connection, request, head_size))
            break;
        g_string_truncate(request, 0);
    }
    setsockopt(connection->fd, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1}, sizeof(struct linger));
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&connection->mock->lock);
    fd_close(&connection->fd);
    return NULL;
}

static void *listen_on(void *data)
{
    Mock *mock = data;
    g_autoptr(GPtrArray) connections = g_ptr_array_new_with_free_func(g_free);
    for (int fd; (fd = accept4(mock->listener, NULL, NULL, SOCK_CLOEXEC)) >= 0;) {
        Connection *connection = g_memdup2(&(Connection){mock, fd, NULL}, sizeof(Connection));
        connection->thread = g_thread_new("mock", converse, connection);
        g_ptr_array_add(connections, connection);
    }
    /* A test that failed has left its sender connected. */
    EACH_POINTER (Connection, connection, connections) {
        g_mutex_lock(&mock->lock);
        shutdown(connection->fd, SHUT_RDWR);
        g_mutex_unlock(&mock->lock);
        g_thread_join(connection->thread);
    }
    return NULL;
}

Mock *mock_new(void)
{
    Mock *mock = g_new0(Mock, 1);
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    mock->listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (bind(mock->listener, (struct sockaddr *)&address, size) != 0 || listen(mock->listener, SOMAXCONN) != 0 ||
        getsockname(mock->listener, (struct sockaddr *)&address, &size) != 0)
        g_error("cannot listen on loopback");
    mock->url = g_strdup_printf("http://127.0.0.1:%d", ntohs(address.sin_port));
    mock->held = g_array_new(FALSE, FALSE, sizeof(HeldPhase));
    mock->batches = g_ptr_array_new_with_free_func((GDestroyNotify)batch_free);
    mock->rows = digest_new();
    mock->dictionaries = g_hash_table_new_full(pair_hash, NULL, NULL, (GDestroyNotify)g_byte_array_unref);
    mock->post_times_ns = g_array_new(FALSE, FALSE, sizeof(int64_t));
    mock->requests = g_string_new(NULL);
    mock->thread = g_thread_new("mock", listen_on, mock);
    return mock;
}

void mock_free(Mock *mock)
{
    shutdown(mock->listener, SHUT_RDWR);
    g_thread_join(mock->thread);
    close(mock->listener);
    g_queue_clear(&mock->script);
    g_array_unref(mock->held);
    g_ptr_array_unref(mock->batches);
    digest_free(mock->rows);
    g_hash_table_unref(mock->dictionaries);
    g_array_unref(mock->post_times_ns);
    g_string_free(mock->requests, TRUE);
    g_free(mock->last_head);
    g_free(mock->url);
    g_free(mock);
}

void mock_set_usual(Mock *mock, int usual)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&mock->lock);
    mock->usual = usual;
}

guint mock_posts(Mock *mock)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&mock->lock);
    return mock->post_times_ns->len;
}
