/* What a device sends at a time: a digest, and whose it is. */
#pragma once

#include "base/error.h"
#include "digest/digest.h"

enum {
    MOST_LABELS = 16,
    MOST_NAME_BYTES = 128, /* of a service, a version, or a label's key or value */
};

typedef struct {
    char *service;
    char *version;
    char **labels; /* "KEY=VALUE", sorted, each key once; never NULL */
} Source;

/* Checks what a user or a device gave: the limits above, and valid UTF-8. Sorts the labels. */
bool source_check(Source *source, GError **error);
Source source_copy(const Source *source);
void source_clear(Source *source);

typedef struct {
    Source source;
    uint64_t device;   /* random; with the sequence, it makes a retry known as one */
    uint64_t sequence; /* from 1 */
    int64_t start_unix_ns;
    int64_t duration_ns; /* by a monotonic clock */
    uint64_t dropped;    /* batches that the device has lost since the last one that was acknowledged */
    Digest *digest;
} Batch;

void batch_free(Batch *batch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Batch, batch_free)
