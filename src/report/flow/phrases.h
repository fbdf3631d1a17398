/* Loops, tasks and dependences in words, from rows of their public tables.
 * Whatever is returned or appended is printable, and the caller frees what is returned. */
#pragma once

#include "report/table.h"
#include "report/words.h"

/* "heat.c:12 in relax", or "relax+0x40" without a line. */
char *place_text(const json_t *row);

/* One end of a dependence or a flow, "from" or "to": "heat.c:12", or its function without a line. */
char *end_text(const json_t *row, const char *end);

/* "read after write of grid, from heat.c:12 to heat.c:14, at distance 1" */
void append_dependence(GString *out, const json_t *dependence);

/* "700 iterations", or "10 entries × 700 iterations" with their mean. */
void append_trips(GString *out, const json_t *loop);

/* "Loop 2 at heat.c:12 in relax: parallel, 70% of all instructions" */
void append_loop_heading(GString *out, const json_t *loop);

/* Indented lines for under a heading. Each leaves out what the row lacks. */
void append_directive(GString *out, const json_t *row, const char *remark);
void append_reason(GString *out, const json_t *loop);
void append_loop_grain(GString *out, const json_t *loop);
void append_task_grain(GString *out, const json_t *task);

/* Columns for the speed-ups of a loop or a task, and their cells. */
void table_add_speedup_columns(Table *table);
void table_add_speedups(Table *table, const json_t *row);

/* The paragraph that ends every view of verdicts. */
void append_flow_caveat(GString *out);
