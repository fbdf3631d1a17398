#include "phase/gatherer.h"

enum {
    /* Each thread is on average half a period past its last sample. */
    PERIODS_OF_SLACK = 2,
    ROUGH_PERIODS_OF_SLACK = 6,
    ROUGH_TOLERANCE_DIVISOR = 5,
    MOST_PERIODS_IN_SAMPLE = 16,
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
    gatherer->sampled_ns += MIN(weight_ns, MOST_PERIODS_IN_SAMPLE * gatherer->sparse_period_ns);
    gatherer->unthinned_ns += weight_ns;
    uint64_t periods = (uint64_t)MIN(gatherer->unthinned_ns / gatherer->sparse_period_ns, MOST_PERIODS_IN_SAMPLE);
    gatherer->unthinned_ns %= gatherer->sparse_period_ns;
    interval->signature.hits[bucket] += periods > 0;
    interval->weighted.hits[bucket] += periods;
    interval->halves[time_ns >= gatherer->middle_ns].hits[bucket]++;
    DigestDetail detail = {NO_PHASE, stack, periods ? bucket : bucket + DENSE_BUCKETS, MAX(periods, 1), weight_ns};
    if (stack)
        digest_add_detail(interval->stacks, &detail);
}

uint64_t gatherer_count_missing(Gatherer *gatherer, int64_t cpu_ns, bool is_rough)
{
    int64_t slack_ns = gatherer->sparse_period_ns * (is_rough ? ROUGH_PERIODS_OF_SLACK : PERIODS_OF_SLACK);
    int64_t owed_ns = is_rough ? cpu_ns - cpu_ns / ROUGH_TOLERANCE_DIVISOR : cpu_ns;
    gatherer->unseen_ns = MAX(gatherer->unseen_ns + owed_ns - gatherer->sampled_ns, -slack_ns);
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
