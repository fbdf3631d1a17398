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

/* Add every column first. `titles` ends with NULL. */
void table_add_columns(Table *table, Alignment alignment, const char *const *titles);
void table_add_column(Table *table, const char *title, Alignment alignment);
void table_align(Table *table, guint column, Alignment alignment);

/* Cells fill the rows from left to right. NULL is an empty cell. */
void table_add(Table *table, const char *cell);
void table_add_printf(Table *table, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Adds the cell and frees it. */
void table_take(Table *table, char *cell);
void table_skip(Table *table, guint cells);

/* A column that is NULL in every row is left out. */
void table_render(const Table *table, GString *out);
/* The same as a table of GitHub's Markdown. Cells must be Markdown already, but for their pipes. */
void table_render_markdown(const Table *table, GString *out);
