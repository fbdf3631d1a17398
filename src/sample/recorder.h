/* Runs a sampler for running threads and the census for the others, and holds the two to their part of the budget.
 * Use it from one thread. */
#pragma once

#include "sample/scribe.h"
#include "session/session.h"

/* A prime, so that it doesn't fall in step with work that comes round on a timer. */
#define DEFAULT_RATE_HZ 997.0
#define MOST_RATE_HZ 20000.0

typedef struct {
    SamplerChoice sampler;
    double rate_hz;
} RecordOptions;

typedef struct Recorder Recorder;

/* Make it before the target starts. Samples may take `budget_share` of the budget. */
Recorder *recorder_new(Session *session, const RecordOptions *options, double budget_share, GError **error);
void recorder_free(Recorder *recorder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Recorder, recorder_free)

Scribe *recorder_scribe(const Recorder *recorder);
void recorder_seek_holders(const Recorder *recorder);
bool recorder_is_due(const Recorder *recorder);

/* Does what is due, and returns when to call again. */
int64_t recorder_step(Recorder *recorder);
/* Takes the last samples, once the run is over. The scribe is still to be finished. */
void recorder_stop(Recorder *recorder);

/* The whole of `sonde record`. */
bool record_run(Session *session, const RecordOptions *options, GError **error);
