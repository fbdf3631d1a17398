/* What was seen of a program in one short stretch of its run. */
#pragma once

#include "digest/digest.h"

typedef enum {
    DEPTH_SIGNATURE, /* sparse samples, of which only the buckets are kept */
    DEPTH_STACKS,    /* their stacks are kept too */
    DEPTH_DENSE,     /* it is profiled in detail */
} Depth;

typedef struct {
    int64_t start_ns, end_ns;
    int64_t cpu_ns;
    int64_t unsampled_ns; /* the part of that which went by unwatched, and which its samples must not be taken for */
    Depth depth;
    /* Of sparse samples. In a dense interval, as many of its samples count as sparse, so that all are judged alike. */
    Signature signature;
    Signature weighted;  /* the same, but a sample that stands for several periods counts as many times */
    Digest *stacks;      /* under NO_PHASE; NULL for DEPTH_SIGNATURE. The interval owns them */
    Signature halves[2]; /* of all its samples, before and after its middle */
} Interval;

#define STRADDLING_DISTANCE 0.4

/* Whether its two halves are of different behaviours. */
static inline bool interval_straddles(const Interval *interval)
{
    return signature_distance(&interval->halves[0], &interval->halves[1]) >= STRADDLING_DISTANCE;
}

static inline void interval_clear(Interval *interval)
{
    g_clear_pointer(&interval->stacks, digest_free);
}
