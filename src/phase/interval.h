/* What was seen of a program in one short stretch of its run. */
#pragma once

#include "digest/digest.h"

typedef struct {
    int64_t start_ns, end_ns;
    int64_t cpu_ns;
    Signature
        signature; /* of sparse samples; or of dense ones, thinned to the same rate so that both are judged alike */

    Digest *detail;      /* if it was profiled: its stacks, under NO_PHASE. The interval owns it */
    Signature halves[2]; /* of those samples, before and after its middle */
} Interval;

static inline void interval_clear(Interval *interval)
{
    g_clear_pointer(&interval->detail, digest_free);
}
