/* Asks a run's profile through SQLite, as a user's script would. Formats are sqlite3_mprintf's: %Q quotes a string. */
#pragma once

#include "support/run.h"

/* The first value of the first row. NULL or no row gives NAN, which lies in no range. */
double query_number(const Run *run, const char *format, ...);

/* Every row, a line each, with spaces between the values. The caller frees it. */
char *query_lines(const Run *run, const char *format, ...);

void assert_query_between(const Run *run, double low, double high, const char *format, ...);
void assert_query_text(const Run *run, const char *regex, const char *format, ...);

/* These take the part of a query that follows FROM. A failure shows the rows. */
void assert_some_row(const Run *run, const char *format, ...);
void assert_no_row(const Run *run, const char *format, ...);

/* `calls` is a full count, and equals the given one. */
void assert_exact_calls(const Run *run, const char *function, double calls);

/* The number of samples whose stack matches. A stack is written root first, as ";_start;main;leaf". */
double query_stacks(const Run *run, const char *regex);

/* Enough samples match `which` to judge by, and all but a stray few of those match `expected` too. */
void assert_stacks(const Run *run, const char *which, const char *expected);

/* Without the wait for a CPU that a busy machine rightly adds. */
#define OWN_FINDINGS "(SELECT * FROM findings WHERE kind != 'runqueue')"
