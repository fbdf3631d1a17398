/* Every thread of a process, stopped, for as long as this lives.
 * Threads that have long been asleep are stopped first and let go last, so that the others don't wait for that. */
#pragma once

#include "target/tracer.h"

typedef struct {
    Process *process;
    GPtrArray *tracees;      /* those that have ended meanwhile are TRACEE_GONE */
    guint dormant;           /* how many of them, from the first, had long been asleep */
    int64_t started_ns;      /* when the first of the others was asked to stop */
    GArray *interrupted_pcs; /* of the first `walked` tracees */
    guint walked;
} Hold;

/* SONDE_ERROR_BUSY if some thread doesn't stop soon, as the parent of a vfork doesn't.
 * `pause_ns`, which may be NULL, is raised to the time lost to such a failure. */
Hold *hold_begin(Tracer *tracer, Process *process, int64_t *pause_ns, GError **error);
void hold_end(Hold *hold);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Hold, hold_end)

/* Of uint64_t: each address at which a signal handler that is running now may return to the program. */
const GArray *hold_interrupted_pcs(Hold *hold);

/* Whether a thread is at one of these addresses, or will return there from a signal handler. */
bool hold_may_run(Hold *hold, Range addrs);
