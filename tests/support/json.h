/* Asks the JSON that a command printed, through SQLite's reader rather than sonde's writer. */
#pragma once

#include "support/run.h"

/* Rows are written as by query_lines(). In the SQL, ?1 is the JSON. The caller frees them. */
char *json_lines(const Run *run, const char *sql);

/* The value at a path such as "total.change". */
void assert_json(const Run *run, const char *path, const char *expected);

/* Some fields of each object in a list. `fields` is as "function calls", and `expected` as "main 1, parse 20". */
void assert_json_rows(const Run *run, const char *path, const char *fields, const char *expected);

/* A copy of a profile whose functions, modules and command have names that would break a careless
 * writer. Each still starts with its old name. */
void copy_with_hostile_names(const Run *run, const char *copy);

/* That it is UTF-8 with no control character but the newline. */
void assert_printable(const Run *run);
