/* A program that exists only as a script, and a watcher that follows it. */
#pragma once

#include "base/clock.h"
#include "base/scoped.h"
#include "phase/gatherer.h"
#include "phase/watcher.h"
#include "support/path_error.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define INTERVAL_NS (100 * MILLISECONDS)
#define TICK_NS (1 * MILLISECONDS)
#define SPARSE_PERIOD_NS (INTERVAL_NS * 10 / 173)

/* Its functions are numbered on from `first`, and the lower ones take more of the time. */
typedef struct {
    unsigned first, count;
    bool is_brief; /* it runs in processes that end before their first sparse sample */
} Behaviour;

/* Gives the behaviour at a moment, which counts in intervals. */
typedef Behaviour Script(double moment, GRand *random);

typedef struct {
    Script *script;
    GRand *random;
    Chronicle *chronicle;
    Watcher *watcher;
    Gatherer gatherer;
    Digest *seen; /* all that the watcher has handed over */
    unsigned threads;
    unsigned intervals;
    unsigned profiled;
} Simulation;

static inline Simulation simulation_new(Script *script, Policy policy, unsigned seed)
{
    Chronicle *chronicle = chronicle_new();
    WatcherOptions options = {policy, DEFAULT_DETAIL_SHARE, .seed = key_with_number(seed, 1)};
    return (Simulation){script,
                        g_rand_new_with_seed(seed),
                        chronicle,
                        watcher_new(&options, chronicle),
                        {.sparse_period_ns = SPARSE_PERIOD_NS},
                        digest_new(),
                        .threads = 1};
}

static inline void simulation_clear(Simulation *simulation)
{
    watcher_free(simulation->watcher);
    chronicle_free(simulation->chronicle);
    digest_free(simulation->seen);
    g_rand_free(simulation->random);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Simulation, simulation_clear)

static inline Key add_stack(Digest *digest, unsigned function)
{
    Key root = digest_add_frame(
        digest, (DigestFrame){.function = digest_add_function(digest, (DigestFunction){.entry_addr = 1})});
    Key leaf = digest_add_function(digest, (DigestFunction){.entry_addr = 100 + function});
    return digest_add_frame(digest, (DigestFrame){.caller = root, .function = leaf});
}

static inline void simulate_sample(Simulation *simulation, int64_t time_ns, int64_t weight_ns)
{
    Behaviour behaviour = simulation->script((double)time_ns / INTERVAL_NS, simulation->random);
    unsigned function = behaviour.first + (unsigned)pow(behaviour.count + 1, g_rand_double(simulation->random)) - 1;
    Interval *interval = &simulation->gatherer.interval;
    if (behaviour.is_brief && interval->depth != DEPTH_DENSE) {
        interval->signature.hits[UNSEEN_BUCKET]++;
        interval->weighted.hits[UNSEEN_BUCKET]++;
        return;
    }
    uint32_t bucket = behaviour.is_brief ? UNSEEN_BUCKET : bucket_of_call(function, 0);
    gatherer_add(&simulation->gatherer, time_ns, weight_ns, bucket,
                 interval->stacks ? add_stack(interval->stacks, function) : 0);
}

static inline void simulate(Simulation *simulation, unsigned intervals)
{
    for (; intervals > 0; intervals--) {
        int64_t start_ns = simulation->intervals++ * INTERVAL_NS;
        Depth depth = watcher_next_depth(simulation->watcher);
        int64_t period_ns = depth == DEPTH_DENSE ? TICK_NS : SPARSE_PERIOD_NS;
        simulation->profiled += depth == DEPTH_DENSE;
        gatherer_begin(&simulation->gatherer, start_ns, INTERVAL_NS, depth);
        for (int64_t at_ns = period_ns / 2; at_ns < INTERVAL_NS; at_ns += period_ns)
            for (unsigned thread = 0; thread < simulation->threads; thread++)
                simulate_sample(simulation, start_ns + at_ns, period_ns);
        watcher_observe(simulation->watcher,
                        gatherer_end(&simulation->gatherer, start_ns + INTERVAL_NS, simulation->threads * INTERVAL_NS));
    }
}

/* The caller frees the batch. */
static inline Digest *simulation_take(Simulation *simulation)
{
    Digest *batch = watcher_take_digest(simulation->watcher);
    digest_merge(simulation->seen, batch);
    return batch;
}

/* Against the script's exact shares, from that interval on. Rows of the details are taken from all of the run. */
static inline double simulation_error(Simulation *simulation, const Digest *batch, unsigned first_interval)
{
    g_autoptr(Digest) truth = digest_new();
    g_autoptr(GHashTable) spells = g_hash_table_new(NULL, NULL);
    for (unsigned tenth = 10 * first_interval; tenth < 10 * simulation->intervals; tenth++) {
        Behaviour behaviour = simulation->script((tenth + 0.5) / 10, simulation->random);
        void *key = GUINT_TO_POINTER(behaviour.first << 16 | behaviour.count);
        g_hash_table_insert(spells, key, GUINT_TO_POINTER(GPOINTER_TO_UINT(g_hash_table_lookup(spells, key)) + 1));
    }
    GHashTableIter each;
    g_hash_table_iter_init(&each, spells);
    for (void *key, *tenths; g_hash_table_iter_next(&each, &key, &tenths);) {
        Behaviour behaviour = {GPOINTER_TO_UINT(key) >> 16, .count = GPOINTER_TO_UINT(key) & UINT16_MAX};
        for (unsigned i = 0; i < behaviour.count; i++) {
            double share = log((i + 2.0) / (i + 1)) / log(behaviour.count + 1);
            int64_t weight_ns = llround(share * GPOINTER_TO_UINT(tenths) * INTERVAL_NS / 10);
            digest_add_detail(truth,
                              &(DigestDetail){.stack = add_stack(truth, behaviour.first + i), .samples = 1, weight_ns});
            digest_add_usage(truth, &(DigestUsage){.cpu_ns = weight_ns});
        }
    }
    g_autoptr(Digest) estimate = digest_new();
    EACH_ITEM (DigestUsage, usage, batch->usages)
        digest_add_usage(estimate, usage);
    EACH_ITEM (DigestDetail, detail, simulation->seen->details)
        digest_copy_detail(estimate, simulation->seen, *detail, SIZE_MAX);
    return path_error(truth, estimate);
}
