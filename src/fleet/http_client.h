/* A blocking HTTP/1.1 client for one server. It keeps its connection, verifies TLS, and follows no redirect. libcurl is
 * loaded when the first client is made, so other commands don't wait for it. Use a client from one thread at a time. */
#pragma once

#include "base/error.h"

#include <stdint.h>

typedef struct {
    const char *url;     /* http or https, which is http if left out; with or without a path, a user and a password */
    const char *ca_file; /* to trust in place of the system's authorities, or NULL */
    int64_t stall_ns;    /* a request fails if connecting takes so long, or nothing moves for so long; 0 means 30 s */
} HttpOptions;

typedef struct HttpClient HttpClient;

/* Fails for a bad URL, an unreadable CA file or a missing libcurl. It connects to nothing yet. */
HttpClient *http_client_new(const HttpOptions *options, GError **error);
void http_client_free(HttpClient *client);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HttpClient, http_client_free)

/* The URL in one spelling, without a user, a password or a last slash: fit for messages. */
const char *http_client_url(const HttpClient *client);

/* Whether others can't read what is sent: it goes by TLS, or to loopback. */
bool http_client_is_private(const HttpClient *client);

typedef struct {
    const char *path;           /* appended to the URL: "/v1/phases?service=a", escaped already */
    const char *const *headers; /* "Name: value", up to a NULL; may be NULL */
    GBytes *body;               /* POST if there is one, and otherwise GET */
    size_t most_reply_bytes;    /* a longer body fails the request */
    int64_t timeout_ns;         /* for the whole request; 0 for none but the client's stall_ns */
} HttpRequest;

typedef struct {
    int status;
    GString *body;
    char *etag;             /* or NULL */
    int64_t retry_after_ns; /* or 0 */
} HttpReply;

/* Any status is a reply. NULL means that none came whole, and the server may or may not have acted. */
HttpReply *http_client_send(HttpClient *client, const HttpRequest *request, GError **error);
void http_reply_free(HttpReply *reply);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HttpReply, http_reply_free)

/* From any thread: the request under way fails at once, and so does every later one. */
void http_client_abort(HttpClient *client);

/* Since the client was made: headers and bodies, of failed requests too, without TLS's and TCP's own. */
typedef struct {
    uint64_t bytes_sent;
    uint64_t bytes_received;
} HttpTraffic;

HttpTraffic http_client_traffic(const HttpClient *client);
