/* Every thread of a process, stopped, for as long as this lives. */
#pragma once

#include "target/tracer.h"

typedef struct {
    Process *process;
    GPtrArray *tracees; /* those that have ended meanwhile are TRACEE_GONE */
} Hold;

/* SONDE_ERROR_BUSY if some thread doesn't stop soon, as the parent of a vfork doesn't. */
Hold *hold_begin(Tracer *tracer, Process *process, GError **error);
void hold_end(Hold *hold);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Hold, hold_end)

/* Appends, as uint64_t, each address at which a signal handler that is running now may return to the program. */
void hold_list_interrupted_pcs(const Hold *hold, GArray *pcs);
