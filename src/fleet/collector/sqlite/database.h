/* The SQLite store's connection, and its methods by file. Private to this folder.
 *
 * The first failure is kept, and later statements do nothing, so a method runs its statements and checks once. */
#pragma once

#include "base/clock.h"
#include "fleet/collector/store.h"
#include "profile/value.h"

#include <sqlite3.h>
#include <stdatomic.h>

/* Of a service, and a version or NULL. */
#define RELEASES "SELECT id FROM releases WHERE service = ?1 AND version = coalesce(?2, version)"

typedef struct {
    Store store;
    sqlite3 *db;
    GHashTable *statements; /* by the address of their text */
    GError *failure;
    atomic_bool is_aborted;
} Database;

/* Binds the values to the first parameters. The text must be a literal. Step it to its end, or finish. */
#define STATEMENT(database, sql, ...)                                                                                  \
    database_statement(database, sql, (Value[]){__VA_ARGS__}, sizeof((Value[]){__VA_ARGS__}) / sizeof(Value))
sqlite3_stmt *database_statement(Database *database, const char *sql, const Value *values, size_t count);
void statement_bind_bytes(sqlite3_stmt *statement, int index, const void *bytes, size_t size);

/* False at the end, or after a failure. */
bool database_step(Database *database, sqlite3_stmt *statement);

/* Runs it to its end, and returns the first value of its last row, or 0. */
#define RUN(database, ...) database_run(database, STATEMENT(database, __VA_ARGS__))
int64_t database_run(Database *database, sqlite3_stmt *statement);

void database_fail(Database *database, const char *cause);

/* Commits the transaction, if there is one and nothing has failed. */
bool database_finish(Database *database, GError **error);

static inline Key column_key(sqlite3_stmt *statement, int column)
{
    return (Key)sqlite3_column_int64(statement, column);
}

static inline const char *column_string(sqlite3_stmt *statement, int column)
{
    return (const char *)sqlite3_column_text(statement, column);
}

/* Labels are stored as an array in JSON. */
char *labels_to_json(char *const *labels);
GStrv labels_from_json(const char *text);

/* What counts only for a batch's own time: its usages, and the details and calls of NO_PHASE. */
GByteArray *sums_pack(const Digest *digest);
bool sums_unpack(const void *bytes, size_t size, int64_t first_boundary, int64_t last_boundary, Merge *merge);

/* The sums of one usage alone. Adding stops at a figure that no merge admits. */
void usage_pack(GByteArray *bytes, const DigestUsage *usage);
void usage_add_packed(DigestUsage *usage, const void *bytes, size_t size);

#define TICK_NS (15 * SECONDS)

/* Gathers a transaction's changes to the table `rollups`. */
typedef struct Rollups Rollups;

Rollups *rollups_new(Database *database);
/* It declines a batch that has more in its sums than usages. */
bool rollups_add(Rollups *rollups, int64_t release, const Batch *batch);
void rollups_finish(Rollups *rollups);

/* summing.c */
bool sqlite_read_sums(Store *store, const Selection *selection, Merge *merge, GError **error);

/* writing.c */
bool sqlite_add(Store *store, const GPtrArray *deliveries, GError **error);
bool sqlite_renew_definitions(Store *store, const Source *user, const Digest *digest, int64_t day, GError **error);
bool sqlite_put_debug_file(Store *store, const DebugFile *file, const void *bytes, GError **error);

/* reading.c */
bool sqlite_read_dictionary(Store *store, uint64_t stream, int64_t since_ns, GByteArray *dictionary, GError **error);
bool sqlite_read_held(Store *store, const Source *source, GArray *held, GError **error);
bool sqlite_read_sightings(Store *store, GArray *sightings, GError **error);
bool sqlite_read_definitions(Store *store, const Selection *selection, DefinitionKind kind, const GArray *keys,
                             Digest *found, GError **error);
bool sqlite_list_debug_files(Store *store, GArray *files, GError **error);
bool sqlite_read_debug_file(Store *store, const char *build_id, GByteArray *bytes, GError **error);

/* dropping.c */
bool sqlite_drop_debug_file(Store *store, const DebugFile *file, GError **error);
bool sqlite_drop_pieces(Store *store, int64_t before_ns, GError **error);
bool sqlite_drop_batches(Store *store, int64_t before_ns, GError **error);
bool sqlite_has_definitions(Store *store, int64_t before_day, bool *has_any, GError **error);
bool sqlite_drop_definitions(Store *store, int64_t before_day, GError **error);
