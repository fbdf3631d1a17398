/* What a pair of graphs is of, and the writers of each. A failed query is left for profile_check(). */
#pragma once

#include "report/document.h"
#include "report/function_table.h"

enum {
    LABEL_WIDTH = 48
};

typedef struct {
    Profile *profile;
    const FunctionTable *functions;
    FunctionId function;
    uint32_t loop;  /* 0 for the whole function */
    json_t *loops;  /* the rows of the function's loops that lie in the subject, by rising id */
    char *loop_ids; /* the same as a list for SQL */
} Subject;

/* Each appends a cluster. */
void control_graph_write(const Subject *subject, GString *out);
void dependence_graph_write(const Subject *subject, GString *out);
