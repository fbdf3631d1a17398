/* Keeps batches in a spool on disk, and sends them to a collector from a thread of its own. That thread sleeps while
 * there is nothing to send. Call these from one thread; only closing waits for the network. */
#pragma once

#include "digest/held.h"
#include "fleet/batch.h"

typedef struct {
    const char *url;
    const char *token;   /* these two may be NULL */
    const char *ca_file; /* to trust in place of the system's authorities */
    const char *spool_dir;
    uint64_t most_spool_bytes;
    const Source *source;
    bool ignores_held;       /* sends every detail, whatever the collector has */
    bool allows_clear_token; /* lets the token go without TLS to an address that is not loopback */
    int64_t first_retry_ns;  /* it doubles with each failure; 0 means 1 s */
    int64_t stall_ns;        /* a request in which nothing moves for so long fails; 0 means 30 s */
} SenderOptions;

typedef struct Sender Sender;

/* Fails for a bad URL or an unusable spool, but not for a collector that is down. It starts to send what an earlier run
 * left in the spool, and asks which phases are held. Fork the command first: while libcurl looks a name up, it holds
 * two descriptors that would pass an exec. */
Sender *sender_new(const SenderOptions *options, GError **error);

/* Takes over the digest, and waits until it is on disk. `start_ns` is on the monotonic clock. */
void sender_submit(Sender *sender, Digest *digest, int64_t start_ns, int64_t duration_ns);

/* The collector's latest list of HeldPhase, or NULL if there is nothing new. A list is given only if it was made after
 * all that has been submitted was acknowledged or dropped, so a phase that it lacks has to be profiled again. */
GArray *sender_take_held(Sender *sender);

typedef struct {
    uint64_t bytes_sent; /* these two with HTTP's headers, and retries */
    uint64_t bytes_received;
    uint64_t batches_sent;
    uint64_t batches_dropped; /* for lack of room, or refused for good */
    uint64_t batches_spooled; /* that are still waiting */
    char *trouble;            /* why the last try failed or the last batch was dropped, or NULL; the caller frees it */
} SenderTally;

SenderTally sender_tally(Sender *sender);

/* Tries for at most this long to send what is left, and frees the sender. */
SenderTally sender_close(Sender *sender, int64_t patience_ns);
