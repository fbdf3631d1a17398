#include "phase/gatherer.h"

enum {
    /* Each thread is on average half a period past its last sample. */
    PERIODS_OF_SLACK = 2
};

uint32_t bucket_of_call(Key function, Key caller)
{
    return UNSEEN_BUCKET + 1 +
           (uint32_t)(key_with_number(key_with_number(0, function), caller) % (SIGNATURE_BUCKETS - 1));
}

void gatherer_begin(Gatherer *gatherer, int64_t now_ns, int64_t length_ns, Depth depth)
{
    gatherer->interval = (Interval){now_ns, .depth = depth, .stacks = depth == DEPTH_SIGNATURE ? NULL : digest_new()};
    gatherer->middle_ns = now_ns + length_ns / 2;
    gatherer->sampled_ns = 0;
}

void gatherer_add(Gatherer *gatherer, int64_t time_ns, int64_t weight_ns, uint32_t bucket, Key stack)
{
    Interval *interval = &gatherer->interval;
    gatherer->sampled_ns += weight_ns;
    gatherer->unthinned_ns += weight_ns;
    bool is_sparse = gatherer->unthinned_ns >= gatherer->sparse_period_ns;
    gatherer->unthinned_ns %= gatherer->sparse_period_ns;
    interval->signature.hits[bucket] += is_sparse;
    interval->halves[time_ns >= gatherer->middle_ns].hits[bucket]++;
    if (stack)
        digest_add_detail(interval->stacks,
                          &(DigestDetail){NO_PHASE, stack, is_sparse ? bucket : bucket + DENSE_BUCKETS, 1, weight_ns});
}

uint64_t gatherer_count_missing(Gatherer *gatherer, int64_t cpu_ns)
{
    int64_t slack_ns = PERIODS_OF_SLACK * gatherer->sparse_period_ns;
    gatherer->unseen_ns = MAX(gatherer->unseen_ns + cpu_ns - gatherer->sampled_ns, -slack_ns);
    int64_t missing = MAX(gatherer->unseen_ns - slack_ns, 0) / gatherer->sparse_period_ns;
    gatherer->unseen_ns -= missing * gatherer->sparse_period_ns;
    return (uint64_t)missing;
}

Interval gatherer_end(Gatherer *gatherer, int64_t now_ns, int64_t cpu_ns)
{
    Interval interval = gatherer->interval;
    interval.end_ns = now_ns;
    interval.cpu_ns = cpu_ns;
    gatherer->interval.stacks = NULL;
    return interval;
}
