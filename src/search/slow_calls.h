/* Sorts samples by how long the call that they fell in turned out to take. It makes no system calls.
 *
 * A sample and a timing meet by the process and the stack pointer of the call. Either may come first: a perf sample is
 * read late, and a call is timed only when it ends. A sample whose call was not timed is left out. */
#pragma once

#include "probe/patcher.h"
#include "sample/scribe.h"

typedef struct SlowCalls SlowCalls;

/* The listener gets each sample once its scope is known. */
SlowCalls *slow_calls_new(int64_t threshold_ns, ObservationListener *listener, void *data);
void slow_calls_free(SlowCalls *calls);

/* Times count from the run's start. */
void slow_calls_add_call(SlowCalls *calls, const TimedCall *call);
void slow_calls_add_sample(SlowCalls *calls, const Observation *observation);

/* Gives up on the calls that never ended, and sets the run's keys. */
void slow_calls_finish(SlowCalls *calls, Draft *draft);
