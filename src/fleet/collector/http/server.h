/* An HTTP server that bounds what a client may cost: its rate, its bodies and its time. A few threads of its own serve
 * all connections, so handlers must not block them. */
#pragma once

#include "fleet/collector/http/clients.h"
#include "fleet/collector/http/exchange.h"

typedef struct {
    Address address;
    const char *certificate_path, *key_path; /* in PEM; both NULL for plain HTTP */
    uint64_t most_requests_per_s;            /* of one address */
    size_t most_held_bytes;                  /* of all bodies together */

    /* The headers have come. It either answers, or sets the exchange's route and most_body_bytes. */
    void (*admit)(Exchange *exchange, void *data);
    /* The body has come too. It answers, or leaves that to another thread. */
    void (*serve)(Exchange *exchange, void *data);
    void *data;
} ServerOptions;

typedef struct Server Server;

Server *server_start(const ServerOptions *options, GError **error);
const char *server_url(const Server *server);

/* Call it every second or so. */
void server_tick(Server *server);

uint64_t server_answers(const Server *server, unsigned status);
ClientTally server_clients(const Server *server);

/* Refuses new requests, and waits for so long at most until those under way have been answered. */
void server_drain(Server *server, int64_t patience_ns);
/* Waits for every answer. */
void server_stop(Server *server);
