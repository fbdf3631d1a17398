/* The search for bottlenecks other than CPU time. It makes no system calls.
 *
 * Each hypothesis is first tested on the whole program. A true experiment is refined a step at a time, by function,
 * object, process and thread. As with CPU time, one is judged on the samples that come after its start, and a false one
 * is tried again if the program's behaviour changes. */
#pragma once

#include "search/picture.h"

typedef struct WaitSearch WaitSearch;

typedef struct {
    Hypothesis kind;
    Selection selection; /* an object or a function; neither where the cost is spread, or belongs to no one place */
    GArray *charges;
    Share share;
    int64_t found_at_ns;
    uint32_t experiment; /* that has tested the selection */
} WaitFinding;

/* It adds its experiments to the history. `hints` may be NULL. */
WaitSearch *wait_search_new(const History *history, HintSource *hints, void *hint_data);
void wait_search_free(WaitSearch *search);

/* Takes in the picture's recent part. At the last step, what is still open is judged on the whole run. */
void wait_search_step(WaitSearch *search, const Picture *picture, int64_t now_ns, bool is_last);

/* Of WaitFinding, as things stand. */
const GArray *wait_search_findings(const WaitSearch *search);
