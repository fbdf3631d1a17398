/* Decides which probes are in, so that the ledger stays in credit. It makes no system calls.
 *
 * A probe whose cost fits the spare allowance stays in for good. A dearer one waits until the savings cover a short
 * stay, goes in, and comes out when they are spent; then it queues again. Only removal bounds a probe's cost: one that
 * is merely switched off still takes a third of a nanosecond function's time. */
#pragma once

#include "budget/ledger.h"

#include <glib.h>

#define GOVERNOR_LONGEST_LOOK_NS (8 * MILLISECONDS) /* while any probe is in, since it may turn hot at any moment */

typedef enum {
    PRIORITY_HIGH,
    PRIORITY_MEDIUM,
    PRIORITY_LOW,
} Priority;

/* A request to have one probe in. Its owner sets the first group, and the governor the rest. */
typedef struct {
    Priority priority;
    double rate;       /* the share of a thread's time that it takes while in: predicted, and then as last observed */
    double change_ns;  /* what putting it in or taking it out adds to a pause */
    bool is_withdrawn; /* no longer wanted */
    bool rests;        /* waits ever longer between stays, since each one teaches less */

    bool is_admitted;
    unsigned stays;
    int64_t queued_ns; /* may lie ahead, while it rests */
} Claim;

/* Sets is_admitted of every claim. `pause_ns` is what one change of probes costs. Returns how soon to look again. */
int64_t governor_decide(const GPtrArray *claims, const Ledger *ledger, double pause_ns);
