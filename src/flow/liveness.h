/* Which registers each call reads and sets, from the code that ran. Guessing by the calling convention alone would take
 * what is left over in a register for an argument, and so for a dependence. */
#pragma once

#include "flow/observed.h"

/* Fills in the `arguments` of each node's call, and each routine's `clobbered` and `results`: the results that some
 * caller used. */
void liveness_compute(const Observed *observed);

/* Of the call or tail call that ends a node. */
LocationSet liveness_clobbered(const Node *node);

/* Appends to an array of Operation. False if the code is not at hand. */
bool node_decode(const Node *node, GArray *operations);
