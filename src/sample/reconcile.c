#include "sample/reconcile.h"

#include "base/clock.h"
#include "base/scoped.h"
#include "profile/draft_rows.h"

/* The one or two samples of a thread that ran for a moment stand for their own periods, and say little of the rest. */
#define LEAST_SAMPLES_TO_SCALE 3
#define LEAST_RUNNING_TO_SCALE_NS (10 * MILLISECONDS)

/* Less than this gets no row of its own, or every idle thread would seem to have run. */
#define LEAST_REST_NS (1 * MILLISECONDS)

double reconcile_factor(const ThreadRow *thread, ThreadState state)
{
    bool is_scaled =
        state != THREAD_RUNNING || (thread->running_samples >= LEAST_SAMPLES_TO_SCALE &&
                                    thread->ns[state] >= LEAST_RUNNING_TO_SCALE_NS && !thread->samples_miss_kernel);
    return thread->name && is_scaled && thread->sampled_ns[state] > 0
               ? (double)thread->ns[state] / (double)thread->sampled_ns[state]
               : 1;
}

double reconcile_unseen_factor(const ThreadRow *thread, ThreadState state)
{
    bool is_missed = state == THREAD_RUNNING && thread->samples_miss_kernel && thread->sampled_ns[state] > 0;
    return is_missed ? fmax((double)thread->ns[state] / (double)thread->sampled_ns[state] - 1, 0) : 0;
}

static void fold_small_rests(ThreadRow *thread)
{
    ThreadState largest = THREAD_RUNNING;
    for (ThreadState state = 0; state < THREAD_STATE_COUNT; state++)
        largest = thread->ns[state] > thread->ns[largest] ? state : largest;
    for (ThreadState state = 0; state < THREAD_STATE_COUNT; state++) {
        int64_t rest_ns =
            thread->ns[state] - llround((double)thread->sampled_ns[state] * reconcile_factor(thread, state));
        if (rest_ns >= LEAST_REST_NS)
            continue;
        thread->ns[state] -= rest_ns;
        if (state != largest)
            thread->ns[largest] = MAX(thread->ns[largest] + rest_ns, 0);
    }
}

static void scale_samples(const Draft *draft)
{
    EACH_ITEM (SampleRow, sample, draft->samples)
        sample->weight_ns = llround((double)sample->weight_ns *
                                    reconcile_factor(draft_thread_of(draft, sample->context), sample->state));
    EACH_POINTER (ThreadRow, thread, draft->threads)
        memset(thread->sampled_ns, 0, sizeof thread->sampled_ns);
    EACH_ITEM (SampleRow, sample, draft->samples)
        draft_thread_of(draft, sample->context)->sampled_ns[sample->state] += sample->weight_ns;
}

static void add_rest(Catalog *catalog, ThreadRow *thread, ThreadState state, Scope scope)
{
    Draft *draft = catalog_draft(catalog);
    int64_t rest_ns = thread->ns[state] - thread->sampled_ns[state];
    if (rest_ns >= LEAST_REST_NS / 2) {
        bool is_kernel = state == THREAD_RUNNING && thread->samples_miss_kernel;
        ContextKey key = {0, catalog_stand_in(catalog, is_kernel ? STAND_IN_KERNEL : STAND_IN_UNSAMPLED), 0,
                          thread->process, thread->thread};
        draft_add_sample(draft, &(SampleRow){thread->started_ns, rest_ns, draft_context(draft, &key), .state = state,
                                             .cause = CAUSE_UNSEEN, .scope = scope});
    }
    thread->ns[state] = thread->sampled_ns[state];
}

void reconcile_samples(Catalog *catalog, Scope scope_of_rest)
{
    Draft *draft = catalog_draft(catalog);
    EACH_POINTER (ThreadRow, thread, draft->threads)
        if (thread->name)
            fold_small_rests(thread);
    scale_samples(draft);
    EACH_POINTER (ThreadRow, thread, draft->threads)
        for (ThreadState state = 0; state < THREAD_STATE_COUNT; state++)
            add_rest(catalog, thread, state, scope_of_rest);
}
