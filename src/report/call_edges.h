/* The call graph: a tree's edges, added up over the contexts in which they lie. */
#pragma once

#include "profile/place.h"
#include "report/stacks.h"

typedef struct {
    Place site; /* its offset is 0 where sites are merged */
    FunctionId callee;
    uint64_t hits; /* calls, or the samples under them */
    Weight total;  /* under those calls, once however deep they recurse. A folded call's lies elsewhere */
} CallEdge;

/* By caller and site, and then the most hit first. */
GArray *call_edges_find(const Stacks *stacks, bool keeps_sites);

/* Those of one site, which lie side by side. */
typedef struct {
    const CallEdge *edges;
    guint count;
} SiteEdges;

SiteEdges call_edges_at(const GArray *edges, Place site);
