/* What a page holds: a JSON document, and after it long columns of numbers, packed as LEB128.
 * The document's `packed` lists those in their order, each as its table, its name and its length. */
#pragma once

#include "report/document.h"

typedef struct {
    json_t *document;
    GByteArray *numbers;
} PageData;

/* `title` is foreign. */
PageData page_data_new(const char *title, const char *unit);
void page_data_clear(PageData *data);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PageData, page_data_clear)

enum {
    MOST_COLUMNS = 5
};

typedef struct {
    const char *names[MOST_COLUMNS + 1];
    GByteArray *packed[MOST_COLUMNS];
    uint64_t rows;
} Columns;

/* A value for each name. */
void columns_add_row(Columns *columns, const uint64_t *values);
/* Uses them up. Returns the table's object in the document, for further fields. */
json_t *page_data_take_columns(const PageData *data, const char *table, Columns *columns);

json_t *printable_string(const char *foreign);

/* Compressed and in base 64, so that no name in it can be taken for markup. The caller frees it. */
char *page_data_encode(const PageData *data);
