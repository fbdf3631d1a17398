/* Chooses a sampler, holds it to its part of the budget, and puts its samples into the draft. Use it from one thread.
 */
#pragma once

#include "session/session.h"

typedef enum {
    SAMPLER_AUTOMATIC, /* perf, or ptrace where that is denied */
    SAMPLER_PERF,
    SAMPLER_PTRACE,
} SamplerChoice;

/* A prime, so that it doesn't fall in step with work that comes round on a timer. */
#define DEFAULT_RATE_HZ 997.0
#define MOST_RATE_HZ 20000.0

typedef struct {
    SamplerChoice sampler;
    double rate_hz;
} RecordOptions;

/* `places` starts at the root. */
typedef void StackListener(const Place *places, size_t depth, double weight_ns, void *data);

typedef struct Recorder Recorder;

/* Make it before the target starts. Samples may take `budget_share` of the budget. */
Recorder *recorder_new(Session *session, const RecordOptions *options, double budget_share, GError **error);
void recorder_free(Recorder *recorder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Recorder, recorder_free)

void recorder_listen(Recorder *recorder, StackListener *listener, void *data);
/* Does what is due, and returns when to call again. */
int64_t recorder_step(Recorder *recorder);
/* Call it once the target has ended. */
void recorder_finish(Recorder *recorder);

/* The whole of `sonde record`. */
bool record_run(Session *session, const RecordOptions *options, GError **error);
