/* The queries that add rows up. Their sums are in floating point, which cannot overflow. */
#include "base/scoped.h"
#include "fleet/collector/clickhouse/cluster.h"

#include <inttypes.h>

/* The rows of a table that meet a condition, with one attempt of each. */
typedef struct {
    const char *table;
    const char *identity; /* the columns that attempts share */
    const char *phase;    /* of its details and calls */
    char *condition;
} Subset;

static Subset subset_new(const Cluster *cluster, Subset subset, const char *condition)
{
    subset.condition = g_strdup_printf(
        "%s AND (attempt, %s) IN (SELECT min(attempt), %s FROM `%s`.%s%s WHERE %s GROUP BY %s)", condition,
        subset.identity, subset.identity, cluster->database, subset.table, cluster->local, condition, subset.identity);
    return subset;
}

static void subset_clear(Subset *subset)
{
    g_free(subset->condition);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Subset, subset_clear)

static Subset subset_of_batches(const Cluster *cluster, const Selection *selection)
{
    g_autofree char *release = sql_of_release(&selection->source);
    g_autoptr(GString) condition = g_string_new(release);
    g_string_append_printf(condition, " AND start_ns >= %" PRId64 " AND start_ns < %" PRId64,
                           MAX(selection->from_ns, 0), selection->to_ns);
    for (char **label = selection->source.labels; *label; label++) {
        g_autofree char *literal = sql_string(*label);
        g_string_append_printf(condition, " AND has(labels, %s)", literal);
    }
    return subset_new(cluster, (Subset){"batches", "device, sequence", .phase = "toUInt64(0)"}, condition->str);
}

/* Without `phases`, of all. */
static Subset subset_of_details(const Cluster *cluster, const Source *source, const GArray *phases, guint first)
{
    g_autofree char *release = sql_of_release(source);
    g_autofree char *keys = phases ? sql_of_keys(phases, first) : NULL;
    g_autofree char *condition = g_strconcat(release, keys ? " AND phase IN (" : NULL, keys, ")", NULL);
    return subset_new(cluster, (Subset){"details", "device, sequence, phase", .phase = "phase"}, condition);
}

typedef struct {
    bool has_details, has_calls;
} Sampled;

static Sampled read_totals(Cluster *cluster, const Subset *subset, Merge *merge)
{
    g_auto(Rows) rows = cluster_select(
        cluster,
        "SELECT count(), uniqExact(device), sum(toFloat64(dropped)), sum(toFloat64(body_bytes)), min(start_ns),"
        " max(start_ns + duration_ns), sum(length(detail.stack)), sum(length(counted.callee)) FROM batches WHERE %s",
        subset->condition);
    merge->batches = take_number(&rows);
    merge->devices = take_number(&rows);
    merge->batches_dropped = take_sum(&rows);
    merge->bytes_sent = take_sum(&rows);
    int64_t start_ns = take_time(&rows);
    merge_set_extent(merge, start_ns, take_time(&rows));
    Sampled sampled = {.has_details = take_number(&rows) > 0};
    sampled.has_calls = take_number(&rows) > 0;
    rows_end(&rows);
    return sampled;
}

static int64_t take_load(Rows *rows)
{
    return (int64_t)fmin(take_sum(rows), MERGE_MOST_LOAD);
}

static void take_usage(Rows *rows, Merge *merge)
{
    int64_t first_boundary = (int64_t)take_number(rows);
    int64_t last_boundary = (int64_t)take_number(rows);
    DigestUsage usage = {.phase = take_number(rows)};
    usage.family = take_number(rows);
    usage.intervals = take_load(rows);
    usage.intervals_profiled = take_load(rows);
    usage.cpu_ns = take_load(rows);
    for (uint64_t i = 0, count = take_length(rows); i < count && rows_remain(rows); i++)
        usage.signature.hits[i % SIGNATURE_BUCKETS] = take_number(rows);
    merge_add_usage(merge, &usage, first_boundary, last_boundary);
}

/* The boundaries are those of merge_boundary(). */
static void read_usages(Cluster *cluster, const Subset *subset, Merge *merge)
{
    int64_t origin_ns = merge->start_ns - merge->slice_ns / 2;
    g_auto(Rows) rows = cluster_select(
        cluster,
        "SELECT intDiv(toInt64(start_ns) - (%" PRId64 "), %" PRId64 ") AS since,"
        " intDiv(toInt64(start_ns + duration_ns) - (%" PRId64 "), %" PRId64
        ") AS until, usage.phase, any(usage.family),"
        " sum(toFloat64(usage.intervals)), sum(toFloat64(usage.profiled)), sum(toFloat64(usage.cpu_ns)),"
        " sumForEach(usage.hits) FROM batches ARRAY JOIN usage WHERE %s GROUP BY since, until, usage.phase"
        " ORDER BY since, usage.phase",
        origin_ns, merge->slice_ns, origin_ns, merge->slice_ns, subset->condition);
    while (rows_remain(&rows))
        take_usage(&rows, merge);
}

static void read_details(Cluster *cluster, const Subset *subset, Merge *merge)
{
    g_auto(Rows) rows = cluster_select(
        cluster,
        "SELECT any(%s), detail.stack, detail.bucket, sum(toFloat64(detail.samples)), sum(toFloat64(detail.weight_ns))"
        " FROM %s ARRAY JOIN detail WHERE %s GROUP BY %s, detail.stack, detail.bucket",
        subset->phase, subset->table, subset->condition, subset->phase);
    while (rows_remain(&rows)) {
        DigestDetail detail = {.phase = take_number(&rows)};
        detail.stack = take_number(&rows);
        detail.bucket = take_number(&rows) % DETAIL_BUCKETS;
        detail.samples = merge_admit(merge, take_sum(&rows));
        detail.weight_ns = merge_admit(merge, take_sum(&rows));
        digest_add_detail(merge->digest, &detail);
    }
}

static void read_calls(Cluster *cluster, const Subset *subset, Merge *merge)
{
    g_auto(Rows) rows =
        cluster_select(cluster,
                       "SELECT any(%s), counted.callee, sum(toFloat64(counted.calls)), sum(toFloat64(counted.cpu_ns))"
                       " FROM %s ARRAY JOIN counted WHERE %s GROUP BY %s, counted.callee",
                       subset->phase, subset->table, subset->condition, subset->phase);
    while (rows_remain(&rows)) {
        DigestCalls calls = {.phase = take_number(&rows)};
        calls.function = take_number(&rows);
        calls.calls = merge_admit(merge, take_sum(&rows));
        calls.cpu_ns = merge_admit(merge, take_sum(&rows));
        digest_add_calls(merge->digest, &calls);
    }
}

static void read_phases(Cluster *cluster, const Source *source, const GArray *phases, guint first, Merge *merge)
{
    g_auto(Subset) subset = subset_of_details(cluster, source, phases, first);
    read_details(cluster, &subset, merge);
    read_calls(cluster, &subset, merge);
}

bool clickhouse_read_sums(Store *store, const Selection *selection, Merge *merge, GError **error)
{
    Cluster *cluster = (Cluster *)store;
    g_auto(Subset) batches = subset_of_batches(cluster, selection);
    Sampled sampled = read_totals(cluster, &batches, merge);
    if (merge->batches > 0)
        read_usages(cluster, &batches, merge);
    if (sampled.has_details)
        read_details(cluster, &batches, merge);
    if (sampled.has_calls)
        read_calls(cluster, &batches, merge);
    g_autoptr(GArray) phases = phases_named(merge->digest);
    if (selection->has_unused_phases)
        read_phases(cluster, &selection->source, NULL, 0, merge);
    for (guint first = 0; !selection->has_unused_phases && first < phases->len; first += KEYS_IN_A_QUERY)
        read_phases(cluster, &selection->source, phases, first, merge);
    return cluster_finish(cluster, error);
}

/* Later versions of ClickHouse refuse to join a subquery that has no name. */
bool clickhouse_read_held(Store *store, const Source *source, GArray *held, GError **error)
{
    Cluster *cluster = (Cluster *)store;
    g_autofree char *release = sql_of_release(source);
    g_auto(Subset) subset = subset_of_details(cluster, source, NULL, 0);
    g_auto(Rows) rows = cluster_select(
        cluster,
        "SELECT phase, buckets, sums FROM (SELECT phase, groupArray(bucket) AS buckets, groupArray(total) AS sums FROM"
        " (SELECT phase, detail.bucket AS bucket, sum(toFloat64(detail.samples)) AS total FROM details ARRAY JOIN "
        "detail"
        " WHERE %s GROUP BY phase, bucket) GROUP BY phase) AS sampled"
        " ALL INNER JOIN (SELECT phase, max(start_ns) AS last_ns FROM phases WHERE %s GROUP BY phase) AS seen"
        " USING phase ORDER BY last_ns DESC, phase LIMIT %d",
        subset.condition, release, MOST_HELD_PHASES);
    while (rows_remain(&rows)) {
        Key phase = take_number(&rows);
        uint64_t count = take_length(&rows);
        Reader buckets = reader_take(&rows.reader, count * sizeof(uint64_t));
        rows_require(&rows, take_length(&rows) == count && count <= DETAIL_BUCKETS);
        while (reader_has_more(&buckets))
            held_add_bucket(held, phase, reader_unsigned(&buckets, sizeof(uint64_t)), take_sum(&rows));
    }
    return cluster_finish(cluster, error);
}
