/* Keeps the deadlines of restarted waits that outlast sonde.
 *
 * A child stays behind, attached to nothing. If a thread is still in its wait at the deadline, the child ends that wait
 * as its timeout would have. It leaves once no such wait is left. */
#pragma once

#include "target/tracer.h"

typedef struct {
    Process *process;
    pid_t tid;
    TimedWait wait;
    uint64_t sleeps;    /* how often the thread will have gone to sleep once it is back in the wait */
    int64_t own_end_ns; /* the restarted call can't time out by itself before this */
} MindedWait;

/* Of a thread that is stopped, and is about to be detached. */
MindedWait minded_wait_of(const Tracee *tracee);

void minder_start(GArray *waits);

/* Whether an earlier sonde's minder traces the thread, which it does only for a moment. */
bool minder_holds(pid_t pid, pid_t tid);
