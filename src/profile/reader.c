#include "profile/reader.h"

#include "arch/cpu.h"
#include "profile/count_tables.h"
#include "profile/file_header.h"
#include "profile/old_formats.h"
#include "profile/reader_private.h"

enum {
    MOST_OPENING_STEPS = 1000 * 1000 /* of SQLite's machine, for one statement; a profile needs a few hundred */
};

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

static Layout profile_find_layout(Profile *profile)
{
    if (profile_number(profile, "SELECT 1 FROM main.sqlite_schema WHERE name = '_chunks'"))
        return LAYOUT_COUNTED;
    return profile_number(profile, "SELECT 1 FROM main.sqlite_schema WHERE name = '_loops'") ? LAYOUT_FLOW
                                                                                             : LAYOUT_PLAIN;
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
    int format = (int)profile_number(profile, "PRAGMA user_version");
    old_format_append_views(sql, format);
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

/* A profile is named for its program and often lies beside it, so a shell's completion stops at the program. */
static bool check_not_a_stem(const char *path, GError **error)
{
    g_autofree char *whole = g_strconcat(path, ".sonde", NULL);
    return !profile_is_at(whole) || profile_is_at(path) ||
           fail(error, SONDE_ERROR_USAGE, "%s is not a sonde profile; did you mean %s", path, whole);
}

/* `immutable` keeps SQLite from locking the file and from looking for, or making, journals beside it. */
Profile *profile_open(const char *path, GError **error)
{
    if (!check_not_a_stem(path, error) || !file_header_check(path, error))
        return NULL;
    g_autofree char *escaped = g_uri_escape_string(path, NULL, FALSE);
    g_autofree char *uri = g_strdup_printf("file:%s%s?immutable=1", g_path_is_absolute(path) ? "" : "./", escaped);
    return profile_connect(uri, NULL, path, error);
}

Profile *profile_open_bytes(GBytes *image, const char *name, GError **error)
{
    if (!file_header_check_image(image, name, error))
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

bool profile_vet_tables(Profile *profile)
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

int64_t profile_number(Profile *profile, const char *sql)
{
    g_autoptr(Query) query = profile_query(profile, sql);
    return profile_next_row(profile, query) ? sqlite3_column_int64(query, 0) : 0;
}

bool profile_check(const Profile *profile, GError **error)
{
    if (profile->failure)
        g_propagate_error(error, g_error_copy(profile->failure));
    return !profile->failure;
}
