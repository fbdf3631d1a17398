#include "session/gaps.h"

#include "base/clock.h"
#include "base/scoped.h"

#include <stdlib.h>

#define SHORTEST_GAP_NS 700

double gap_await(int64_t *seen_ns, int64_t deadline_ns)
{
    while (*seen_ns < deadline_ns) {
        int64_t before_ns = *seen_ns;
        *seen_ns = clock_now_ns();
        if (*seen_ns - before_ns >= SHORTEST_GAP_NS)
            return (double)(*seen_ns - before_ns);
    }
    return 0;
}

static int compare_gaps(const void *a, const void *b)
{
    return COMPARE(*(const double *)a, *(const double *)b);
}

double gaps_typical_ns(double *gaps_ns, size_t count)
{
    qsort(gaps_ns, count, sizeof *gaps_ns, compare_gaps);
    return gaps_ns[count / 2];
}
