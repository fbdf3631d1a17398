/* Tells waiting that holds a program up from waiting for something to do. It makes no system calls.
 *
 * A wait for a lock, a file or a page is never idle. One for events, or for a child's end, always is. The rest (sleeps,
 * condition variables, pipes and sockets) is idle in a pool, in a pipeline that one stage holds up, and in a thread
 * that hardly ever works while others do. */
#pragma once

#include "search/tolls.h"

typedef struct Idleness Idleness;

/* Also sets `is_idle` in the threads' rows: for those that did next to nothing else. */
Idleness *idleness_judge(const Tolls *tolls);
void idleness_free(Idleness *idleness);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Idleness, idleness_free)

bool idleness_covers(const Idleness *idleness, const Toll *toll);
