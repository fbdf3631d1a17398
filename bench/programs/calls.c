/* What a probe adds to a call, as the program sees it. Usage: calls
 * Batches of calls to `probed` alternate with batches to its twin, and it prints the median difference in nanoseconds a
 * call. It rests between batches, so that a tool which drains a buffer can record every call. */
#include "program.h"

enum {
    BATCH = 1000,
    BATCHES = 300,
    REST_US = 4000,
};

/* The calls don't depend on each other, so a probe can't hide behind their latency. */
#define SMALL_FUNCTION(name)                                                                                           \
    KEPT __attribute__((aligned(64))) long name(long value)                                                            \
    {                                                                                                                  \
        return value * 5 + (value >> 3) + 1000;                                                                        \
    }                                                                                                                  \
    KEPT __attribute__((aligned(64))) double time_##name(void)                                                         \
    {                                                                                                                  \
        int64_t start_ns = clock_ns(CLOCK_MONOTONIC);                                                                  \
        for (long i = 0; i < BATCH; i++)                                                                               \
            name(i);                                                                                                   \
        return (double)(clock_ns(CLOCK_MONOTONIC) - start_ns) / BATCH;                                                 \
    }

SMALL_FUNCTION(probed)
SMALL_FUNCTION(twin)

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(void)
{
    static double added_ns[BATCHES];
    for (int i = 0; i < BATCHES; i++) {
        for (int64_t until_ns = clock_ns(CLOCK_MONOTONIC) + REST_US * 1000L; clock_ns(CLOCK_MONOTONIC) < until_ns;)
            spin(1000);
        double twin_ns = time_twin();
        added_ns[i] = time_probed() - twin_ns;
    }
    qsort(added_ns, BATCHES, sizeof *added_ns, compare);
    printf("%.2f\n", added_ns[BATCHES / 2]);
    return 0;
}
