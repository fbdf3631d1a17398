/* The server that a fleet sends its batches to, and that merges them. It works on threads of its own. */
#pragma once

#include "fleet/collector/http/access.h"
#include "fleet/collector/store.h"

typedef struct {
    Address address;
    const char *certificate_path, *key_path; /* both NULL for plain HTTP */
    Tokens tokens;
    StoreOptions store;
    int64_t retention_ns; /* or NEVER */
    uint64_t most_requests_per_s;
    uint64_t most_debug_file_bytes;
    void (*complain)(const GError *error); /* of the store's failures, from any thread */
} CollectorOptions;

typedef struct Collector Collector;

/* The options must outlive it. */
Collector *collector_start(const CollectorOptions *options, GError **error);
const char *collector_url(const Collector *collector);
const char *collector_store_name(const Collector *collector);

/* Call it every second or so. */
void collector_tick(Collector *collector);

/* Gives the requests under way some seconds to finish. */
void collector_stop(Collector *collector);
