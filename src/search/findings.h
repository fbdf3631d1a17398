/* Of the functions that are over the threshold, picks those that explain the cost.
 *
 * One whose own time is over it is always a finding. Then, deepest first, so is one whose callees share the cost among
 * them, unless a finding below already explains as much, or it holds so much of the run that naming it says nothing. */
#pragma once

#include "search/evidence.h"

typedef struct {
    FunctionId function;
    bool is_own_time; /* otherwise the share includes its callees */
    Share share;
    int64_t found_at_ns;
} Finding;

/* Takes an array of FunctionId and returns one of Finding, the greatest share first. */
GArray *findings_choose(const Evidence *evidence, const GArray *candidates);

typedef struct {
    Place place; /* without an offset in the lists that are by function */
    double ns;
} Portion;

/* Adds up those of the same place, and puts the greatest first. */
void portions_merge(GArray *portions);

/* Where a finding's time comes from and goes. Each is an array of Portion, the greatest first. */
typedef struct {
    GArray *callers;
    GArray *callees; /* its own code goes by its own id */
    GArray *offsets;
    GArray *ancestors; /* the nearest one that passes the test */
} Breakdown;

Breakdown finding_break_down(const Finding *finding, const Evidence *evidence, FunctionTest *is_landmark, void *data);
void breakdown_clear(Breakdown *breakdown);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Breakdown, breakdown_clear)
