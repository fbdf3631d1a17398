/* Numbers interned strings from 1, for the table `_names`. It borrows them. */
#pragma once

#include "profile/inserter.h"

typedef struct {
    GHashTable *ids; /* by address */
    GPtrArray *names;
} NameTable;

NameTable name_table_start(void);

/* NULL for NULL. */
Value name_table_id(NameTable *table, const char *name);

/* Writes the names, and frees the table's memory. */
void name_table_finish(NameTable *table, Inserter *inserter);
