#include "report/table.h"

#include "base/text.h"

#include <stdbool.h>

enum {
    COLUMN_GAP = 2
};

typedef struct {
    Alignment alignment;
    size_t width;
    bool used;
} Column;

struct Table {
    GArray *columns;
    GPtrArray *cells; /* the titles are the first row */
};

Table *table_new(void)
{
    Table *table = g_new0(Table, 1);
    table->columns = g_array_new(FALSE, FALSE, sizeof(Column));
    table->cells = g_ptr_array_new_with_free_func(g_free);
    return table;
}

void table_free(Table *table)
{
    g_array_unref(table->columns);
    g_ptr_array_unref(table->cells);
    g_free(table);
}

static size_t terminal_width(const char *text)
{
    size_t width = 0;
    for (const char *at = text; *at; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        if (!g_unichar_iszerowidth(character))
            width += g_unichar_iswide(character) ? 2 : 1;
    }
    return width;
}

static Column *table_column_of(const Table *table, guint cell)
{
    return &g_array_index(table->columns, Column, cell % table->columns->len);
}

void table_add_column(Table *table, const char *title, Alignment alignment)
{
    char *text = text_printable(title);
    Column column = {.alignment = alignment, .width = terminal_width(text)};
    g_array_append_val(table->columns, column);
    g_ptr_array_add(table->cells, text);
}

void table_add_columns(Table *table, Alignment alignment, const char *const *titles)
{
    for (const char *const *title = titles; *title; title++)
        table_add_column(table, *title, alignment);
}

void table_align(Table *table, guint column, Alignment alignment)
{
    table_column_of(table, column)->alignment = alignment;
}

void table_add(Table *table, const char *cell)
{
    char *text = text_printable(cell ? cell : "");
    Column *column = table_column_of(table, table->cells->len);
    size_t width = terminal_width(text);
    column->width = MAX(column->width, width);
    column->used |= cell != NULL;
    g_ptr_array_add(table->cells, text);
}

void table_add_printf(Table *table, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *cell = g_strdup_vprintf(format, args);
    va_end(args);
    table_add(table, cell);
}

void table_take(Table *table, char *cell)
{
    table_add(table, cell);
    g_free(cell);
}

void table_skip(Table *table, guint cells)
{
    for (guint i = 0; i < cells; i++)
        table_add(table, NULL);
}

/* Spaces are owed until text follows them, so no line ends in padding. */
static void table_render_row(const Table *table, guint first_cell, GString *out)
{
    bool heading_alone = table->cells->len == table->columns->len;
    size_t spaces = 0;
    for (guint cell = first_cell; cell < first_cell + table->columns->len; cell++) {
        const Column *column = table_column_of(table, cell);
        if (!column->used && !heading_alone)
            continue;
        const char *text = table->cells->pdata[cell];
        size_t padding = column->width - terminal_width(text);
        size_t before = column->alignment == ALIGN_RIGHT ? padding : 0;
        spaces += before;
        if (*text) {
            g_string_append_printf(out, "%*s%s", (int)spaces, "", text);
            spaces = 0;
        }
        spaces += padding - before + COLUMN_GAP;
    }
    g_string_append_c(out, '\n');
}

void table_render(const Table *table, GString *out)
{
    guint columns = table->columns->len;
    for (guint cell = 0; cell + columns <= table->cells->len; cell += columns)
        table_render_row(table, cell, out);
}

static void table_render_markdown_row(const Table *table, guint first_cell, GString *out)
{
    for (guint cell = first_cell; cell < first_cell + table->columns->len; cell++) {
        g_autoptr(GString) text = g_string_new(table->cells->pdata[cell]);
        g_string_replace(text, "|", "\\|", 0);
        if (table_column_of(table, cell)->used)
            g_string_append_printf(out, "| %s ", text->str);
    }
    g_string_append(out, "|\n");
}

void table_render_markdown(const Table *table, GString *out)
{
    guint columns = table->columns->len;
    table_render_markdown_row(table, 0, out);
    for (guint i = 0; i < columns; i++)
        if (table_column_of(table, i)->used)
            g_string_append(out, table_column_of(table, i)->alignment == ALIGN_RIGHT ? "|--:" : "|---");
    g_string_append(out, "|\n");
    for (guint cell = columns; cell + columns <= table->cells->len; cell += columns)
        table_render_markdown_row(table, cell, out);
}
