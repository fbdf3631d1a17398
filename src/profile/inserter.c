#include "profile/inserter.h"

enum {
    BATCH_ROWS = 32
};

Inserter inserter_start(sqlite3 *db)
{
    return (Inserter){.db = db, .table = "", .pending = g_array_new(FALSE, FALSE, sizeof(Value))};
}

void inserter_run(Inserter *inserter, const char *sql)
{
    if (inserter->status == SQLITE_OK)
        inserter->status = sqlite3_exec(inserter->db, sql, NULL, NULL, NULL);
}

static sqlite3_stmt *inserter_prepare(Inserter *inserter)
{
    g_autoptr(GString) sql = g_string_new(NULL);
    g_string_printf(sql, "INSERT INTO %s VALUES (?", inserter->table);
    for (size_t i = 1; i < inserter->pending->len; i++)
        g_string_append(sql, i % inserter->columns ? ",?" : "),(?");
    g_string_append_c(sql, ')');
    sqlite3_stmt *statement = NULL;
    inserter->status = sqlite3_prepare_v2(inserter->db, sql->str, -1, &statement, NULL);
    return statement;
}

static int value_bind(Value value, sqlite3_stmt *statement, int position)
{
    switch (value.type) {
    case VALUE_INTEGER:
        return sqlite3_bind_int64(statement, position, value.integer);
    case VALUE_REAL:
        return sqlite3_bind_double(statement, position, value.real);
    case VALUE_TEXT:
        return sqlite3_bind_text(statement, position, value.text, -1, SQLITE_STATIC);
    default:
        return sqlite3_bind_null(statement, position);
    }
}

/* Writes the pending rows with the statement, preparing it if there is none. */
static void inserter_flush(Inserter *inserter, sqlite3_stmt **statement)
{
    if (inserter->status == SQLITE_OK && !*statement)
        *statement = inserter_prepare(inserter);
    for (guint i = 0; i < inserter->pending->len && inserter->status == SQLITE_OK; i++)
        inserter->status = value_bind(g_array_index(inserter->pending, Value, i), *statement, (int)i + 1);
    if (inserter->status == SQLITE_OK) {
        sqlite3_step(*statement);
        inserter->status = sqlite3_reset(*statement);
    }
    g_array_set_size(inserter->pending, 0);
}

static void inserter_end_table(Inserter *inserter)
{
    sqlite3_finalize(g_steal_pointer(&inserter->batch));
    sqlite3_stmt *remainder = NULL;
    if (inserter->pending->len > 0)
        inserter_flush(inserter, &remainder);
    sqlite3_finalize(remainder);
}

void inserter_add(Inserter *inserter, const char *table, const Value *row, size_t columns)
{
    if (!g_str_equal(table, inserter->table))
        inserter_end_table(inserter);
    inserter->table = table;
    inserter->columns = columns;
    g_array_append_vals(inserter->pending, row, (guint)columns);
    if (inserter->pending->len == BATCH_ROWS * columns)
        inserter_flush(inserter, &inserter->batch);
}

void inserter_finish(Inserter *inserter)
{
    inserter_end_table(inserter);
    g_array_unref(g_steal_pointer(&inserter->pending));
}
