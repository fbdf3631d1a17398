#include "profile/reader.h"

#include "arch/cpu.h"
#include "base/scoped.h"
#include "base/text.h"
#include "profile/count_reader.h"
#include "profile/count_tables.h"
#include "profile/schema.h"
#include "profile/vetting.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct Profile {
    sqlite3 *db;
    char *name;
    GBytes *image; /* of a profile in memory */
    GError *failure;
    Layout layout;
    CountReader *counts;
    Vetting *vetting;
};

enum {
    MOST_OPENING_STEPS = 1000 * 1000 /* of SQLite's machine, for one statement; a profile needs a few hundred */
};

/* SQLite's file header: https://www.sqlite.org/fileformat.html, section 1.3. Numbers are big-endian. */
enum {
    HEADER_BYTES = 100,
    HEADER_PAGE_SIZE = 16,
    HEADER_PAGE_COUNT = 28,
    HEADER_USER_VERSION = 60,
    HEADER_APPLICATION_ID = 68,
};

static const char sqlite_magic[] = "SQLite format 3";

static uint32_t header_word(const uint8_t *header, size_t offset)
{
    uint32_t word;
    memcpy(&word, header + offset, sizeof word);
    return GUINT32_FROM_BE(word);
}

static uint64_t header_file_size(const uint8_t *header)
{
    uint64_t page_size = header_word(header, HEADER_PAGE_SIZE) >> 16;
    return (page_size == 1 ? 65536 : page_size) * header_word(header, HEADER_PAGE_COUNT);
}

/* `header` holds the file's first bytes, up to HEADER_BYTES of them. */
static bool header_check(const uint8_t *header, uint64_t size, const char *name, GError **error)
{
    if (size == 0)
        return fail(error, SONDE_ERROR_FORMAT, "%s is empty, not a profile; record one with: sonde record -- CMD",
                    name);
    if (memcmp(header, sqlite_magic, MIN(size, sizeof sqlite_magic)) != 0 ||
        (size >= HEADER_BYTES && header_word(header, HEADER_APPLICATION_ID) != PROFILE_APPLICATION_ID))
        return fail(error, SONDE_ERROR_FORMAT, "%s is not a sonde profile; record one with: sonde record -- CMD", name);
    if (size < HEADER_BYTES || size < header_file_size(header))
        return fail(error, SONDE_ERROR_FORMAT, "%s is truncated after %s bytes; copy or record it again", name,
                    text_count(size).text);
    uint32_t version = header_word(header, HEADER_USER_VERSION);
    if (version > PROFILE_VERSION)
        return fail(error, SONDE_ERROR_FORMAT, "%s was written by a newer sonde (format %u); upgrade to read it", name,
                    version);
    return true;
}

bool profile_is_at(const char *path)
{
    scoped_fd fd = open(path, O_RDONLY | O_CLOEXEC);
    uint8_t header[HEADER_BYTES] = {0};
    return read(fd, header, sizeof header) > 0 && header_word(header, HEADER_APPLICATION_ID) == PROFILE_APPLICATION_ID;
}

static bool descriptor_check(int fd, const char *path, GError **error)
{
    struct stat file;
    uint8_t header[HEADER_BYTES] = {0};
    if (fstat(fd, &file) != 0)
        return fail_errno(error, "cannot read %s", path);
    if (!S_ISREG(file.st_mode))
        return fail(error, SONDE_ERROR_FORMAT, "%s is %s; name the profile's file", path,
                    S_ISDIR(file.st_mode) ? "a folder" : "not a regular file");
    if (read(fd, header, sizeof header) < 0)
        return fail_errno(error, "cannot read %s", path);
    return header_check(header, (uint64_t)file.st_size, path, error);
}

static bool file_check(const char *path, GError **error)
{
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (fd < 0)
        return fail_errno(error, "cannot read %s", path);
    bool whole = descriptor_check(fd, path, error);
    close(fd);
    return whole;
}

/* Writes are stopped by the read-only connection. These are the statements that SQLite doesn't count as writes. */
static int authorize(void *data, int action, const char *name, G_GNUC_UNUSED const char *argument,
                     G_GNUC_UNUSED const char *database, G_GNUC_UNUSED const char *view)
{
    static const char *const pragmas[] = {"table_info",      "table_xinfo", "table_list",
                                          "integrity_check", "quick_check", NULL};
    const Profile *profile = data;
    if (action == SQLITE_READ && !profile->image)
        vetting_note(profile->vetting, name);
    if (action == SQLITE_PRAGMA)
        return g_strv_contains(pragmas, name) ? SQLITE_OK : SQLITE_DENY;
    return action == SQLITE_ATTACH || action == SQLITE_DETACH ? SQLITE_DENY : SQLITE_OK;
}

static int profile_ask(Profile *profile, const char *sql)
{
    g_autoptr(Query) query = profile_query(profile, sql);
    return profile_next_row(profile, query) ? sqlite3_column_int(query, 0) : 0;
}

static Layout profile_find_layout(Profile *profile)
{
    if (profile_ask(profile, "SELECT 1 FROM main.sqlite_schema WHERE name = '_chunks'"))
        return LAYOUT_COUNTED;
    return profile_ask(profile, "SELECT 1 FROM main.sqlite_schema WHERE name = '_loops'") ? LAYOUT_FLOW : LAYOUT_PLAIN;
}

static int give_up(G_GNUC_UNUSED void *data)
{
    return true;
}

/* The file's views are there for other SQLite clients. Here they are switched off, and our own stand in for them. */
static bool profile_confine(Profile *profile)
{
    static const int switched_off[] = {
        SQLITE_DBCONFIG_TRUSTED_SCHEMA,        SQLITE_DBCONFIG_ENABLE_VIEW,           SQLITE_DBCONFIG_ENABLE_TRIGGER,
        SQLITE_DBCONFIG_ENABLE_LOAD_EXTENSION, SQLITE_DBCONFIG_ENABLE_FTS3_TOKENIZER,
    };
    for (size_t i = 0; i < G_N_ELEMENTS(switched_off); i++)
        sqlite3_db_config(profile->db, switched_off[i], 0, NULL);
    sqlite3_db_config(profile->db, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
    sqlite3_limit(profile->db, SQLITE_LIMIT_ATTACHED, 0);
    sqlite3_drop_modules(profile->db, (const char *[]){"json_each", "json_tree", "dbstat", NULL});
    sqlite3_progress_handler(profile->db, MOST_OPENING_STEPS, give_up, NULL);

    /* Samples join contexts in no order, which SQLite's usual cache of 2 MB makes twice as slow. */
    g_autoptr(GString) sql =
        g_string_new("PRAGMA temp_store = MEMORY; PRAGMA cell_size_check = ON; PRAGMA cache_size = -32768;");
    int format = profile_ask(profile, "PRAGMA user_version");
    if (format < PROFILE_VERSION) {
        const SchemaView *own = format == 1   ? schema_format_1_views
                                : format == 2 ? schema_format_2_views
                                              : schema_format_4_views;
        schema_append_temporary_views(sql, own, LAYOUT_PLAIN);
        schema_append_temporary_views(sql, schema_before_phases_views, LAYOUT_PLAIN);
    }
    if (format >= 3)
        profile->layout = profile_find_layout(profile);
    schema_append_temporary_views(sql, schema_views, profile->layout);
    schema_append_temporary_views(sql, schema_flow_views, profile->layout);
    return sqlite3_exec(profile->db, sql->str, NULL, NULL, NULL) == SQLITE_OK &&
           (!profile_is_counted(profile) || count_tables_create(profile, profile->db) == SQLITE_OK) &&
           sqlite3_exec(profile->db, "PRAGMA query_only = ON; SELECT max(name) FROM main.sqlite_schema", NULL, NULL,
                        NULL) == SQLITE_OK &&
           sqlite3_set_authorizer(profile->db, authorize, profile) == SQLITE_OK;
}

void profile_mark_damaged(Profile *profile, const char *cause)
{
    if (!profile->failure)
        fail(&profile->failure, SONDE_ERROR_FORMAT, "%s is damaged (%s); copy or record it again", profile->name,
             cause);
}

void profile_expect_mode(Profile *profile, const char *mode)
{
    if ((g_strcmp0(mode, "count") == 0 && !profile_is_counted(profile)) ||
        (g_strcmp0(mode, "flow") == 0 && !profile_is_flow(profile)))
        profile_mark_damaged(profile, "the tables of its mode are missing");
}

void profile_mark_undecoded(Profile *profile, bool is_bytecode)
{
    if (is_bytecode || CPU_ELF_MACHINE == EM_X86_64)
        profile_mark_damaged(profile, "a block's bytes are not its instructions");
    else if (!profile->failure)
        fail(&profile->failure, SONDE_ERROR_USAGE,
             "this view decodes the x86-64 instructions in %s, which sonde for " CPU_NAME " can't; open it on x86-64",
             profile->name);
}

static bool profile_attach_image(Profile *profile)
{
    gsize size = 0;
    unsigned char *bytes = (unsigned char *)g_bytes_get_data(profile->image, &size);
    return sqlite3_deserialize(profile->db, "main", bytes, (sqlite3_int64)size, (sqlite3_int64)size,
                               SQLITE_DESERIALIZE_READONLY) == SQLITE_OK;
}

static Profile *profile_connect(const char *uri, GBytes *image, const char *name, GError **error)
{
    g_autoptr(Profile) profile = g_new0(Profile, 1);
    profile->name = g_strdup(name);
    profile->counts = count_reader_new(profile);
    profile->vetting = vetting_new();
    profile->image = image ? g_bytes_ref(image) : NULL;
    int flags = SQLITE_OPEN_READONLY | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX;
    if (sqlite3_open_v2(uri, &profile->db, flags, NULL) != SQLITE_OK)
        fail(&profile->failure, SONDE_ERROR_FAILED, "cannot read %s: %s", name, sqlite3_errmsg(profile->db));
    else if ((image && !profile_attach_image(profile)) || !profile_confine(profile))
        profile_mark_damaged(profile, sqlite3_errmsg(profile->db));
    else
        sqlite3_progress_handler(profile->db, 0, NULL, NULL);
    return profile_check(profile, error) ? g_steal_pointer(&profile) : NULL;
}

/* `immutable` keeps SQLite from locking the file and from looking for, or making, journals beside it. */
Profile *profile_open(const char *path, GError **error)
{
    if (!file_check(path, error))
        return NULL;
    g_autofree char *escaped = g_uri_escape_string(path, NULL, FALSE);
    g_autofree char *uri = g_strdup_printf("file:%s%s?immutable=1", g_path_is_absolute(path) ? "" : "./", escaped);
    return profile_connect(uri, NULL, path, error);
}

Profile *profile_open_bytes(GBytes *image, const char *name, GError **error)
{
    if (!header_check(g_bytes_get_data(image, NULL), g_bytes_get_size(image), name, error))
        return NULL;
    return profile_connect(":memory:", image, name, error);
}

void profile_close(Profile *profile)
{
    if (!profile)
        return;
    sqlite3_close(profile->db);
    count_reader_free(profile->counts);
    vetting_free(profile->vetting);
    g_bytes_unref(profile->image);
    g_clear_error(&profile->failure);
    g_free(profile->name);
    g_free(profile);
}

const char *profile_name(const Profile *profile)
{
    return profile->name;
}

bool profile_is_counted(const Profile *profile)
{
    return profile->layout == LAYOUT_COUNTED;
}

bool profile_is_flow(const Profile *profile)
{
    return profile->layout == LAYOUT_FLOW;
}

CountReader *profile_counts(Profile *profile)
{
    return profile->counts;
}

/* Those that the statement which was last prepared will read. */
static bool profile_vet_tables(Profile *profile)
{
    g_autofree char *fault = vetting_find_fault(profile->vetting, profile->db);
    if (fault)
        profile_mark_damaged(profile, fault);
    return !fault;
}

Query *profile_query(Profile *profile, const char *sql)
{
    g_autoptr(Query) query = NULL;
    if (sqlite3_prepare_v2(profile->db, sql, -1, &query, NULL) != SQLITE_OK)
        profile_mark_damaged(profile, sqlite3_errmsg(profile->db));
    return profile_vet_tables(profile) ? g_steal_pointer(&query) : NULL;
}

bool profile_next_row(Profile *profile, Query *query)
{
    int status = query ? sqlite3_step(query) : SQLITE_DONE;
    if (status == SQLITE_CORRUPT)
        profile_mark_damaged(profile, sqlite3_errmsg(profile->db));
    else if (status != SQLITE_ROW && status != SQLITE_DONE && !profile->failure)
        fail(&profile->failure, SONDE_ERROR_FAILED, "a query of %s failed: %s", profile->name,
             sqlite3_errmsg(profile->db));
    return status == SQLITE_ROW;
}

bool profile_check(const Profile *profile, GError **error)
{
    if (profile->failure)
        g_propagate_error(error, g_error_copy(profile->failure));
    return !profile->failure;
}

#define PUBLIC_TABLES                                                                                                  \
    "(SELECT DISTINCT name FROM (SELECT type, name FROM main.sqlite_schema UNION SELECT type, name FROM "              \
    "temp.sqlite_schema)"                                                                                              \
    " WHERE type IN ('table', 'view') AND name NOT GLOB '_*' ORDER BY name)"

/* Runs a query for one piece of text. Its parameter, if it has one, is the user's SQL. */
static char *profile_hint(Profile *profile, const char *hint_sql, const char *user_sql)
{
    g_autoptr(Query) query = profile_query(profile, hint_sql);
    if (sqlite3_bind_parameter_count(query) > 0)
        sqlite3_bind_text(query, 1, user_sql, -1, SQLITE_STATIC);
    return profile_next_row(profile, query) ? g_strdup((const char *)sqlite3_column_text(query, 0)) : NULL;
}

/* The columns of the tables that the SQL names, or failing that the tables. */
static char *profile_right_names(Profile *profile, const char *sql, bool columns)
{
    static const char columns_sql[] =
        "SELECT group_concat(t.name || ' has ' ||"
        " (SELECT group_concat(c.name, ', ') FROM pragma_table_info(t.name) c), '; ') FROM " PUBLIC_TABLES " t"
        " WHERE lower(?) || ' ' GLOB '*[^a-z_]' || t.name || '[^a-z_]*'";
    char *names = columns ? profile_hint(profile, columns_sql, sql) : NULL;
    return names
               ? names
               : profile_hint(profile, "SELECT 'the tables are ' || group_concat(name, ', ') FROM " PUBLIC_TABLES, sql);
}

static bool fail_not_reading(GError **error)
{
    return fail(error, SONDE_ERROR_USAGE, "a profile is read-only; ask with SELECT, or change a copy with sqlite3");
}

static bool profile_fail_user_query(Profile *profile, const char *sql, GError **error)
{
    g_autofree char *cause = g_strdup(sqlite3_errmsg(profile->db));
    if (sqlite3_errcode(profile->db) == SQLITE_AUTH || g_str_has_prefix(cause, "cannot modify") ||
        g_str_has_suffix(cause, "may not be modified"))
        return fail_not_reading(error);
    bool wrong_column = g_str_has_prefix(cause, "no such column");
    if (!wrong_column && !g_str_has_prefix(cause, "no such table"))
        return fail(error, SONDE_ERROR_USAGE, "bad query: %s", cause);
    g_autofree char *names = profile_right_names(profile, sql, wrong_column);
    return fail(error, SONDE_ERROR_USAGE, "%s; %s", cause, names ? names : "the profile has no tables");
}

static bool profile_holds_statement(const Profile *profile, const char *sql)
{
    g_autoptr(Query) query = NULL;
    return sqlite3_prepare_v2(profile->db, sql, -1, &query, NULL) != SQLITE_OK || query;
}

Query *profile_user_query(Profile *profile, const char *sql, GError **error)
{
    g_autoptr(Query) query = NULL;
    const char *rest = NULL;
    if (sqlite3_prepare_v2(profile->db, sql, -1, &query, &rest) != SQLITE_OK)
        profile_fail_user_query(profile, sql, error);
    else if (!query)
        fail(error, SONDE_ERROR_USAGE, "the query is empty; try: SELECT * FROM run");
    else if (!sqlite3_stmt_readonly(query) || sqlite3_column_count(query) == 0)
        fail_not_reading(error);
    else if (profile_holds_statement(profile, rest))
        fail(error, SONDE_ERROR_USAGE, "the query has several statements; give one at a time");
    else if (!profile_vet_tables(profile))
        profile_check(profile, error);
    else
        return g_steal_pointer(&query);
    return NULL;
}
