#include "base/scoped.h"
#include "fleet/collector/sqlite/database.h"

bool sqlite_read_dictionary(Store *store, uint64_t stream, int64_t since_ns, GByteArray *dictionary, GError **error)
{
    Database *database = (Database *)store;
    sqlite3_stmt *row =
        STATEMENT(database, "SELECT offset, bytes FROM pieces WHERE stream = ? AND received_ns >= ? ORDER BY offset",
                  value_count(stream), value_integer(since_ns));
    while (database_step(database, row))
        dictionary_extend(dictionary, column_key(row, 0), sqlite3_column_blob(row, 1), sqlite3_column_bytes(row, 1));
    return database_finish(database, error);
}

bool sqlite_read_held(Store *store, const Source *source, GArray *held, GError **error)
{
    Database *database = (Database *)store;
    sqlite3_stmt *row =
        STATEMENT(database,
                  "SELECT phase, bucket, samples FROM (SELECT * FROM phases p WHERE release_id IN (" RELEASES ")"
                  " AND EXISTS (SELECT 1 FROM buckets b WHERE b.release_id = p.release_id AND b.phase = p.phase)"
                  " ORDER BY last_start_ns DESC LIMIT ?3) CROSS JOIN buckets USING (release_id, phase)"
                  " ORDER BY last_start_ns DESC, phase",
                  value_text(source->service), value_text(source->version), value_integer(MOST_HELD_PHASES));
    while (database_step(database, row))
        held_add_bucket(held, column_key(row, 0), column_key(row, 1), sqlite3_column_double(row, 2));
    return database_finish(database, error);
}

bool sqlite_read_sightings(Store *store, GArray *sightings, GError **error)
{
    Database *database = (Database *)store;
    sqlite3_stmt *row = STATEMENT(database, "SELECT service, version, labels, device, last_start_ns FROM sightings"
                                            " JOIN sources s ON s.id = source_id JOIN releases r ON r.id = release_id");
    while (database_step(database, row)) {
        Source source = {g_strdup(column_string(row, 0)), g_strdup(column_string(row, 1)),
                         labels_from_json(column_string(row, 2))};
        g_array_append_vals(sightings, &(Sighting){source, column_key(row, 3), sqlite3_column_int64(row, 4)}, 1);
    }
    return database_finish(database, error);
}

static void add_definition(DefinitionKind kind, sqlite3_stmt *row, Digest *found)
{
    if (kind == DEFINITION_FRAME)
        digest_add_frame(found, (DigestFrame){0, column_key(row, 0), column_key(row, 1), sqlite3_column_int(row, 2)});
    else if (kind == DEFINITION_FUNCTION)
        digest_add_function(found, (DigestFunction){0, column_key(row, 0), column_key(row, 1), column_string(row, 2),
                                                    sqlite3_column_int(row, 3)});
    else
        digest_add_module(found, (DigestModule){0, column_string(row, 0), column_string(row, 1)});
}

bool sqlite_read_definitions(Store *store, G_GNUC_UNUSED const Selection *selection, DefinitionKind kind,
                             const GArray *keys, Digest *found, GError **error)
{
    static const char *const queries[] = {
        [DEFINITION_FRAME] = "SELECT caller, function, offset FROM frames WHERE key = ?",
        [DEFINITION_FUNCTION] = "SELECT module, entry_addr, name, is_system FROM functions WHERE key = ?",
        [DEFINITION_MODULE] = "SELECT path, build_id FROM modules WHERE key = ?",
    };
    Database *database = (Database *)store;
    RUN(database, "BEGIN");
    EACH_ITEM (Key, key, keys)
        for (sqlite3_stmt *row = STATEMENT(database, queries[kind], value_count(*key)); database_step(database, row);)
            add_definition(kind, row, found);
    return database_finish(database, error);
}

bool sqlite_list_debug_files(Store *store, GArray *files, GError **error)
{
    Database *database = (Database *)store;
    sqlite3_stmt *row =
        STATEMENT(database, "SELECT build_id, received_ns, length(bytes) FROM debug_files ORDER BY 2 DESC");
    while (database_step(database, row)) {
        DebugFile file = {.received_ns = sqlite3_column_int64(row, 1), .bytes = column_key(row, 2)};
        g_strlcpy(file.build_id, column_string(row, 0), sizeof file.build_id);
        g_array_append_val(files, file);
    }
    return database_finish(database, error);
}

bool sqlite_read_debug_file(Store *store, const char *build_id, GByteArray *bytes, GError **error)
{
    Database *database = (Database *)store;
    sqlite3_stmt *row = STATEMENT(database, "SELECT bytes FROM debug_files WHERE build_id = ?", value_text(build_id));
    while (database_step(database, row))
        g_byte_array_append(bytes, sqlite3_column_blob(row, 0), sqlite3_column_bytes(row, 0));
    return database_finish(database, error);
}
