/* All of a group of batches goes in one transaction, and so shares one sync. */
#include "base/clock.h"
#include "base/scoped.h"
#include "fleet/collector/sqlite/database.h"

/* A row that is there already is left unwritten unless it gains something. */
static void add_definitions(Database *database, const Digest *digest, int64_t day)
{
    EACH_ITEM (DigestModule, module, digest->modules)
        RUN(database, "INSERT INTO modules VALUES(?, ?2, ?, ?) ON CONFLICT DO UPDATE SET day = ?2 WHERE day < ?2",
            value_count(module->key), value_integer(day), value_text(module->path), value_text(module->build_id));
    EACH_ITEM (DigestFunction, function, digest->functions)
        RUN(database,
            "INSERT INTO functions VALUES(?, ?2, ?, ?, ?, ?6) ON CONFLICT DO UPDATE"
            " SET day = max(day, ?2), name = coalesce(name, ?6) WHERE day < ?2 OR (name IS NULL AND ?6 IS NOT NULL)",
            value_count(function->key), value_integer(day), value_count(function->module),
            value_count(function->entry_addr), value_integer(function->is_system), value_text(function->name));
    EACH_ITEM (DigestFrame, frame, digest->frames)
        RUN(database, "INSERT INTO frames VALUES(?, ?2, ?, ?, ?) ON CONFLICT DO UPDATE SET day = ?2 WHERE day < ?2",
            value_count(frame->key), value_integer(day), value_count(frame->caller), value_count(frame->function),
            value_integer(frame->offset));
}

static void add_piece(Database *database, const Delivery *delivery)
{
    size_t size = 0;
    const void *bytes = delivery->addition ? g_bytes_get_data(delivery->addition, &size) : NULL;
    if (size == 0)
        return;
    sqlite3_stmt *insert =
        STATEMENT(database, "INSERT OR REPLACE INTO pieces VALUES(?, ?, ?, ?)", value_count(delivery->stream),
                  value_count(delivery->offset), value_integer(delivery->received_ns));
    statement_bind_bytes(insert, 4, bytes, size);
    database_run(database, insert);
}

static int64_t release_id(Database *database, const Source *source)
{
    Value service = value_text(source->service);
    Value version = value_text(source->version);
    return RUN(database, "SELECT id FROM releases WHERE service = ? AND version = ?", service, version)
               ?: RUN(database, "INSERT INTO releases VALUES(NULL, ?, ?) RETURNING id", service, version);
}

static int64_t source_id(Database *database, Value release, const Source *source)
{
    g_autofree char *labels = labels_to_json(source->labels);
    return RUN(database, "SELECT id FROM sources WHERE release_id = ? AND labels = ?", release, value_text(labels))
               ?: RUN(database, "INSERT INTO sources VALUES(NULL, ?, ?) RETURNING id", release, value_text(labels));
}

static void add_details(Database *database, Value release, const GArray *details)
{
    EACH_ITEM (DigestDetail, detail, details) {
        if (detail->phase == NO_PHASE)
            continue;
        RUN(database,
            "INSERT INTO details VALUES(?, ?, ?, ?, ?5, ?6)"
            " ON CONFLICT DO UPDATE SET samples = samples + ?5, weight_ns = weight_ns + ?6",
            release, value_count(detail->phase), value_count(detail->stack), value_integer(detail->bucket),
            value_count(detail->samples), value_integer(detail->weight_ns));
        RUN(database, "INSERT INTO buckets VALUES(?, ?, ?, ?4) ON CONFLICT DO UPDATE SET samples = samples + ?4",
            release, value_count(detail->phase), value_integer(detail->bucket), value_count(detail->samples));
    }
}

static void add_phases(Database *database, Value release, const Batch *batch)
{
    g_autoptr(GArray) phases = phases_named(batch->digest);
    EACH_ITEM (Key, phase, phases)
        RUN(database,
            "INSERT INTO phases VALUES(?, ?, ?3) ON CONFLICT DO UPDATE SET last_start_ns = ?3 WHERE last_start_ns < ?3",
            release, value_count(*phase), value_integer(batch->start_unix_ns));
    add_details(database, release, batch->digest->details);
    EACH_ITEM (DigestCalls, calls, batch->digest->calls)
        if (calls->phase != NO_PHASE)
            RUN(database,
                "INSERT INTO calls VALUES(?, ?, ?, ?4, ?5)"
                " ON CONFLICT DO UPDATE SET calls = calls + ?4, cpu_ns = cpu_ns + ?5",
                release, value_count(calls->phase), value_count(calls->function), value_count(calls->calls),
                value_integer(calls->cpu_ns));
}

static void add_batch(Database *database, Rollups *rollups, const Batch *batch, uint64_t body_bytes)
{
    Value release = value_integer(release_id(database, &batch->source));
    Value source = value_integer(source_id(database, release, &batch->source));
    bool is_rolled_up = rollups_add(rollups, release.integer, batch);
    g_autoptr(GByteArray) sums = sums_pack(batch->digest);
    sqlite3_stmt *insert = STATEMENT(database, "INSERT INTO batches VALUES(NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                                     release, source, value_count(batch->device), value_count(batch->sequence),
                                     value_integer(batch->start_unix_ns), value_integer(batch->duration_ns),
                                     value_count(batch->dropped), value_count(body_bytes), value_integer(is_rolled_up));
    statement_bind_bytes(insert, 10, sums->data, sums->len);
    database_run(database, insert);
    RUN(database,
        "INSERT INTO sightings VALUES(?, ?, ?3) ON CONFLICT DO UPDATE SET last_start_ns = ?3 WHERE last_start_ns < ?3",
        source, value_count(batch->device), value_integer(batch->start_unix_ns));
    add_phases(database, release, batch);
}

bool sqlite_add(Store *store, const GPtrArray *deliveries, GError **error)
{
    Database *database = (Database *)store;
    RUN(database, "BEGIN IMMEDIATE");
    Rollups *rollups = rollups_new(database);
    EACH_POINTER (Delivery, delivery, deliveries) {
        const Batch *batch = delivery->batch;
        add_definitions(database, batch->digest, delivery->received_ns / DAYS);
        add_piece(database, delivery);
        delivery->is_retry = RUN(database, "SELECT 1 FROM batches WHERE device = ? AND sequence = ?",
                                 value_count(batch->device), value_count(batch->sequence));
        if (!delivery->is_retry)
            add_batch(database, rollups, batch, delivery->body_bytes);
    }
    rollups_finish(rollups);
    return database_finish(database, error);
}

bool sqlite_renew_definitions(Store *store, G_GNUC_UNUSED const Source *user, const Digest *digest, int64_t day,
                              GError **error)
{
    Database *database = (Database *)store;
    RUN(database, "BEGIN IMMEDIATE");
    add_definitions(database, digest, day);
    return database_finish(database, error);
}

bool sqlite_put_debug_file(Store *store, const DebugFile *file, const void *bytes, GError **error)
{
    Database *database = (Database *)store;
    sqlite3_stmt *insert = STATEMENT(database, "INSERT OR REPLACE INTO debug_files VALUES(?, ?, ?)",
                                     value_text(file->build_id), value_integer(file->received_ns));
    statement_bind_bytes(insert, 3, bytes, file->bytes);
    database_run(database, insert);
    return database_finish(database, error);
}
