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
    bool is_early;      /* it stands for time before the sparse clock would first fire in this thread */
} Sample;

typedef void SampleSink(const Sample *sample, void *data);

typedef struct {
    Session *session;
    double rate_hz;   /* at most */
    double allowance; /* the share of a thread's time that samples may take */
    SampleSink *sink;
    void *sink_data;

    /* For one that starts sparse, and keeps to the rate and the allowance above only while it is set dense. */
    bool alternates;
    double sparse_rate_hz; /* at most; may be 0 */
    double sparse_allowance;
} SamplerSetup;

/* To the most burdened thread. The prediction takes each sample to be a usual one. */
typedef struct {
    double predicted_ns;
    double observed_ns;
    double upkeep_ns; /* what it costs, unpaused, that no lower rate could save */
    double clock_ns;  /* the part of that which a pause saves */
} SamplingCost;

typedef struct Sampler Sampler;
struct Sampler {
    const char *name;
    SamplerSetup setup;
    double rate_hz; /* as the allowance permits */
    double sparse_rate_hz;
    uint64_t lost;
    uint64_t starts; /* of threads, as far as it is told of them */
    bool misses_kernel;
    bool is_partial;     /* some threads have not been given its clock, as they have not been seen to run */
    bool misses_threads; /* it has run out of descriptors for them */
    double own_cost_ns;  /* set by the caller: what sonde's own CPU time cost the target at the last poll */

    /* Passes on the samples that are due, or after the target's end the rest. `due_ns` is when this call was
     * due, and becomes when the next is. */
    SamplingCost (*poll)(Sampler *sampler, int64_t *due_ns);
    /* While paused it costs the target nothing. Unless it alternates, the samples that follow stand for the time that
     * was missed. */
    void (*pause)(Sampler *sampler, bool paused);
    void (*free)(Sampler *sampler);

    /* These two are for one that alternates. The second, which may be NULL, gives the target's CPU time so far, that of
     * threads which have ended included, if it has a cheap way to know. */
    void (*set_dense)(Sampler *sampler, bool dense);
    bool (*read_cpu_ns)(Sampler *sampler, int64_t *cpu_ns);
};

typedef enum {
    SAMPLER_AUTOMATIC, /* perf, or ptrace where that is denied */
    SAMPLER_PERF,
    SAMPLER_PTRACE,
} SamplerChoice;

/* Open one before the target starts. An error names the cause and the fix. */
Sampler *perf_sampler_new(const SamplerSetup *setup, GError **error);
Sampler *ptrace_sampler_new(const SamplerSetup *setup, GError **error);
Sampler *sampler_open(const SamplerSetup *setup, SamplerChoice choice, GError **error);

/* Replaces it with a ptrace sampler if there can be one, and notes the reason in the draft. */
bool sampler_change_to_ptrace(Sampler **sampler, const char *reason);
