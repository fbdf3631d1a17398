/* The policy of `watch`: takes intervals, says which to profile, and keeps the books. It makes no system calls, so
 * tests and benchmarks can drive it with simulated or recorded programs. Use it from one thread. */
#pragma once

#include "phase/chronicle.h"

typedef enum {
    POLICY_PHASE,
    POLICY_PERIODIC,
    POLICY_RANDOM,
} Policy;

extern const char *const policy_names[]; /* ends with NULL */

#define DEFAULT_DETAIL_SHARE 0.1

enum {
    MOST_KEPT_FRAMES = 50000 /* in a digest: about 5 MB */
};

typedef struct {
    Policy policy;
    double detail_share;   /* of the intervals: what the baselines profile, and the most that POLICY_PHASE does */
    bool keeps_all_stacks; /* of sparse samples, since nothing has to be sent */
    uint64_t seed;         /* no two devices may have the same */
} WatcherOptions;

typedef struct Watcher Watcher;

/* The chronicle, which it borrows, may be NULL. */
Watcher *watcher_new(const WatcherOptions *options, Chronicle *chronicle);
void watcher_free(Watcher *watcher);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Watcher, watcher_free)

/* How closely to look at the next interval. The answer stays until one is observed. */
Depth watcher_next_depth(const Watcher *watcher);

/* Takes over the interval. */
void watcher_observe(Watcher *watcher, Interval interval);

/* Takes over an array of HeldPhase, as sender_take_held() gives it. */
void watcher_learn(Watcher *watcher, GArray *held);

/* Gets each interval that was taken as a phase's representative. */
typedef void DetailListener(Key phase, const Digest *detail, void *data);
void watcher_listen(Watcher *watcher, DetailListener *listener, void *data);

/* The phase that the next interval is expected to be of; NO_PHASE for a baseline, or if it is not yet known. */
Key watcher_expected_phase(const Watcher *watcher);

/* That which is being filled, for adding counts of calls. */
Digest *watcher_digest(const Watcher *watcher);

/* All that has been observed since the last call. Under POLICY_PHASE, time that went unsampled is in NO_PHASE. */
Digest *watcher_take_digest(Watcher *watcher);
