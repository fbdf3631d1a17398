/* Keeps slow and idle clients from starving others. A client that the server waits for has a deadline, and when
 * connections or memory run short, the one that has been awaited longest is cut off. Any thread may call it. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct Clients Clients;
typedef struct Client Client;

Clients *clients_new(size_t most_clients, size_t most_held_bytes);
void clients_free(Clients *clients);

/* The socket must stay open until the client has left. */
Client *clients_join(Clients *clients, int fd);
void client_leave(Client *client);

/* The server waits for it from now, for so long. */
void client_await(Client *client, int64_t patience_ns);
/* It is the one who waits, and is safe meanwhile. */
void client_serve(Client *client);

/* Bytes of a request's body. False if there is no room, even without all the other slow clients. */
bool client_hold(Client *client, size_t bytes);
void client_release(Client *client);

void clients_cut_overdue(Clients *clients);

typedef struct {
    uint64_t open, cut;
} ClientTally;

ClientTally clients_tally(Clients *clients);
