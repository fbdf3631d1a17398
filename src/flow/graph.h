/* Makes the routines' nodes and arcs from the edges that the tool counted. */
#pragma once

#include "flow/observed.h"

/* Takes an array of EdgeRecord, of which several may have the same ends. */
void graph_build(Observed *observed, const GArray *edges);
void graph_free_node(void *data);

/* The node that holds an offset, or NULL. */
Node *graph_node_at(const Routine *routine, int32_t offset);

/* The function that a node's call reached most, past any linkage; or NULL. */
const Routine *graph_callee(const Node *node);
