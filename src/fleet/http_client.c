#include "fleet/http_client.h"

#include "base/clock.h"
#include "base/text.h"
#include "fleet/curl_library.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <unistd.h>

#define USUAL_STALL_NS (30 * SECONDS)
#define LONGEST_RETRY_AFTER_S INT32_MAX

struct HttpClient {
    const CurlLibrary *curl;
    CURL *easy;
    CURLM *multi; /* unlike a plain transfer, it can be woken */
    char *base_url;
    char *shown_url;
    bool uses_tls, is_loopback;
    int64_t stall_ns;
    int64_t moved_ns; /* when a byte last came or went */
    atomic_bool is_aborted;
    HttpTraffic traffic;
    char cause[CURL_ERROR_SIZE];
};

typedef struct {
    HttpReply *reply;
    size_t most_bytes;
    bool is_too_long;
} Download;

/* NULL if the URL has no such part. */
static char *url_part(const HttpClient *client, CURLU *url, CURLUPart which)
{
    char *part = NULL;
    client->curl->url_get(url, which, &part, 0);
    char *copy = g_strdup(part);
    client->curl->free(part);
    return copy;
}

static char *url_without_last_slash(const HttpClient *client, CURLU *url)
{
    char *text = url_part(client, url, CURLUPART_URL);
    while (g_str_has_suffix(text, "/"))
        text[strlen(text) - 1] = '\0';
    return text;
}

static bool host_is_loopback(const char *host)
{
    struct in_addr address;
    return g_ascii_strcasecmp(host, "localhost") == 0 || g_str_equal(host, "[::1]") ||
           (inet_pton(AF_INET, host, &address) == 1 && ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET);
}

static bool take_url(HttpClient *client, CURLU *url, const char *text)
{
    g_autofree char *full = g_strconcat(strstr(text, "://") ? "" : "http://", text, NULL);
    if (strpbrk(full, "?#") || client->curl->url_set(url, CURLUPART_URL, full, 0) != CURLUE_OK)
        return false;
    g_autofree char *scheme = url_part(client, url, CURLUPART_SCHEME);
    g_autofree char *host = url_part(client, url, CURLUPART_HOST);
    client->uses_tls = g_str_equal(scheme, "https");
    if (!host || !(client->uses_tls || g_str_equal(scheme, "http")))
        return false;
    client->is_loopback = host_is_loopback(host);
    client->base_url = url_without_last_slash(client, url);
    client->curl->url_set(url, CURLUPART_USER, NULL, 0);
    client->curl->url_set(url, CURLUPART_PASSWORD, NULL, 0);
    client->shown_url = url_without_last_slash(client, url);
    return true;
}

/* The message leaves the URL out, since it may hold a password. */
static bool parse_url(HttpClient *client, const char *text, GError **error)
{
    CURLU *url = client->curl->url();
    bool is_taken = take_url(client, url, text);
    client->curl->url_cleanup(url);
    return is_taken ||
           fail(error, SONDE_ERROR_USAGE, "the URL is not valid; write it as http://HOST:PORT or https://HOST:PORT");
}

static curl_socket_t open_socket(G_GNUC_UNUSED void *data, G_GNUC_UNUSED curlsocktype purpose,
                                 struct curl_sockaddr *address)
{
    return socket(address->family, address->socktype | SOCK_CLOEXEC, address->protocol);
}

static int count_traffic(G_GNUC_UNUSED CURL *easy, curl_infotype type, G_GNUC_UNUSED char *bytes, size_t size,
                         void *data)
{
    HttpClient *client = data;
    if (type == CURLINFO_HEADER_OUT || type == CURLINFO_DATA_OUT)
        client->traffic.bytes_sent += size;
    else if (type == CURLINFO_HEADER_IN || type == CURLINFO_DATA_IN)
        client->traffic.bytes_received += size;
    else
        return 0;
    client->moved_ns = clock_now_ns();
    return 0;
}

static size_t take_body(char *bytes, G_GNUC_UNUSED size_t one, size_t size, void *data)
{
    Download *download = data;
    download->is_too_long = size > download->most_bytes - download->reply->body->len;
    if (download->is_too_long)
        return 0;
    g_string_append_len(download->reply->body, bytes, (gssize)size);
    return size;
}

static size_t take_header(char *line, G_GNUC_UNUSED size_t one, size_t size, void *data)
{
    HttpReply *reply = data;
    size_t name_size = strlen("ETag:");
    if (!reply->etag && size > name_size && g_ascii_strncasecmp(line, "ETag:", name_size) == 0)
        reply->etag = g_strstrip(g_strndup(line + name_size, size - name_size));
    return size;
}

#define SET(option, value) client->curl->easy_setopt(client->easy, option, value)

static void configure(HttpClient *client, const char *ca_file)
{
    SET(CURLOPT_NOSIGNAL, 1L);
    SET(CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    SET(CURLOPT_ERRORBUFFER, client->cause);
    SET(CURLOPT_OPENSOCKETFUNCTION, open_socket);
    SET(CURLOPT_WRITEFUNCTION, take_body);
    SET(CURLOPT_HEADERFUNCTION, take_header);
    SET(CURLOPT_DEBUGFUNCTION, count_traffic);
    SET(CURLOPT_DEBUGDATA, client);
    SET(CURLOPT_VERBOSE, 1L);
    SET(CURLOPT_CONNECTTIMEOUT_MS, (long)(client->stall_ns / MILLISECONDS));
#if CURL_AT_LEAST_VERSION(7, 87, 0)
    SET(CURLOPT_QUICK_EXIT, 1L); /* giving up then doesn't wait for a name's look-up to end */
#endif
    if (client->is_loopback)
        SET(CURLOPT_PROXY, "");
    if (ca_file) {
        g_autofree char *path = g_canonicalize_filename(ca_file, NULL);
        SET(CURLOPT_CAINFO, path);
        SET(CURLOPT_CAPATH, NULL);
    }
}

/* libcurl opens a pair of sockets for waking, and would let them pass an exec. They get the lowest free numbers. */
static CURLM *multi_new(const CurlLibrary *curl)
{
    int lowest[2] = {-1, -1};
    if (pipe2(lowest, O_CLOEXEC) == 0) {
        close(lowest[0]);
        close(lowest[1]);
    }
    CURLM *multi = curl->multi_init();
    fcntl(lowest[0], F_SETFD, FD_CLOEXEC);
    fcntl(lowest[1], F_SETFD, FD_CLOEXEC);
    return multi;
}

HttpClient *http_client_new(const HttpOptions *options, GError **error)
{
    if (options->ca_file && eaccess(options->ca_file, R_OK) != 0) {
        fail_errno(error, "cannot read the CA file %s", options->ca_file);
        return NULL;
    }
    const CurlLibrary *curl = curl_library(error);
    if (!curl)
        return NULL;
    g_autoptr(HttpClient) client = g_new0(HttpClient, 1);
    client->curl = curl;
    client->stall_ns = options->stall_ns ?: USUAL_STALL_NS;
    client->easy = curl->easy_init();
    client->multi = multi_new(curl);
    if (!parse_url(client, options->url, error))
        return NULL;
    configure(client, options->ca_file);
    return g_steal_pointer(&client);
}

void http_client_free(HttpClient *client)
{
    client->curl->easy_cleanup(client->easy);
    client->curl->multi_cleanup(client->multi);
    g_free(client->base_url);
    g_free(client->shown_url);
    g_free(client);
}

const char *http_client_url(const HttpClient *client)
{
    return client->shown_url;
}

bool http_client_is_private(const HttpClient *client)
{
    return client->uses_tls || client->is_loopback;
}

/* A name with no value takes away a header that libcurl would add. The caller's come first, and so prevail. */
static struct curl_slist *list_headers(const HttpClient *client, const char *const *given)
{
    struct curl_slist *headers = NULL;
    for (; given && *given; given++)
        headers = client->curl->slist_append(headers, *given);
    const char *unwanted[] = {"Accept:", "Content-Type:", "Expect:"};
    for (size_t i = 0; i < G_N_ELEMENTS(unwanted); i++)
        headers = client->curl->slist_append(headers, unwanted[i]);
    return headers;
}

static void prepare(HttpClient *client, const HttpRequest *request, Download *download)
{
    g_autofree char *url = g_strconcat(client->base_url, request->path, NULL);
    SET(CURLOPT_URL, url);
    SET(CURLOPT_TIMEOUT_MS, (long)(request->timeout_ns / MILLISECONDS));
    SET(CURLOPT_WRITEDATA, download);
    SET(CURLOPT_HEADERDATA, download->reply);
    SET(CURLOPT_HTTPGET, 1L);
    if (request->body) {
        SET(CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)g_bytes_get_size(request->body));
        SET(CURLOPT_POSTFIELDS, g_bytes_get_data(request->body, NULL) ?: "");
    }
    client->cause[0] = '\0';
    client->moved_ns = clock_now_ns();
}

/* Returns why it failed, or NULL. */
static const char *transfer(HttpClient *client)
{
    const CurlLibrary *curl = client->curl;
    for (int running = 0, queued = 0; !client->is_aborted;) {
        if (curl->multi_perform(client->multi, &running) != CURLM_OK)
            return "libcurl failed";
        const CURLMsg *done = curl->multi_info_read(client->multi, &queued);
        if (done && done->data.result == CURLE_OK)
            return NULL;
        if (done)
            return *client->cause ? client->cause : curl->easy_strerror(done->data.result);
        int64_t left_ns = client->moved_ns + client->stall_ns - clock_now_ns();
        if (left_ns <= 0)
            return "it timed out";
        curl->multi_poll(client->multi, NULL, 0, (int)MIN(left_ns / MILLISECONDS + 1, INT_MAX), NULL);
    }
    return "the request was given up";
}

static void read_status(const HttpClient *client, HttpReply *reply)
{
    long status = 0;
    curl_off_t retry_after_s = 0;
    client->curl->easy_getinfo(client->easy, CURLINFO_RESPONSE_CODE, &status);
    client->curl->easy_getinfo(client->easy, CURLINFO_RETRY_AFTER, &retry_after_s);
    reply->status = (int)status;
    reply->retry_after_ns = CLAMP(retry_after_s, 0, LONGEST_RETRY_AFTER_S) * SECONDS;
}

HttpReply *http_client_send(HttpClient *client, const HttpRequest *request, GError **error)
{
    g_autoptr(HttpReply) reply = g_new0(HttpReply, 1);
    reply->body = g_string_new(NULL);
    Download download = {reply, .most_bytes = request->most_reply_bytes};
    struct curl_slist *headers = list_headers(client, request->headers);
    SET(CURLOPT_HTTPHEADER, headers);
    prepare(client, request, &download);
    client->curl->multi_add_handle(client->multi, client->easy);
    const char *cause = transfer(client);
    g_autofree char *shown = cause ? text_printable(download.is_too_long ? "the reply is too long" : cause) : NULL;
    read_status(client, reply);
    client->curl->multi_remove_handle(client->multi, client->easy);
    client->curl->slist_free_all(headers);
    if (!shown)
        return g_steal_pointer(&reply);
    fail(error, SONDE_ERROR_FAILED, "no answer from %s: %s", client->shown_url, shown);
    return NULL;
}

void http_reply_free(HttpReply *reply)
{
    g_string_free(reply->body, TRUE);
    g_free(reply->etag);
    g_free(reply);
}

void http_client_abort(HttpClient *client)
{
    client->is_aborted = true;
    client->curl->multi_wakeup(client->multi);
}

HttpTraffic http_client_traffic(const HttpClient *client)
{
    return client->traffic;
}
