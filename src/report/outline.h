/* Draws a tree so that depth costs no width. An only child stands straight under its parent, and only a fork indents:
 *
 *     main
 *     run
 *     ├─ parse
 *     │  next_token
 *     └─ emit
 */
#pragma once

#include "report/document.h"
#include "report/table.h"

typedef struct {
    guint figure_columns;                                 /* those of the table that come before the tree */
    void (*add_figures)(Table *table, const json_t *row); /* fills them */
    char *(*label)(const json_t *row);                    /* the text after the branches; the outline frees it */
    bool (*is_plain)(const json_t *row);                  /* may go from the middle of a long chain; NULL keeps all */
    const char *rows_noun;                                /* for the line that counts those: "frames" */
} Outline;

/* Adds a table row for each line. `rows` are in depth-first order, and each has a `depth`, which is 0 at a root. */
void outline_fill(const Outline *outline, const json_t *rows, Table *table);
