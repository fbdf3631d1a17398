/* Opens the store, and makes its tables.
 *
 * There are no transactions. A batch is one row, and so are the details that it has of one phase. Each row has a random
 * `attempt`, and where a batch came twice, queries take its least. A device's rows share a shard, so each shard can
 * tell that by itself. The other tables hold facts that may be repeated. */
#include "base/clock.h"
#include "base/scoped.h"
#include "fleet/collector/clickhouse/cluster.h"

#define STALL_NS (120 * SECONDS)
#define GROUP_NS (250 * MILLISECONDS) /* each insertion leaves a part for ClickHouse to merge */

#define RELEASE "service String, version String, "
#define SAMPLED                                                                                                        \
    "detail Nested(stack UInt64, bucket UInt64, samples UInt64, weight_ns UInt64), "                                   \
    "counted Nested(callee UInt64, calls UInt64, cpu_ns UInt64)"

typedef struct {
    const char *name, *columns, *engine, *shard;
} Table;

/* `day` is when the row was written. */
static const Table tables[] = {
    {"format", "store_version UInt64", "ReplacingMergeTree ORDER BY store_version", "store_version"},
    {"batches",
     "day UInt64, " RELEASE "device UInt64, sequence UInt64, attempt UInt64, start_ns UInt64, duration_ns UInt64, "
     "dropped UInt64, body_bytes UInt64, labels Array(String), usage Nested(phase UInt64, family UInt64, "
     "intervals UInt64, profiled UInt64, cpu_ns UInt64, hits Array(UInt32)), " SAMPLED,
     "MergeTree PARTITION BY day ORDER BY (service, version, start_ns) SETTINGS index_granularity = 1024", "device"},
    {"receipts", "day UInt64, device UInt64, sequence UInt64, start_ns UInt64",
     "MergeTree PARTITION BY day ORDER BY (sequence, device) SETTINGS index_granularity = 1024", "device"},
    {"details",
     "day UInt64, " RELEASE "device UInt64, sequence UInt64, attempt UInt64, start_ns UInt64, phase UInt64, " SAMPLED,
     "MergeTree ORDER BY (service, version, phase) SETTINGS index_granularity = 128", "device"},
    {"phases", "day UInt64, " RELEASE "phase UInt64, start_ns UInt64",
     "ReplacingMergeTree(start_ns) ORDER BY (service, version, phase)", "phase"},
    {"modules", "day UInt64, " RELEASE "key UInt64, path String, build_id String",
     "ReplacingMergeTree(day) ORDER BY (key, service, version)", "key"},
    {"functions", "day UInt64, " RELEASE "key UInt64, module UInt64, entry_addr UInt64, is_system UInt64, name String",
     "ReplacingMergeTree(day) ORDER BY (key, service, version, name)", "key"},
    {"frames", "day UInt64, " RELEASE "key UInt64, caller UInt64, callee UInt64, site Int64",
     "ReplacingMergeTree(day) ORDER BY (service, version, key)", "key"},
    {"pieces", "day UInt64, stream UInt64, place UInt64, received_ns UInt64, bytes String",
     "ReplacingMergeTree(received_ns) ORDER BY (stream, place) SETTINGS index_granularity = 32", "stream"},
    {"debug_files", "day UInt64, build_id String, received_ns UInt64, size UInt64, bytes String",
     "ReplacingMergeTree(received_ns) PARTITION BY build_id ORDER BY build_id SETTINGS index_granularity = 1",
     "cityHash64(build_id)"},
};

static void create_table(Cluster *cluster, const Table *table)
{
    const StoreOptions *options = cluster->options;
    if (!options->cluster) {
        cluster_run_everywhere(cluster, "CREATE TABLE IF NOT EXISTS %s (%s) ENGINE = %s", table->name, table->columns,
                               table->engine);
        return;
    }
    g_autofree char *name = sql_string(options->cluster);
    cluster_run_everywhere(cluster, "CREATE TABLE IF NOT EXISTS %s_local (%s) ENGINE = %s", table->name, table->columns,
                           table->engine);
    cluster_run_everywhere(cluster, "CREATE TABLE IF NOT EXISTS %s (%s) ENGINE = Distributed(%s, '%s', '%s_local', %s)",
                           table->name, table->columns, name, options->database, table->name, table->shard);
}

static void check_servers(Cluster *cluster)
{
    const char *name = cluster->options->cluster;
    g_autofree char *literal = sql_string(name);
    uint64_t count = cluster_count(cluster, "SELECT count() FROM system.clusters WHERE cluster = %s", literal);
    if (!cluster->failure && count == 0)
        fail(&cluster->failure, SONDE_ERROR_USAGE, "%s has no cluster called %s; see its table system.clusters",
             cluster->store.name, name);
    if (!cluster->failure && count != cluster->servers->len)
        fail(&cluster->failure, SONDE_ERROR_USAGE, "the cluster %s has %u servers; give --clickhouse once for each",
             name, (unsigned)count);
}

static void check_database(Cluster *cluster)
{
    const StoreOptions *options = cluster->options;
    g_auto(Rows) found = cluster_select(cluster,
                                        "SELECT count(), countIf(name = 'format'), countIf(name = 'format_local') FROM "
                                        "system.tables WHERE database = '%s'",
                                        options->database);
    uint64_t count = take_number(&found);
    bool has_format = take_number(&found);
    bool is_sharded = take_number(&found);
    rows_end(&found);
    if (cluster->failure)
        return;
    if (count > 0 && !has_format && !is_sharded)
        fail(&cluster->failure, SONDE_ERROR_USAGE,
             "the database %s has tables that are not a collector's; give --clickhouse-database another",
             options->database);
    else if (count > 0 && is_sharded != (options->cluster != NULL))
        fail(&cluster->failure, SONDE_ERROR_USAGE, "the database %s was made %s --clickhouse-cluster; do the same now",
             options->database, is_sharded ? "with" : "without");
}

/* It is all done at every start, for the sake of a server that has joined. */
static bool prepare(Store *store, GError **error)
{
    Cluster *cluster = (Cluster *)store;
    cluster->database = NULL;
    if (cluster->options->cluster)
        check_servers(cluster);
    cluster_run_everywhere(cluster, "CREATE DATABASE IF NOT EXISTS `%s`", cluster->options->database);
    cluster->database = cluster->options->database;
    check_database(cluster);
    create_table(cluster, &tables[0]);
    uint64_t version = cluster_count(cluster, "SELECT max(store_version) FROM format");
    if (!cluster->failure && !store_check_version(store, (int64_t)MIN(version, INT64_MAX), error))
        return false;
    for (size_t i = 1; i < G_N_ELEMENTS(tables); i++)
        create_table(cluster, &tables[i]);
    GString *mark = insertion_new("format");
    if (version == 0)
        put_number(mark, STORE_VERSION);
    cluster_insert(cluster, mark);
    return cluster_finish(cluster, error);
}

static bool ping(Store *store, GError **error)
{
    cluster_count((Cluster *)store, "SELECT count() FROM format");
    return cluster_finish((Cluster *)store, error);
}

static void abort_requests(Store *store)
{
    EACH_POINTER (HttpClient, server, ((Cluster *)store)->servers)
        http_client_abort(server);
}

static void close_cluster(Store *store)
{
    g_ptr_array_unref(((Cluster *)store)->servers);
    g_free(((Cluster *)store)->authorization);
}

static const StoreMethods methods = {
    .group_ns = GROUP_NS,
    .prepare = prepare,
    .ping = ping,
    .abort = abort_requests,
    .close = close_cluster,
    .add = clickhouse_add,
    .read_dictionary = clickhouse_read_dictionary,
    .read_held = clickhouse_read_held,
    .read_sightings = clickhouse_read_sightings,
    .read_sums = clickhouse_read_sums,
    .read_definitions = clickhouse_read_definitions,
    .put_debug_file = clickhouse_put_debug_file,
    .list_debug_files = clickhouse_list_debug_files,
    .read_debug_file = clickhouse_read_debug_file,
    .drop_debug_file = clickhouse_drop_debug_file,
    .drop_pieces = clickhouse_drop_pieces,
    .drop_batches = clickhouse_drop_batches,
    .has_definitions = clickhouse_has_definitions,
    .renew_definitions = clickhouse_renew_definitions,
    .drop_definitions = clickhouse_drop_definitions,
};

static bool options_check(const StoreOptions *options, GError **error)
{
    if (!g_regex_match_simple("^[A-Za-z_][A-Za-z0-9_]*\\z", options->database, G_REGEX_RAW, 0))
        return fail(error, SONDE_ERROR_USAGE, "'%s' is no name for a database; use letters, digits and _",
                    options->database);
    return !options->urls[1] || options->cluster ||
           fail(error, SONDE_ERROR_USAGE, "several ClickHouse servers need a cluster; add --clickhouse-cluster NAME");
}

static char *authorization_of(const char *credentials)
{
    g_autofree char *encoded = g_base64_encode((const uint8_t *)credentials, strlen(credentials));
    return g_strconcat("Authorization: Basic ", encoded, NULL);
}

Store *clickhouse_store_open(const StoreOptions *options, GError **error)
{
    if (!options_check(options, error))
        return NULL;
    Cluster *cluster = g_new(Cluster, 1);
    *cluster = (Cluster){{.methods = &methods},
                         options,
                         g_ptr_array_new_with_free_func((GDestroyNotify)http_client_free),
                         options->credentials ? authorization_of(options->credentials) : NULL,
                         .database = options->database,
                         .local = options->cluster ? "_local" : ""};
    g_autoptr(Store) store = &cluster->store;
    for (char *const *url = options->urls; *url; url++) {
        HttpClient *server = http_client_new(&(HttpOptions){*url, options->ca_file, STALL_NS}, error);
        if (!server)
            return NULL;
        g_ptr_array_add(cluster->servers, server);
    }
    store->name = g_strdup_printf("ClickHouse at %s", http_client_url(cluster->servers->pdata[0]));
    return g_steal_pointer(&store);
}
