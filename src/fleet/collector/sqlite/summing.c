/* Adds up a selection's batches. */
#include "base/keys.h"
#include "base/scoped.h"
#include "fleet/collector/sqlite/database.h"

#define IN_RANGE " WHERE release_id IN (" RELEASES ") AND start_ns >= ?3 AND start_ns < ?4"
#define WITH_LABELS                                                                                                    \
    " AND (?5 = '[]' OR source_id IN (SELECT id FROM sources s WHERE release_id IN (" RELEASES ") AND NOT EXISTS"      \
    " (SELECT 1 FROM json_each(?5) WHERE value NOT IN (SELECT value FROM json_each(s.labels)))))"
#define SUMS "SELECT start_ns, start_ns + duration_ns, sums FROM batches"

enum {
    MANY_BATCHES = 10 * 1000 /* fewer are read one by one, since rollups blur the timeline by a tick */
};

typedef struct {
    Database *database;
    const Source *source;
    const char *labels;
    Merge *merge;
} Summing;

static sqlite3_stmt *select_between(const Summing *summing, const char *sql, int64_t from, int64_t to)
{
    Value values[] = {value_text(summing->source->service), value_text(summing->source->version), value_integer(from),
                      value_integer(to), value_text(summing->labels)};
    return database_statement(summing->database, sql, values, G_N_ELEMENTS(values) - !strstr(sql, "?5"));
}

/* The index has all of these columns. */
static void read_totals(const Summing *summing, int64_t from_ns, int64_t to_ns)
{
    Merge *merge = summing->merge;
    g_autoptr(GHashTable) devices = g_hash_table_new(pair_hash, NULL);
    int64_t first_ns = NEVER;
    int64_t last_ns = 0;
    sqlite3_stmt *row = select_between(summing,
                                       "SELECT device, start_ns, start_ns + duration_ns, dropped, body_bytes"
                                       " FROM batches INDEXED BY batches_by_time" IN_RANGE WITH_LABELS,
                                       from_ns, to_ns);
    for (; database_step(summing->database, row); merge->batches++) {
        merge->devices += g_hash_table_add(devices, (void *)column_key(row, 0));
        int64_t start_ns = sqlite3_column_int64(row, 1);
        int64_t end_ns = sqlite3_column_int64(row, 2);
        first_ns = MIN(first_ns, start_ns);
        last_ns = MAX(last_ns, end_ns);
        merge->batches_dropped += sqlite3_column_double(row, 3);
        merge->bytes_sent += sqlite3_column_double(row, 4);
    }
    merge_set_extent(merge, MIN(first_ns, last_ns), last_ns);
}

static void add_rows(const Summing *summing, const char *sql, int64_t from, int64_t to)
{
    Merge *merge = summing->merge;
    for (sqlite3_stmt *row = select_between(summing, sql, from, to); database_step(summing->database, row);)
        if (!sums_unpack(sqlite3_column_blob(row, 2), sqlite3_column_bytes(row, 2),
                         merge_boundary(merge, sqlite3_column_int64(row, 0)),
                         merge_boundary(merge, sqlite3_column_int64(row, 1)), merge))
            database_fail(summing->database, "a batch in it is damaged");
}

static void read_batches(const Summing *summing, int64_t from_ns, int64_t to_ns)
{
    static const char each_batch[] = SUMS " INDEXED BY batches_by_time" IN_RANGE WITH_LABELS;
    int64_t first_tick = (from_ns + TICK_NS - 1) / TICK_NS;
    int64_t end_tick = to_ns / TICK_NS;
    if (*summing->source->labels || summing->merge->batches < MANY_BATCHES || first_tick >= end_tick) {
        add_rows(summing, each_batch, from_ns, to_ns);
        return;
    }
    add_rows(summing, each_batch, from_ns, first_tick * TICK_NS);
    add_rows(summing,
             "SELECT start_ns, end_ns, sums FROM rollups WHERE release_id IN (" RELEASES
             ") AND tick >= ?3 AND tick < ?4",
             first_tick, end_tick);
    add_rows(summing, SUMS " INDEXED BY batches_not_rolled_up" IN_RANGE " AND NOT is_rolled_up", first_tick * TICK_NS,
             end_tick * TICK_NS);
    add_rows(summing, each_batch, end_tick * TICK_NS, to_ns);
}

static void read_phase(Database *database, Value release, Key phase, Merge *merge)
{
    sqlite3_stmt *row =
        STATEMENT(database, "SELECT stack, bucket, samples, weight_ns FROM details WHERE release_id = ? AND phase = ?",
                  release, value_count(phase));
    while (database_step(database, row))
        digest_add_detail(merge->digest, &(DigestDetail){phase, column_key(row, 0), column_key(row, 1) % DETAIL_BUCKETS,
                                                         merge_admit(merge, sqlite3_column_double(row, 2)),
                                                         merge_admit(merge, sqlite3_column_double(row, 3))});
    row = STATEMENT(database, "SELECT function, calls, cpu_ns FROM calls WHERE release_id = ? AND phase = ?", release,
                    value_count(phase));
    while (database_step(database, row))
        digest_add_calls(merge->digest,
                         &(DigestCalls){phase, column_key(row, 0), merge_admit(merge, sqlite3_column_double(row, 1)),
                                        merge_admit(merge, sqlite3_column_double(row, 2))});
}

bool sqlite_read_sums(Store *store, const Selection *selection, Merge *merge, GError **error)
{
    Database *database = (Database *)store;
    g_autofree char *labels = labels_to_json(selection->source.labels);
    Summing summing = {database, &selection->source, labels, merge};
    RUN(database, "BEGIN");
    read_totals(&summing, selection->from_ns, selection->to_ns);
    read_batches(&summing, selection->from_ns, selection->to_ns);
    sqlite3_stmt *row = STATEMENT(database, "SELECT release_id, phase FROM phases WHERE release_id IN (" RELEASES ")",
                                  value_text(selection->source.service), value_text(selection->source.version));
    while (database_step(database, row))
        if (selection->has_unused_phases || digest_usage(merge->digest, column_key(row, 1)))
            read_phase(database, value_count(column_key(row, 0)), column_key(row, 1), merge);
    return database_finish(database, error);
}
