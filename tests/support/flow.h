/* Runs `sonde flow`, and asks about lines of tests/programs/flow/ by the marks in their comments. */
#pragma once

#include "support/translated.h"

#define FLOW "sonde flow -o " PROFILE

/* Expects the status, and a profile whose tables agree with each other. */
Run *flow_run(const char *options, const char *command, int status);

/* Expects the output of a native run too. */
Run *flow_and_compare(const char *command, int status);

/* The same with status 0, but each command runs only once for all the tests of a process. */
const Run *flow_shared(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* A comment of the form "KIND: word". */
typedef struct {
    const char *file; /* without its folder */
    int line;
    const char *word;
} Mark;

GArray *marks_read(const char *file_glob, const char *kind);

/* The rest take the word of a "mark:" comment. Conditions are SQL, with sqlite3_mprintf's formats. */
int line_of(const char *mark);

/* The id of the line's one loop. */
int loop_of(const Run *run, const char *mark);

void assert_loop(const Run *run, const char *mark, const char *condition, ...);
void assert_dependence(const Run *run, const char *mark, const char *condition, ...);
void assert_variable(const Run *run, const char *mark, const char *condition, ...);

/* Each expects the dependences that go with the verdict. */
void assert_parallel(const Run *run, const char *mark);
void assert_reduction(const Run *run, const char *mark, const char *operation);
void assert_serial(const Run *run, const char *mark);
