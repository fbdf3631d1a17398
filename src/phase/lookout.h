/* Samples a live target within the budget, sparsely or densely as it is told, and cuts what it sees into intervals.
 *
 * An interval in which the program did next to nothing is drawn out until it has done something, and meanwhile the
 * lookout sleeps for ever longer. Use it from one thread. */
#pragma once

#include "phase/interval.h"
#include "phase/namer.h"
#include "sample/recorder.h"

typedef struct {
    RecordOptions dense;
    int64_t interval_ns;
    bool takes_sparse_samples;
} LookoutOptions;

typedef struct Lookout Lookout;

/* Make it before the target starts. It borrows the namer. */
Lookout *lookout_new(Session *session, Namer *namer, const LookoutOptions *options, GError **error);
void lookout_free(Lookout *lookout);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Lookout, lookout_free)

/* It is not made dense if the budget has no room, or the program is idle. */
void lookout_begin_interval(Lookout *lookout, Depth depth);

/* Does what is due. True once the interval is over, as it is when the run is. */
bool lookout_step(Lookout *lookout);
int64_t lookout_due_ns(const Lookout *lookout);
Interval lookout_end_interval(Lookout *lookout);

bool lookout_is_dense(const Lookout *lookout);

/* Notes in the draft how it sampled. */
void lookout_finish(const Lookout *lookout);
