/* The ClickHouse store's connection, and its methods by file. Private to this folder.
 *
 * The first failure is kept, and later statements do nothing, so a method runs its statements and checks once. Rows go
 * both ways as RowBinary. */
#pragma once

#include "binary/reader.h"
#include "fleet/collector/store.h"
#include "fleet/http_client.h"

enum {
    KEYS_IN_A_QUERY = 5000 /* within the default max_query_size, even as pairs */
};

/* A format for a row of each item in a list with commas. ClickHouse takes many times as long to parse literals. */
#define SQL_ITEMS "arrayJoin(splitByChar(',', '%s'))"

typedef struct {
    Store store;
    const StoreOptions *options;
    GPtrArray *servers; /* HttpClient */
    char *authorization;
    const char *database; /* of statements; NULL while it may not exist */
    const char *local;    /* after a table's name, it makes that of one server's part */
    GError *failure;
} Cluster;

/* A reply. Taking a value that isn't there, or that no collector could have stored, is a failure of the cluster's. */
typedef struct {
    Cluster *cluster;
    GBytes *bytes;
    Reader reader;
} Rows;

void rows_clear(Rows *rows);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Rows, rows_clear)

Rows cluster_select(Cluster *cluster, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* The one value of a query, which must be a UInt64. */
uint64_t cluster_count(Cluster *cluster, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Without ZooKeeper there is no ON CLUSTER. */
void cluster_run_everywhere(Cluster *cluster, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* An insertion is a statement that rows are appended to. Sending frees it, and returns once each shard has its rows. */
GString *insertion_new(const char *table);
void cluster_insert(Cluster *cluster, GString *insertion);

bool cluster_finish(Cluster *cluster, GError **error);

/* Every column of fixed size has 64 bits, but for the hits of signatures. */
void put_number(GString *row, uint64_t number);
#define PUT_NUMBERS(row, ...)                                                                                          \
    put_numbers(row, (uint64_t[]){__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__}) / sizeof(uint64_t))
void put_numbers(GString *row, const uint64_t *numbers, size_t count);
void put_length(GString *row, uint64_t length);
void put_bytes(GString *row, const void *bytes, size_t size);
void put_text(GString *row, const char *text); /* NULL is stored as empty */

bool rows_remain(const Rows *rows);
void rows_require(Rows *rows, bool is_sound);
/* After the last row that there can be. */
void rows_end(Rows *rows);
uint64_t take_number(Rows *rows);
uint64_t take_length(Rows *rows);
int64_t take_time(Rows *rows);
double take_sum(Rows *rows);
Reader take_bytes(Rows *rows);
char *take_text(Rows *rows);

/* These give SQL, which the caller frees. */
char *sql_string(const char *text);
char *sql_of_release(const Source *source);
char *sql_of_keys(const GArray *keys, guint first); /* up to KEYS_IN_A_QUERY */

/* writing.c */
bool clickhouse_add(Store *store, const GPtrArray *deliveries, GError **error);
bool clickhouse_renew_definitions(Store *store, const Source *user, const Digest *digest, int64_t day, GError **error);
bool clickhouse_put_debug_file(Store *store, const DebugFile *file, const void *bytes, GError **error);

/* summing.c */
bool clickhouse_read_sums(Store *store, const Selection *selection, Merge *merge, GError **error);
bool clickhouse_read_held(Store *store, const Source *source, GArray *held, GError **error);

/* reading.c */
bool clickhouse_read_dictionary(Store *store, uint64_t stream, int64_t since_ns, GByteArray *dictionary,
                                GError **error);
bool clickhouse_read_sightings(Store *store, GArray *sightings, GError **error);
bool clickhouse_read_definitions(Store *store, const Selection *selection, DefinitionKind kind, const GArray *keys,
                                 Digest *found, GError **error);
bool clickhouse_list_debug_files(Store *store, GArray *files, GError **error);
bool clickhouse_read_debug_file(Store *store, const char *build_id, GByteArray *bytes, GError **error);

/* dropping.c */
bool clickhouse_drop_debug_file(Store *store, const DebugFile *file, GError **error);
bool clickhouse_drop_pieces(Store *store, int64_t before_ns, GError **error);
bool clickhouse_drop_batches(Store *store, int64_t before_ns, GError **error);
bool clickhouse_has_definitions(Store *store, int64_t before_day, bool *has_any, GError **error);
bool clickhouse_drop_definitions(Store *store, int64_t before_day, GError **error);
