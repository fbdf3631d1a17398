/* The whole of `sonde watch`. */
#pragma once

#include "phase/lookout.h"
#include "phase/watcher.h"

/* Where batches go. See fleet/sender.h for what the two do. */
typedef struct {
    void (*submit)(void *data, Digest *digest, int64_t start_ns, int64_t duration_ns);
    GArray *(*take_held)(void *data); /* may be NULL */
    void *data;
} Outlet;

typedef struct {
    WatcherOptions watcher;
    LookoutOptions lookout;
    bool keeps_offsets;
    bool counts_calls;
    bool keeps_profile; /* in the session's draft */
    int64_t batch_ns;
    const Outlet *outlet; /* may be NULL */
} WatchOptions;

bool watch_run(Session *session, const WatchOptions *options, GError **error);
