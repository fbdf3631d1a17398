/* A request and its answer. It belongs to the server, and one thread at a time may use it until it is answered. */
#pragma once

#include "base/error.h"
#include "fleet/collector/http/address.h"

typedef enum {
    HTTP_OK = 200,
    HTTP_NO_CONTENT = 204,
    HTTP_NOT_MODIFIED = 304,
    HTTP_BAD_REQUEST = 400,
    HTTP_UNAUTHORIZED = 401,
    HTTP_FORBIDDEN = 403,
    HTTP_NOT_FOUND = 404,
    HTTP_BAD_METHOD = 405,
    HTTP_TOO_LARGE = 413,
    HTTP_UNACCEPTABLE = 422,
    HTTP_TOO_OFTEN = 429,
    HTTP_UNAVAILABLE = 503,
    HTTP_STATUS_LIMIT = 600,
} HttpStatus;

typedef struct {
    const char *method, *path;
    GByteArray *body;
    size_t most_body_bytes; /* these two are for the handler to set, once it has seen the headers */
    const void *route;

    /* The rest is private to this folder. */
    struct MHD_Connection *connection;
    struct MHD_Response *response;
    unsigned status;
    GPtrArray *answer_headers; /* names and values in turn */
    size_t answer_bytes, discarded_bytes;
    bool is_suspended;
} Exchange;

/* NULL if there is none. */
const char *exchange_header(const Exchange *exchange, const char *name);

/* The query's names and values in turn, up to a NULL. */
GStrv exchange_parameters(const Exchange *exchange);

void exchange_add_header(Exchange *exchange, const char *name, const char *value);

/* Each of these is the last use of the exchange. `type` and `body` may be NULL. */
void exchange_answer(Exchange *exchange, unsigned status, const char *type, GBytes *body);
void exchange_say(Exchange *exchange, unsigned status, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* The code of a WIRE_ERROR is the status. Bad usage is the client's fault, and anything else the collector's. */
void exchange_fail(Exchange *exchange, const GError *error);
