/* The rings of a perf sampler, one for each CPU, and the events that write to them.
 *
 * A launched command's events are inherited by all that it starts. A running process needs a set for each of its
 * threads on each CPU, so where there are many, only those that are seen to run get theirs. Use it from one thread. */
#pragma once

#include "sample/perf_event.h"
#include "target/target.h"

typedef struct {
    int number;
    int owner_fd;
    PerfRing ring;
    uint64_t read_to;
} PerfCpu;

typedef struct {
    Target *target;
    PerfClock clock; /* the size of the stack's copy is chosen here */
    PerfClock dense_clock;
    GArray *cpus;
    GArray *sets;        /* one for each covered thread on each CPU */
    GHashTable *covered; /* the threads that have events, their own or inherited */
    GHashTable *noticed; /* those that don't, with their counts of slices */
    bool alternates;     /* its usual clock is a sparse one */
    bool has_looked;     /* for threads to cover */
    bool has_uncovered;
    bool is_paused;
    bool is_dense;
    bool is_short_of_descriptors;
} PerfEvents;

/* Clear it after a failure too. With a `sparse_clock`, the other is the dense one, and the rings are small. */
bool perf_events_open(PerfEvents *events, Target *target, PerfClock clock, const PerfClock *sparse_clock,
                      double most_rate_hz, GError **error);
void perf_events_clear(PerfEvents *events);

void perf_events_pause(PerfEvents *events, bool paused);

/* Changes to the dense clock, or back. It is a second event, since the kernel lets no period change once the thread
 * that holds the original has ended, and it hands the original from thread to thread. */
void perf_events_set_dense(PerfEvents *events, bool dense);

/* How long a busy CPU takes to fill its ring. */
int64_t perf_events_ring_ns(const PerfEvents *events);

/* For a thread whose start was reported, so that it has inherited them. */
void perf_events_note_heir(const PerfEvents *events, pid_t tid);
void perf_events_note_end(const PerfEvents *events, pid_t tid);

/* False where some threads have no events, or there are too many to read. */
bool perf_events_read_cpu_ns(const PerfEvents *events, int64_t *cpu_ns);

/* Gives events to the threads that need them. Call it after the rings have been read. */
void perf_events_extend(PerfEvents *events);
