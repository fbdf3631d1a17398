/* Finds where a contended lock's holder is. Nothing is added to the lock itself, so looking makes no new contention,
 * but for the moment for which a running holder is stopped. */
#pragma once

#include "sample/scribe.h"

/* The thread that a lock names as its owner, or 0. */
pid_t holder_named_by(const Process *process, uint64_t futex_addr);

/* Adds the thread's stack to the draft, if it still holds the lock then. Without a futex, that is taken on trust. */
void holder_record(Session *session, Scribe *scribe, Process *process, pid_t tid, ObjectId lock, uint64_t futex_addr);

bool holder_still_holds(const Process *process, pid_t tid, uint64_t futex_addr);

/* Stops the sample's thread, and fills in the rest if it still holds the lock. */
bool holder_sample_running(Session *session, Process *process, uint64_t futex_addr, Stack *stack, Sample *sample);
