#include "fleet/collector/clickhouse/cluster.h"

#include "base/scoped.h"

/* Without the first, an error that comes late would come after a status of 200. */
#define SETTINGS "wait_end_of_query=1&insert_distributed_sync=1&default_format=RowBinary"

enum {
    MOST_REPLY_BYTES = 1 << 30,
    MOST_COMPLAINT_BYTES = 400,
};

/* Declares `name` as the text that the enclosing function's format and arguments make. */
#define FORMATTED(name, format)                                                                                        \
    va_list arguments;                                                                                                 \
    va_start(arguments, format);                                                                                       \
    g_autoptr(GString) name = g_string_new(NULL); /* NOLINT(bugprone-macro-parentheses) */                             \
    g_string_vprintf(name, format, arguments);                                                                         \
    va_end(arguments)

static GBytes *send_to(Cluster *cluster, HttpClient *server, const GString *statement)
{
    if (cluster->failure)
        return NULL;
    g_autofree char *path =
        g_strconcat("/?" SETTINGS, cluster->database ? "&database=" : NULL, cluster->database, NULL);
    g_autoptr(GBytes) body = g_bytes_new_static(statement->str, statement->len);
    HttpRequest request = {path, (const char *[]){cluster->authorization, NULL}, body,
                           .most_reply_bytes = MOST_REPLY_BYTES};
    g_autoptr(GError) fault = NULL;
    g_autoptr(HttpReply) reply = http_client_send(server, &request, &fault);
    if (reply && reply->status == WIRE_OK) {
        GBytes *rows = g_string_free_to_bytes(reply->body);
        reply->body = g_string_new(NULL);
        return rows;
    }
    if (reply)
        fail(&cluster->failure, SONDE_ERROR_FAILED, "ClickHouse at %s answered %d: %.*s", http_client_url(server),
             reply->status, MOST_COMPLAINT_BYTES, g_strstrip(g_strdelimit(reply->body->str, "\n", ' ')));
    else
        fail(&cluster->failure, SONDE_ERROR_FAILED, "ClickHouse: %s", fault->message);
    return NULL;
}

static Rows ask_first_server(Cluster *cluster, const GString *query)
{
    Rows rows = {cluster, .bytes = send_to(cluster, cluster->servers->pdata[0], query)};
    if (rows.bytes)
        rows.reader.bytes = g_bytes_get_data(rows.bytes, &rows.reader.left);
    return rows;
}

Rows cluster_select(Cluster *cluster, const char *format, ...)
{
    FORMATTED(query, format);
    return ask_first_server(cluster, query);
}

uint64_t cluster_count(Cluster *cluster, const char *format, ...)
{
    FORMATTED(query, format);
    g_auto(Rows) rows = ask_first_server(cluster, query);
    uint64_t count = take_number(&rows);
    rows_end(&rows);
    return count;
}

void cluster_run_everywhere(Cluster *cluster, const char *format, ...)
{
    FORMATTED(statement, format);
    EACH_POINTER (HttpClient, server, cluster->servers)
        g_bytes_unref(send_to(cluster, server, statement));
}

GString *insertion_new(const char *table)
{
    GString *insertion = g_string_new(NULL);
    g_string_printf(insertion, "INSERT INTO %s FORMAT RowBinary\n", table);
    return insertion;
}

void cluster_insert(Cluster *cluster, GString *insertion)
{
    if (insertion->len > strcspn(insertion->str, "\n") + 1) {
        g_auto(Rows) none = ask_first_server(cluster, insertion);
        rows_end(&none);
    }
    g_string_free(insertion, TRUE);
}

bool cluster_finish(Cluster *cluster, GError **error)
{
    if (!cluster->failure)
        return true;
    g_propagate_error(error, g_steal_pointer(&cluster->failure));
    return false;
}
