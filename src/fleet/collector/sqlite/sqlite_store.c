/* Opens the store, and makes its tables. */
#include "base/scoped.h"
#include "fleet/collector/sqlite/database.h"

#include <fcntl.h>

#define FILE_NAME "fleet.db"

enum {
    APPLICATION_ID = 0x536e6443, /* "SndC" */
    BUSY_TIMEOUT_MS = 30 * 1000,
};

/* A release is a service at a version. Sums over batches are REAL, which cannot overflow. */
static const char schema[] =
    "CREATE TABLE releases(id INTEGER PRIMARY KEY, service TEXT NOT NULL, version TEXT NOT NULL,"
    "  UNIQUE(service, version));"
    "CREATE TABLE sources(id INTEGER PRIMARY KEY, release_id INT NOT NULL, labels TEXT NOT NULL,"
    "  UNIQUE(release_id, labels));"
    "CREATE TABLE sightings(source_id INT, device INT, last_start_ns INT, PRIMARY KEY(source_id, device))"
    "  WITHOUT ROWID;"
    "CREATE TABLE batches(id INTEGER PRIMARY KEY, release_id INT, source_id INT, device INT, sequence INT,"
    "  start_ns INT, duration_ns INT, dropped INT, body_bytes INT, is_rolled_up INT, sums BLOB NOT NULL,"
    "  UNIQUE(device, sequence));"
    "CREATE INDEX batches_by_time ON batches(release_id, start_ns, source_id, device, duration_ns, dropped, "
    "body_bytes);"
    "CREATE INDEX batches_not_rolled_up ON batches(release_id, start_ns) WHERE NOT is_rolled_up;"
    "CREATE TABLE rollups(release_id INT, tick INT, phase INT, start_ns INT, end_ns INT, sums BLOB NOT NULL,"
    "  PRIMARY KEY(release_id, tick, phase)) WITHOUT ROWID;"
    "CREATE TABLE phases(release_id INT, phase INT, last_start_ns INT, PRIMARY KEY(release_id, phase)) WITHOUT ROWID;"
    "CREATE TABLE buckets(release_id INT, phase INT, bucket INT, samples REAL,"
    "  PRIMARY KEY(release_id, phase, bucket)) WITHOUT ROWID;"
    "CREATE TABLE details(release_id INT, phase INT, stack INT, bucket INT, samples REAL, weight_ns REAL,"
    "  PRIMARY KEY(release_id, phase, stack, bucket)) WITHOUT ROWID;"
    "CREATE TABLE calls(release_id INT, phase INT, function INT, calls REAL, cpu_ns REAL,"
    "  PRIMARY KEY(release_id, phase, function)) WITHOUT ROWID;"
    "CREATE TABLE modules(key INTEGER PRIMARY KEY, day INT, path TEXT, build_id TEXT);"
    "CREATE TABLE functions(key INTEGER PRIMARY KEY, day INT, module INT, entry_addr INT, is_system INT, name TEXT);"
    "CREATE TABLE frames(key INTEGER PRIMARY KEY, day INT, caller INT, function INT, offset INT);"
    "CREATE TABLE pieces(stream INT, offset INT, received_ns INT, bytes BLOB NOT NULL, UNIQUE(stream, offset));"
    "CREATE TABLE debug_files(build_id TEXT PRIMARY KEY, received_ns INT, bytes BLOB NOT NULL);";

static void run_script(Database *database, const char *sql)
{
    if (!database->failure && sqlite3_exec(database->db, sql, NULL, NULL, NULL) != SQLITE_OK)
        database_fail(database, sqlite3_errmsg(database->db));
}

static bool is_blank(Database *database)
{
    return RUN(database, "SELECT count(*) FROM sqlite_schema") == 0 && RUN(database, "PRAGMA application_id") == 0;
}

static bool create_tables(Database *database, GError **error)
{
    g_autofree char *marks =
        g_strdup_printf("PRAGMA application_id = %d; PRAGMA user_version = %d", APPLICATION_ID, STORE_VERSION);
    run_script(database, "PRAGMA journal_mode = WAL; BEGIN IMMEDIATE");
    if (is_blank(database)) {
        run_script(database, schema);
        run_script(database, marks);
    }
    return database_finish(database, error);
}

static bool prepare(Store *store, GError **error)
{
    Database *database = (Database *)store;
    if (is_blank(database) && !create_tables(database, error))
        return false;
    if (RUN(database, "PRAGMA application_id") != APPLICATION_ID)
        database_fail(database, "this is not a collector's store; give --data another folder");
    int64_t version = RUN(database, "PRAGMA user_version");
    return database_finish(database, error) && store_check_version(store, version, error);
}

static bool ping(Store *store, GError **error)
{
    RUN((Database *)store, "SELECT 1 FROM releases LIMIT 1");
    return database_finish((Database *)store, error);
}

static void abort_statements(Store *store)
{
    ((Database *)store)->is_aborted = true;
    sqlite3_interrupt(((Database *)store)->db);
}

static void close_database(Store *store)
{
    Database *database = (Database *)store;
    g_hash_table_unref(database->statements);
    sqlite3_close(database->db);
}

static const StoreMethods methods = {
    .prepare = prepare,
    .ping = ping,
    .abort = abort_statements,
    .close = close_database,
    .add = sqlite_add,
    .read_dictionary = sqlite_read_dictionary,
    .read_held = sqlite_read_held,
    .read_sightings = sqlite_read_sightings,
    .read_sums = sqlite_read_sums,
    .read_definitions = sqlite_read_definitions,
    .put_debug_file = sqlite_put_debug_file,
    .list_debug_files = sqlite_list_debug_files,
    .read_debug_file = sqlite_read_debug_file,
    .drop_debug_file = sqlite_drop_debug_file,
    .drop_pieces = sqlite_drop_pieces,
    .drop_batches = sqlite_drop_batches,
    .has_definitions = sqlite_has_definitions,
    .renew_definitions = sqlite_renew_definitions,
    .drop_definitions = sqlite_drop_definitions,
};

/* SQLite syncs the folder that holds its files, but a new folder is itself an entry in another. */
static bool make_folder(const char *folder, GError **error)
{
    if (g_file_test(folder, G_FILE_TEST_IS_DIR))
        return true;
    scoped_fd fd = g_mkdir_with_parents(folder, S_IRWXU) == 0 ? open(folder, O_RDONLY | O_CLOEXEC) : -1;
    return (fd >= 0 && syncfs(fd) == 0) || fail_errno(error, "cannot make the folder %s for --data", folder);
}

static void finalize(void *statement)
{
    sqlite3_finalize(statement);
}

Store *sqlite_store_open(const StoreOptions *options, GError **error)
{
    if (!make_folder(options->folder, error))
        return NULL;
    g_autofree char *folder = g_canonicalize_filename(options->folder, NULL);
    Database *database = g_new0(Database, 1);
    g_autoptr(Store) store = &database->store;
    *store = (Store){&methods, g_build_filename(folder, FILE_NAME, NULL)};
    database->statements = g_hash_table_new_full(NULL, NULL, NULL, finalize);
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX;
    if (sqlite3_open_v2(store->name, &database->db, flags, NULL) != SQLITE_OK)
        database_fail(database, sqlite3_errmsg(database->db));
    sqlite3_busy_timeout(database->db, BUSY_TIMEOUT_MS);
    run_script(database, "PRAGMA synchronous = FULL; PRAGMA trusted_schema = OFF; PRAGMA cache_size = -8192;"
                         "PRAGMA temp_store = MEMORY; PRAGMA journal_size_limit = 67108864");
    return database_finish(database, error) ? g_steal_pointer(&store) : NULL;
}
