#include "fleet/collector/sqlite/database.h"

#include <jansson.h>

void database_fail(Database *database, const char *cause)
{
    if (!database->failure)
        fail(&database->failure, SONDE_ERROR_FAILED, "%s: %s", database->store.name, cause);
}

static void check(Database *database, int status)
{
    if (status != SQLITE_OK && status != SQLITE_ROW && status != SQLITE_DONE)
        database_fail(database, sqlite3_errmsg(database->db));
}

static int bind(sqlite3_stmt *statement, int index, Value value)
{
    switch (value.type) {
    case VALUE_INTEGER:
        return sqlite3_bind_int64(statement, index, value.integer);
    case VALUE_REAL:
        return sqlite3_bind_double(statement, index, value.real);
    case VALUE_TEXT:
        return sqlite3_bind_text(statement, index, value.text, -1, SQLITE_STATIC);
    default:
        return sqlite3_bind_null(statement, index);
    }
}

sqlite3_stmt *database_statement(Database *database, const char *sql, const Value *values, size_t count)
{
    if (database->is_aborted)
        database_fail(database, "the collector is stopping");
    sqlite3_stmt *statement = g_hash_table_lookup(database->statements, sql);
    if (!statement && !database->failure) {
        check(database, sqlite3_prepare_v3(database->db, sql, -1, SQLITE_PREPARE_PERSISTENT, &statement, NULL));
        g_hash_table_insert(database->statements, (void *)sql, statement);
    }
    for (size_t i = 0; i < count && !database->failure; i++)
        check(database, bind(statement, (int)i + 1, values[i]));
    return database->failure ? NULL : statement;
}

void statement_bind_bytes(sqlite3_stmt *statement, int index, const void *bytes, size_t size)
{
    if (statement)
        sqlite3_bind_blob64(statement, index, bytes, size, SQLITE_STATIC);
}

bool database_step(Database *database, sqlite3_stmt *statement)
{
    int status = database->failure ? SQLITE_DONE : sqlite3_step(statement);
    check(database, status);
    if (status != SQLITE_ROW)
        sqlite3_reset(statement);
    return status == SQLITE_ROW;
}

int64_t database_run(Database *database, sqlite3_stmt *statement)
{
    int64_t value = 0;
    while (database_step(database, statement))
        value = sqlite3_column_int64(statement, 0);
    return value;
}

bool database_finish(Database *database, GError **error)
{
    if (!sqlite3_get_autocommit(database->db))
        RUN(database, "COMMIT");
    if (!database->failure)
        return true;
    if (!sqlite3_get_autocommit(database->db))
        sqlite3_exec(database->db, "ROLLBACK", NULL, NULL, NULL);
    g_propagate_error(error, g_steal_pointer(&database->failure));
    return false;
}

char *labels_to_json(char *const *labels)
{
    json_auto_t *array = json_array();
    for (; *labels; labels++)
        json_array_append_new(array, json_string(*labels));
    return json_dumps(array, JSON_COMPACT);
}

GStrv labels_from_json(const char *text)
{
    json_auto_t *array = json_loads(text, 0, NULL);
    GStrv labels = g_new0(char *, json_array_size(array) + 1);
    for (size_t i = 0; i < json_array_size(array); i++)
        labels[i] = g_strdup(json_string_value(json_array_get(array, i)) ?: "");
    return labels;
}
