#include "profile/vetting.h"

#include "profile/reader.h"

struct Vetting {
    GPtrArray *noted;
    GHashTable *sound;
};

/* Columns of PRAGMA table_xinfo. */
enum {
    XINFO_NAME = 1,
    XINFO_IS_KEY = 5,
    XINFO_IS_HIDDEN = 6, /* generated, or of a virtual table */
};

static const struct {
    const char *table, *columns;
} keys[] = {
    {"functions", "id,"},
    {"modules", "module_id,"},
    {"_contexts", "id,"},
    {"_objects", "id,"},
    {"_names", "id,"},
    {"_loops", "id,"},
    {"_locations", "function_id,offset,depth,"},
    {"_chunks", "kind,number,"},
    {"_dependences", "loop,number,"},
};

Vetting *vetting_new(void)
{
    Vetting *vetting = g_new(Vetting, 1);
    *vetting =
        (Vetting){g_ptr_array_new_with_free_func(g_free), g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    return vetting;
}

void vetting_free(Vetting *vetting)
{
    g_ptr_array_unref(vetting->noted);
    g_hash_table_unref(vetting->sound);
    g_free(vetting);
}

void vetting_note(Vetting *vetting, const char *name)
{
    if (!g_hash_table_contains(vetting->sound, name))
        g_ptr_array_add(vetting->noted, g_ascii_strdown(name, -1));
}

/* A table of the file could stand in for a pragma's function, but not for the statement. */
static Query *pragma_of_table(sqlite3 *db, const char *pragma, const char *table)
{
    char *sql = sqlite3_mprintf("PRAGMA main.%s(%Q)", pragma, table);
    Query *query = NULL;
    sqlite3_prepare_v2(db, sql, -1, &query, NULL);
    sqlite3_free(sql);
    return query;
}

static bool has_usual_columns(sqlite3 *db, const char *table)
{
    g_autoptr(Query) columns = pragma_of_table(db, "table_xinfo", table);
    g_autoptr(GString) key = g_string_new(NULL);
    while (sqlite3_step(columns) == SQLITE_ROW) {
        if (sqlite3_column_int(columns, XINFO_IS_HIDDEN))
            return false;
        if (sqlite3_column_int(columns, XINFO_IS_KEY))
            g_string_append_printf(key, "%s,", sqlite3_column_text(columns, XINFO_NAME));
    }
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        if (g_str_equal(table, keys[i].table))
            return g_str_equal(key->str, keys[i].columns);
    return true;
}

static bool has_sound_pages(sqlite3 *db, const char *table)
{
    g_autoptr(Query) check = pragma_of_table(db, "quick_check", table);
    return sqlite3_step(check) == SQLITE_ROW && g_strcmp0((const char *)sqlite3_column_text(check, 0), "ok") == 0;
}

static char *table_find_fault(sqlite3 *db, const char *name)
{
    bool is_table = sqlite3_table_column_metadata(db, "main", name, NULL, NULL, NULL, NULL, NULL, NULL) == SQLITE_OK;
    if (is_table && !has_usual_columns(db, name))
        return g_strdup_printf("its table %s has a computed column, or lacks its key", name);
    if (is_table && !has_sound_pages(db, name))
        return g_strdup_printf("the pages of its table %s are corrupt", name);
    return NULL;
}

char *vetting_find_fault(Vetting *vetting, sqlite3 *db)
{
    char *fault = NULL;
    for (guint i = 0; i < vetting->noted->len && !fault; i++) {
        const char *name = vetting->noted->pdata[i];
        if (!g_hash_table_contains(vetting->sound, name) && !(fault = table_find_fault(db, name)))
            g_hash_table_add(vetting->sound, g_strdup(name));
    }
    g_ptr_array_set_size(vetting->noted, 0);
    return fault;
}
