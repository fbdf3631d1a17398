/* Tells how much of the threads' waiting for a CPU is due to a cgroup's limit. The kernel counts that only for the
 * cgroup as a whole, so it is shared out among the threads as their waiting is. Use it from one thread. */
#pragma once

#include "session/session.h"

typedef struct Throttling Throttling;

Throttling *throttling_new(Session *session);
void throttling_free(Throttling *throttling);

/* Sets `throttled_ns` in the draft's threads, and the run's keys for the limit that has cost the most. */
void throttling_update(Throttling *throttling);
