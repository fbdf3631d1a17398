/* Fills a database's tables one after another, many rows to a statement, which halves the cost of a row.
 * The first failure is kept in `status`, and later calls do nothing. Use it from one thread. */
#pragma once

#include "profile/value.h"

#include <glib.h>
#include <sqlite3.h>

typedef struct {
    sqlite3 *db;
    int status; /* an SQLite result code */
    const char *table;
    size_t columns;
    GArray *pending;     /* Value */
    sqlite3_stmt *batch; /* takes a full batch of the table's rows */
} Inserter;

Inserter inserter_start(sqlite3 *db);
void inserter_run(Inserter *inserter, const char *sql);

/* Adds a row with a value for every column. Its text must live until inserter_finish(). */
#define INSERT(inserter, table, ...)                                                                                   \
    inserter_add(inserter, table, (Value[]){__VA_ARGS__}, sizeof((Value[]){__VA_ARGS__}) / sizeof(Value))
void inserter_add(Inserter *inserter, const char *table, const Value *row, size_t columns);

/* Writes what is pending and frees the inserter's memory. */
void inserter_finish(Inserter *inserter);
