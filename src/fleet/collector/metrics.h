/* What a collector counts of its own work, and how it tells of trouble. Any thread may call it. */
#pragma once

#include "fleet/collector/http/server.h"

#include <stdatomic.h>

typedef enum {
    METRIC_BATCHES,
    METRIC_RETRIES,
    METRIC_BATCH_BYTES,
    METRIC_BATCHES_DROPPED,
    METRIC_COMMITS,
    METRIC_COMMIT_NS,
    METRIC_MERGES,
    METRIC_MERGE_NS,
    METRIC_SWEEPS,
    METRIC_STORE_FAILURES,
    METRIC_COUNT,
} Metric;

typedef struct {
    atomic_uint_least64_t counts[METRIC_COUNT];
    void (*complain)(const GError *error);
    atomic_int_least64_t quiet_until_ns;
} Metrics;

/* Counts a failure of the store, and complains of it unless it has just done so. */
void metrics_note_failure(Metrics *metrics, const GError *error);

/* In Prometheus's text format. */
GBytes *metrics_text(const Metrics *metrics, const Server *server);
