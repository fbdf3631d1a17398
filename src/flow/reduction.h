/* Whether a value is only ever accumulated: combined with others by one operation in which order doesn't matter, and
 * never looked at on the way. A prefix sum fails, since it stores each step; so does a sum that another is built on. */
#pragma once

#include "flow/values.h"

typedef struct {
    Values *values;
    int loop;               /* the region: a loop of the function's plan, or -1 for all of the function */
    Datum *source;          /* a merge at the loop's head, or what a load gave */
    const GPtrArray *sinks; /* the Steps that store it back, for a load; otherwise NULL */
} Accumulation;

typedef struct {
    const char *operation; /* + * & | ^ min max */
    bool is_float;
    GPtrArray *companions; /* Datum: other merges that change just when a minimum or maximum does */
    GPtrArray *echoes;     /* Step: stores of the running value, which must prove to be unread */
    GPtrArray *marks;      /* Step: stores that are made just when it changes */
} Reduction;

/* The result has to be cleared either way. */
bool reduction_find(const Accumulation *accumulation, Reduction *reduction);
void reduction_clear(Reduction *reduction);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Reduction, reduction_clear)
