#include "search/share.h"

#include <math.h>

#define Z_FOR_95_PERCENT 1.96
/* Stricter, because a verdict is sought many times and of many functions. */
#define Z_FOR_VERDICT 2.6
/* No number of samples settles a share that is right at the threshold, so this close to it either verdict will do. */
#define INDIFFERENCE (THRESHOLD / 5)
#define LEAST_SAMPLES 20

typedef struct {
    double middle;
    double radius;
} Interval;

/* Wilson's, which stays honest for few samples and for shares near 0 and 1. */
static Interval interval_of(Share share, double z)
{
    double p = share.value;
    double n = share.samples;
    return (Interval){(n * p + z * z / 2) / (n + z * z), z * sqrt(n * p * (1 - p) + z * z / 4) / (n + z * z)};
}

Share share_of(double part_ns, Tally whole)
{
    if (whole.ns <= 0 || whole.squares <= 0)
        return (Share){0};
    return (Share){fmin(fmax(part_ns / whole.ns, 0), 1), whole.ns * whole.ns / whole.squares, whole.count};
}

double share_error(Share share)
{
    return interval_of(share, Z_FOR_95_PERCENT).radius;
}

Verdict share_verdict(Share share)
{
    /* Not by their worth: one heavy sample widens the interval, but must not silence a thousand others. */
    if (share.count < LEAST_SAMPLES)
        return VERDICT_UNKNOWN;
    Interval interval = interval_of(share, Z_FOR_VERDICT);
    if (share.value >= THRESHOLD)
        return interval.middle - interval.radius >= THRESHOLD - INDIFFERENCE ? VERDICT_TRUE : VERDICT_UNKNOWN;
    return interval.middle + interval.radius <= THRESHOLD + INDIFFERENCE ? VERDICT_FALSE : VERDICT_UNKNOWN;
}
