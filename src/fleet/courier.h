/* A device's side of the protocol: it turns whole batches into a stream, and reads the answers. Every call but the
 * first and the last waits for the network. Use it from one thread at a time. */
#pragma once

#include "fleet/http_client.h"
#include "fleet/sender.h"

typedef struct Courier Courier;

typedef enum {
    DELIVERED,
    REJECTED, /* for good */
    REFUSED,  /* until someone mends the token, the URL or the collector */
    CHOKED,   /* the collector failed, perhaps over this very batch */
    DELAYED,  /* no answer came, or the collector is busy */
} Verdict;

typedef struct {
    Verdict verdict;
    char *reason; /* unless it was delivered; the caller frees it */
    int64_t retry_after_ns;
    uint64_t drops_reported;
} Outcome;

/* The client stays the caller's. */
Courier *courier_new(HttpClient *client, const SenderOptions *options, GError **error);

/* Until a batch is delivered, a call with the same device and sequence sends the same bytes. */
Outcome courier_send(Courier *courier, const Batch *batch);

/* Whether the collector's list of phases may have changed enough to ask again. */
bool courier_wants_held(const Courier *courier);
Outcome courier_fetch_held(Courier *courier);
const GArray *courier_held(const Courier *courier);

void courier_free(Courier *courier);
