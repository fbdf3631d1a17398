/* A draft's samples, added up by context and by function, in time linear in the draft's size. */
#pragma once

#include "profile/draft.h"

typedef struct {
    int64_t samples;
    int64_t self_ns;  /* running here */
    int64_t total_ns; /* running here or in a callee; for a function, once a sample however deep it recurses */
    int64_t wait_ns;  /* here and not running */
} Tally;

typedef struct {
    Tally *contexts; /* indexed by id */
    Tally *functions;
    bool sampled;       /* there is a sample */
    bool waits_sampled; /* a thread that was not running has one, or would have had */
} Totals;

Totals totals_compute(const Draft *draft);
void totals_clear(Totals *totals);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Totals, totals_clear)
