/* Deletes what is older than a collector keeps. The retention is NEVER where it keeps everything. */
#pragma once

#include "fleet/collector/metrics.h"
#include "fleet/collector/store.h"

/* The oldest start of a batch that is kept, and the oldest piece of a dictionary that may be used. */
int64_t retention_oldest_batch_ns(int64_t retention_ns, int64_t now_ns);
int64_t retention_oldest_piece_ns(int64_t retention_ns, int64_t now_ns);

/* Batches may come meanwhile, and other collectors may do the same. */
bool retention_sweep(Store *store, int64_t retention_ns, int64_t now_ns, GError **error);

/* A thread that sweeps at once, and then from time to time. */
typedef struct Sweeper Sweeper;

Sweeper *sweeper_new(const StoreOptions *store, int64_t retention_ns, Metrics *metrics, GError **error);
void sweeper_free(Sweeper *sweeper);
