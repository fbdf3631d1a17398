/* Text in aligned columns. Every cell is made printable on its way in. Use a table from one thread. */
#pragma once

#include <glib.h>

typedef struct Table Table;

typedef enum {
    ALIGN_LEFT,
    ALIGN_RIGHT,
} Alignment;

Table *table_new(void);
void table_free(Table *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Table, table_free)

/* Add every column first. A table whose titles are all NULL has no heading. */
void table_add_column(Table *table, const char *title, Alignment alignment);
void table_align(Table *table, guint column, Alignment alignment);

/* Cells fill the rows from left to right. NULL is an empty cell. */
void table_add(Table *table, const char *cell);
void table_add_printf(Table *table, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Leaves the rest of the row empty. */
void table_end_row(Table *table);

/* A column that is empty in every row is left out. */
void table_render(const Table *table, GString *out);
