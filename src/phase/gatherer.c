#include "phase/gatherer.h"

enum {
    /* Each thread is on average half a period past its last sample. */
    PERIODS_OF_SLACK = 2
};

uint32_t bucket_of_glimpse(const Key *functions, size_t count)
{
    Key key = 0;
    for (size_t i = 0; i < count; i++)
        key = key_with_number(key, functions[i]);
    return UNSEEN_BUCKET + 1 + (uint32_t)(key % (SIGNATURE_BUCKETS - 1));
}

void gatherer_begin(Gatherer *gatherer, int64_t now_ns, int64_t length_ns, bool is_detailed)
{
    gatherer->interval = (Interval){now_ns, .detail = is_detailed ? digest_new() : NULL};
    gatherer->middle_ns = now_ns + length_ns / 2;
    gatherer->sampled_ns = 0;
}

void gatherer_add(Gatherer *gatherer, int64_t time_ns, int64_t weight_ns, uint32_t bucket, Key stack)
{
    Interval *interval = &gatherer->interval;
    gatherer->sampled_ns += weight_ns;
    if (stack) {
        digest_add_detail(interval->detail, &(DigestDetail){NO_PHASE, stack, bucket, 1, weight_ns});
        interval->halves[time_ns >= gatherer->middle_ns].hits[bucket]++;
    }
    gatherer->unthinned_ns += weight_ns;
    if (gatherer->unthinned_ns >= gatherer->sparse_period_ns) {
        gatherer->unthinned_ns %= gatherer->sparse_period_ns;
        interval->signature.hits[bucket]++;
    }
}

Interval gatherer_end(Gatherer *gatherer, int64_t now_ns, int64_t cpu_ns)
{
    Interval interval = gatherer->interval;
    int64_t slack_ns = PERIODS_OF_SLACK * gatherer->sparse_period_ns;
    gatherer->unseen_ns = MAX(gatherer->unseen_ns + cpu_ns - gatherer->sampled_ns, -slack_ns);
    int64_t hits = MAX(gatherer->unseen_ns - slack_ns, 0) / gatherer->sparse_period_ns;
    gatherer->unseen_ns -= hits * gatherer->sparse_period_ns;
    interval.signature.hits[UNSEEN_BUCKET] += (uint64_t)hits;
    interval.end_ns = now_ns;
    interval.cpu_ns = cpu_ns;
    gatherer->interval.detail = NULL;
    return interval;
}
