/* Puts samples of any kind into the draft, each with its stack and its cause. Use it from one thread. */
#pragma once

#include "sample/sampler.h"

typedef struct Scribe Scribe;

/* What a thread was seen doing. It can be given time more than once, as long as a wait lasts. */
typedef struct {
    SampleRow row; /* with the moment and the weight of the latest credit */
    SampleId id;   /* 0 until it has had one */
    int64_t
        grain_ns; /* how finely that time was sampled, which is finer than its weight if the kernel vouches for it */
    pid_t pid;
    uint64_t call_sp;    /* as the outermost marked function on the stack was entered; 0 if there is none */
    uint64_t futex_addr; /* of a lock */
} Observation;

typedef void ObservationListener(const Observation *observation, void *data);

Scribe *scribe_new(Session *session);
void scribe_free(Scribe *scribe);

void scribe_listen(Scribe *scribe, ObservationListener *listener, void *data);

/* Samples under a function that passes the test get this scope, and all others SCOPE_OUTSIDE. */
void scribe_mark(Scribe *scribe, FunctionTest *is_marked, void *data, Scope scope);

Observation scribe_observe(Scribe *scribe, const Sample *sample);
void scribe_credit(Scribe *scribe, Observation *observation, int64_t weight_ns, int64_t grain_ns);

/* A SampleSink for running threads. It adds the thread's recent waits for a CPU at the same stack. */
void scribe_take_running(const Sample *sample, void *data);

/* Completes the draft's samples. Returns how many of their frames got a name only now. */
uint64_t scribe_finish(Scribe *scribe);
