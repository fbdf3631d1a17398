/* Where a collector keeps what it is sent. A Store is one connection to SQLite or to ClickHouse, for one thread at a
 * time; any number may be open on the same data.
 *
 * Modules, functions and frames are **definitions**. They follow from their keys, so all services share them, and each
 * carries the last day on which it was brought or found in use. */
#pragma once

#include "fleet/collector/merge.h"
#include "fleet/wire.h"

enum {
    STORE_VERSION = 1,
    MOST_HELD_PHASES = 256,
};

typedef struct {
    const char *folder;   /* for SQLite */
    char *const *urls;    /* for ClickHouse, or NULL: one for each server */
    const char *database; /* the rest go with those, and all but this may be NULL */
    const char *cluster;
    const char *ca_file;
    const char *credentials; /* USER:PASSWORD */
} StoreOptions;

/* A batch as it came. */
typedef struct {
    Batch *batch;
    uint64_t body_bytes;
    int64_t received_ns;
    uint64_t stream; /* these three are its piece of a dictionary, which may be empty */
    uint64_t offset;
    GBytes *addition;
    size_t plain_bytes; /* of the body, decompressed */
    bool is_retry;      /* the store sets it */
} Delivery;

typedef enum {
    DEFINITION_FRAME,
    DEFINITION_FUNCTION,
    DEFINITION_MODULE,
} DefinitionKind;

/* A device, with one of the sources under which it has sent. */
typedef struct {
    Source source;
    uint64_t device;
    int64_t last_start_ns;
} Sighting;

typedef struct {
    char build_id[2 * WIRE_MOST_BUILD_ID_BYTES + 1];
    int64_t received_ns;
    uint64_t bytes;
} DebugFile;

typedef struct Store Store;

typedef struct {
    int64_t group_ns; /* it should not be given groups of batches more often than this for long */

    /* Creates what is missing, and refuses what is foreign or newer. One connection does it, before others open. */
    bool (*prepare)(Store *store, GError **error);
    bool (*ping)(Store *store, GError **error);
    /* From any thread: what is under way fails soon, and so does all that follows. */
    void (*abort)(Store *store);
    void (*close)(Store *store);

    /* `deliveries` points at Delivery. After a failure some may be in, each whole. */
    bool (*add)(Store *store, const GPtrArray *deliveries, GError **error);
    /* Calls dictionary_extend() for the pieces that have come since then, by offset. */
    bool (*read_dictionary)(Store *store, uint64_t stream, int64_t since_ns, GByteArray *dictionary, GError **error);
    /* Calls held_add_bucket() for the MOST_HELD_PHASES that were used last, the latest first. */
    bool (*read_held)(Store *store, const Source *source, GArray *held, GError **error);
    bool (*read_sightings)(Store *store, GArray *sightings, GError **error);

    /* Fills all of the merge but the definitions. */
    bool (*read_sums)(Store *store, const Selection *selection, Merge *merge, GError **error);
    /* Adds those of the keys that it has, in any order, and may add other frames that the selection is likely to need.
     */
    bool (*read_definitions)(Store *store, const Selection *selection, DefinitionKind kind, const GArray *keys,
                             Digest *found, GError **error);

    bool (*put_debug_file)(Store *store, const DebugFile *file, const void *bytes, GError **error);
    bool (*list_debug_files)(Store *store, GArray *files, GError **error);
    /* The latest with that build id. The bytes stay empty if there is none. */
    bool (*read_debug_file)(Store *store, const char *build_id, GByteArray *bytes, GError **error);
    bool (*drop_debug_file)(Store *store, const DebugFile *file, GError **error);

    bool (*drop_pieces)(Store *store, int64_t before_ns, GError **error);
    /* Those that started before then, and the details and calls of the phases that no other names. */
    bool (*drop_batches)(Store *store, int64_t before_ns, GError **error);
    bool (*has_definitions)(Store *store, int64_t before_day, bool *has_any, GError **error);
    bool (*renew_definitions)(Store *store, const Source *user, const Digest *digest, int64_t day, GError **error);
    bool (*drop_definitions)(Store *store, int64_t before_day, GError **error);
} StoreMethods;

struct Store {
    const StoreMethods *methods;
    char *name; /* for messages: it has no credentials */
};

/* The options must outlive it. */
Store *store_open(const StoreOptions *options, GError **error);
void store_close(Store *store);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Store, store_close)

/* The sums, with the definitions that they refer to. */
Merge *store_merge(Store *store, const Selection *selection, GError **error);

/* These two return arrays of Sighting and DebugFile. */
GArray *store_sightings(Store *store, GError **error);
GArray *store_debug_files(Store *store, GError **error);

/* The rest is for the implementations. */

Store *sqlite_store_open(const StoreOptions *options, GError **error);
Store *clickhouse_store_open(const StoreOptions *options, GError **error);

bool store_check_version(const Store *store, int64_t version, GError **error);

/* A piece that doesn't start where the dictionary ends is left out. */
void dictionary_extend(GByteArray *dictionary, uint64_t offset, const void *bytes, size_t size);

/* A phase's buckets come together. */
void held_add_bucket(GArray *held, Key phase, uint64_t bucket, double samples);

/* The keys of the phases that a digest names, each once, and without NO_PHASE. */
GArray *phases_named(const Digest *digest);
