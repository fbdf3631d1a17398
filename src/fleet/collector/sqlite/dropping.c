/* Rows go a few at a time, so that batches can come in between. */
#include "fleet/collector/sqlite/database.h"

#define A_FEW " LIMIT 2000)"
#define OLD_BATCHES " FROM batches WHERE release_id IN (SELECT id FROM releases) AND start_ns < ?"
#define OLD_ROLLUPS " FROM rollups WHERE release_id IN (SELECT id FROM releases) AND tick < ?"
#define OF_OLD_PHASES " WHERE (release_id, phase) IN (SELECT release_id, phase FROM phases WHERE last_start_ns < ?)"

/* A writer that finds the database locked sleeps and tries again, so the lock is left free for half the time. */
static void drop_by_turns(Database *database, const char *sql, int64_t limit)
{
    for (;;) {
        gint64 start_us = g_get_monotonic_time();
        RUN(database, sql, value_integer(limit));
        if (database->failure || sqlite3_changes(database->db) == 0)
            return;
        g_usleep(g_get_monotonic_time() - start_us);
    }
}

bool sqlite_drop_debug_file(Store *store, const DebugFile *file, GError **error)
{
    RUN((Database *)store, "DELETE FROM debug_files WHERE build_id = ? AND received_ns <= ?",
        value_text(file->build_id), value_integer(file->received_ns));
    return database_finish((Database *)store, error);
}

bool sqlite_drop_pieces(Store *store, int64_t before_ns, GError **error)
{
    drop_by_turns((Database *)store,
                  "DELETE FROM pieces WHERE rowid IN (SELECT rowid FROM pieces WHERE received_ns < ?" A_FEW, before_ns);
    return database_finish((Database *)store, error);
}

/* The transaction also takes any old batches that have just come, since their sources may go. */
bool sqlite_drop_batches(Store *store, int64_t before_ns, GError **error)
{
    Database *database = (Database *)store;
    before_ns -= before_ns % TICK_NS;
    Value before = value_integer(before_ns);
    drop_by_turns(
        database,
        "DELETE FROM rollups WHERE (release_id, tick, phase) IN (SELECT release_id, tick, phase" OLD_ROLLUPS A_FEW,
        before_ns / TICK_NS);
    drop_by_turns(database, "DELETE FROM batches WHERE id IN (SELECT id" OLD_BATCHES A_FEW, before_ns);
    RUN(database, "BEGIN IMMEDIATE");
    RUN(database, "DELETE" OLD_BATCHES, before);
    RUN(database, "DELETE" OLD_ROLLUPS, value_integer(before_ns / TICK_NS));
    RUN(database, "DELETE FROM details" OF_OLD_PHASES, before);
    RUN(database, "DELETE FROM buckets" OF_OLD_PHASES, before);
    RUN(database, "DELETE FROM calls" OF_OLD_PHASES, before);
    RUN(database, "DELETE FROM phases WHERE last_start_ns < ?", before);
    RUN(database, "DELETE FROM sightings WHERE last_start_ns < ?", before);
    RUN(database, "DELETE FROM sources WHERE NOT EXISTS (SELECT 1 FROM sightings WHERE source_id = id)");
    RUN(database, "DELETE FROM releases WHERE NOT EXISTS (SELECT 1 FROM sources WHERE release_id = releases.id)");
    return database_finish(database, error);
}

bool sqlite_has_definitions(Store *store, int64_t before_day, bool *has_any, GError **error)
{
    *has_any = RUN((Database *)store,
                   "SELECT 1 FROM modules WHERE day < ?1 UNION ALL SELECT 1 FROM functions WHERE day < ?1"
                   " UNION ALL SELECT 1 FROM frames WHERE day < ?1 LIMIT 1",
                   value_integer(before_day));
    return database_finish((Database *)store, error);
}

bool sqlite_drop_definitions(Store *store, int64_t before_day, GError **error)
{
    Database *database = (Database *)store;
    drop_by_turns(database, "DELETE FROM frames WHERE key IN (SELECT key FROM frames WHERE day < ?" A_FEW, before_day);
    RUN(database, "DELETE FROM functions WHERE day < ?", value_integer(before_day));
    RUN(database, "DELETE FROM modules WHERE day < ?", value_integer(before_day));
    return database_finish(database, error);
}
