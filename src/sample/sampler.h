/* One interface over the two ways of taking stack samples of running threads. Use a sampler from one thread. */
#pragma once

#include "session/session.h"

typedef enum {
    ACTIVITY_OWN_CODE,
    ACTIVITY_SYSCALL,
    ACTIVITY_FAULT,
    ACTIVITY_STOPPED, /* by a signal */
    ACTIVITY_HIDDEN,  /* blocked, and sonde may not see where */
} Activity;

typedef struct {
    pid_t pid;
    pid_t tid;
    int64_t time_ns;
    int64_t weight_ns;  /* the CPU time that it stands for */
    const Stack *stack; /* NULL while the kernel makes or ends the process, and where it is hidden */
    ThreadState state;
    Activity activity;
    long syscall; /* NO_SYSCALL where only the stack can tell which */
    long result;  /* of the call, if it has one yet; otherwise 0 */
    Registers registers;
    bool misses_kernel; /* so the thread's samples add up to less than its CPU time */
} Sample;

typedef void SampleSink(const Sample *sample, void *data);

typedef struct {
    Session *session;
    double rate_hz;   /* at most */
    double allowance; /* the share of a thread's time that samples may take */
    SampleSink *sink;
    void *sink_data;
} SamplerSetup;

/* To the most burdened thread. The prediction takes each sample to be a usual one. */
typedef struct {
    double predicted_ns;
    double observed_ns;
    double upkeep_ns; /* what it costs, unpaused, that no lower rate could save */
} SamplingCost;

typedef struct Sampler Sampler;
struct Sampler {
    const char *name;
    SamplerSetup setup;
    double rate_hz; /* as the allowance permits */
    uint64_t lost;
    bool misses_kernel;
    bool misses_threads; /* it has run out of descriptors for them */
    double own_cost_ns;  /* set by the caller: what sonde's own CPU time cost the target at the last poll */

    /* Passes on the samples that are due, or after the target's end the rest. `due_ns` is when this call was
     * due, and becomes when the next is. */
    SamplingCost (*poll)(Sampler *sampler, int64_t *due_ns);
    /* While paused it costs the target nothing. The samples that follow stand for the time that was missed. */
    void (*pause)(Sampler *sampler, bool paused);
    void (*free)(Sampler *sampler);
};

/* Open one before the target starts. An error names the cause and the fix. */
Sampler *perf_sampler_new(const SamplerSetup *setup, GError **error);
Sampler *ptrace_sampler_new(const SamplerSetup *setup, GError **error);
