/* The control-flow and dependence graphs of one function or loop, for Graphviz. */
#pragma once

#include "profile/reader.h"

/* In the order of `graph_choice_names`, which ends with NULL. */
typedef enum {
    GRAPH_BOTH,
    GRAPH_CONTROL,
    GRAPH_DEPENDENCES,
} GraphChoice;

extern const char *const graph_choice_names[];

/* With neither a function nor a loop, it is of the program's hottest function. */
typedef struct {
    const char *function; /* GLOB or MODULE:GLOB; the hottest that matches is taken */
    const char *loop;     /* an id or FILE:LINE */
    GraphChoice graphs;
} GraphRequest;

GBytes *flow_graphs_write(Profile *profile, const GraphRequest *request, GError **error);
