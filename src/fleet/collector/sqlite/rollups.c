/* A rollup is the sum of one phase's usages in the batches of a release that start in one tick. With them, a large
 * fleet's merge takes a row a tick instead of a row a batch. */
#include "base/scoped.h"
#include "fleet/collector/sqlite/database.h"

enum {
    MOST_PENDING_BATCHES = 4096 /* however hostile, so many add up without overflow */
};

typedef struct {
    int64_t release, tick;
    int64_t start_ns, end_ns;
    Digest *usages;
} Tick;

struct Rollups {
    Database *database;
    GTree *ticks;
    unsigned batches;
};

static int compare_ticks(const void *left, const void *right, G_GNUC_UNUSED void *data)
{
    const Tick *a = left;
    const Tick *b = right;
    return COMPARE(a->release, b->release) ?: COMPARE(a->tick, b->tick);
}

static void tick_free(void *tick)
{
    digest_free(((Tick *)tick)->usages);
    g_free(tick);
}

Rollups *rollups_new(Database *database)
{
    Rollups rollups = {database, .ticks = g_tree_new_full(compare_ticks, NULL, tick_free, NULL)};
    return g_memdup2(&rollups, sizeof rollups);
}

static void write_rollup(Database *database, const Tick *tick, DigestUsage *usage)
{
    sqlite3_stmt *row = STATEMENT(database, "SELECT sums FROM rollups WHERE release_id = ? AND tick = ? AND phase = ?",
                                  value_integer(tick->release), value_integer(tick->tick), value_count(usage->phase));
    while (database_step(database, row))
        usage_add_packed(usage, sqlite3_column_blob(row, 0), sqlite3_column_bytes(row, 0));
    g_autoptr(GByteArray) sums = g_byte_array_new();
    usage_pack(sums, usage);
    sqlite3_stmt *insert = STATEMENT(database,
                                     "INSERT INTO rollups VALUES(?, ?, ?, ?4, ?5, ?6) ON CONFLICT DO UPDATE"
                                     " SET start_ns = min(start_ns, ?4), end_ns = max(end_ns, ?5), sums = ?6",
                                     value_integer(tick->release), value_integer(tick->tick), value_count(usage->phase),
                                     value_integer(tick->start_ns), value_integer(tick->end_ns));
    statement_bind_bytes(insert, 6, sums->data, sums->len);
    database_run(database, insert);
}

static void flush(Rollups *rollups)
{
    for (GTreeNode *node = g_tree_node_first(rollups->ticks); node; node = g_tree_node_next(node)) {
        const Tick *tick = g_tree_node_key(node);
        EACH_ITEM (DigestUsage, usage, tick->usages->usages)
            write_rollup(rollups->database, tick, usage);
    }
    g_tree_remove_all(rollups->ticks);
    rollups->batches = 0;
}

static bool has_own_details(const Digest *digest)
{
    bool has_any = false;
    EACH_ITEM (DigestDetail, detail, digest->details)
        has_any |= detail->phase == NO_PHASE;
    EACH_ITEM (DigestCalls, calls, digest->calls)
        has_any |= calls->phase == NO_PHASE;
    return has_any;
}

bool rollups_add(Rollups *rollups, int64_t release, const Batch *batch)
{
    if (has_own_details(batch->digest))
        return false;
    Tick wanted = {release, batch->start_unix_ns / TICK_NS, .start_ns = batch->start_unix_ns};
    Tick *tick = g_tree_lookup(rollups->ticks, &wanted);
    if (!tick) {
        wanted.usages = digest_new();
        tick = g_memdup2(&wanted, sizeof wanted);
        g_tree_insert(rollups->ticks, tick, tick);
    }
    tick->start_ns = MIN(tick->start_ns, batch->start_unix_ns);
    tick->end_ns = MAX(tick->end_ns, batch->start_unix_ns + batch->duration_ns);
    EACH_ITEM (DigestUsage, usage, batch->digest->usages)
        digest_add_usage(tick->usages, usage);
    if (++rollups->batches == MOST_PENDING_BATCHES)
        flush(rollups);
    return true;
}

void rollups_finish(Rollups *rollups)
{
    flush(rollups);
    g_tree_unref(rollups->ticks);
    g_free(rollups);
}
