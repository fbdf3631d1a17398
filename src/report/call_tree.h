/* Merges a profile's contexts by function, across threads, into the rows of a tree.
 *
 * A node's weight is sampled time or counted instructions. A function that calls itself directly is one node. Weight
 * counts once in each node that it passes, so recursion inflates no figure. Branches that are too small are counted,
 * not followed, which bounds the work. */
#pragma once

#include "report/document.h"

typedef enum {
    TREE_TOP_DOWN,  /* from the outermost functions to their callees */
    TREE_BOTTOM_UP, /* from each function's own weight to its callers */
    TREE_BY_SITE,   /* top-down, with a node for each call site; for counts only */
} TreeDirection;

/* Sets the document's `nodes`, in depth-first order with the heaviest first, and its count of folded roots.
 * A node keeps at most `limit` branches; 0 means all that are large enough. */
void call_tree_build(Profile *profile, TreeDirection direction, int limit, json_t *document);
