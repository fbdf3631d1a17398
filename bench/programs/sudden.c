/* A nanosecond function that turns hot without warning, in a program that measures the time that it loses.
 * Usage: sudden [MS]. It prints the share by which it was slowed, and the most that it lost in any 100 ms.
 *
 * Every few microseconds it runs a batch of `turns_hot`, or of a stand-in while that is quiet, and a batch of twins
 * that nobody probes. The twins show what the batch should have taken at the machine's speed of that moment. */
#include "program.h"

enum {
    BATCH = 2000,
    QUIET_MS = 230,
    HOT_MS = 370,
    STRETCH_NS = 100000000,
};

#define TINY_FUNCTION(name)                                                                                            \
    KEPT __attribute__((aligned(64))) long name(long value)                                                            \
    {                                                                                                                  \
        return value * 5 + (value >> 3) + 1000;                                                                        \
    }                                                                                                                  \
    KEPT __attribute__((aligned(64))) void batch_of_##name(void)                                                       \
    {                                                                                                                  \
        for (long i = 0; i < BATCH; i++)                                                                               \
            name(i);                                                                                                   \
    }

/* So many that none of them is a bottleneck. */
#define EACH_TWIN(apply)                                                                                               \
    apply(a) apply(b) apply(c) apply(d) apply(e) apply(f) apply(g) apply(h) apply(i_) apply(j) apply(k) apply(l)       \
        apply(m) apply(n) apply(o) apply(p)
#define DEFINE_TWIN(letter) TINY_FUNCTION(twin_##letter)
#define LIST_TWIN(letter) batch_of_twin_##letter,

TINY_FUNCTION(turns_hot)
EACH_TWIN(DEFINE_TWIN)

static void (*const twins[])(void) = {EACH_TWIN(LIST_TWIN)};

int main(int argc, char **argv)
{
    int64_t start_ns = clock_ns(CLOCK_MONOTONIC);
    int64_t end_ns = start_ns + (argc > 1 ? strtol(argv[1], NULL, 10) : 1800) * 1000000;
    int64_t now_ns = start_ns, stretch_ns = start_ns;
    double usual_ns = 1e9, needed_ns = 0, needed_before_stretch_ns = 0, worst_lost_ns = 0;
    for (size_t round = 0; now_ns < end_ns; round++) {
        bool is_hot = (now_ns - start_ns) / 1000000 % (QUIET_MS + HOT_MS) >= QUIET_MS;
        (is_hot ? batch_of_turns_hot : twins[(round + 7) % COUNT_OF(twins)])();
        int64_t middle_ns = clock_ns(CLOCK_MONOTONIC);
        twins[round % COUNT_OF(twins)]();
        now_ns = clock_ns(CLOCK_MONOTONIC);
        /* A batch that took much longer than the last was interrupted, and says nothing of the machine's speed. */
        double twin_ns = (double)(now_ns - middle_ns);
        usual_ns = twin_ns < 1.8 * usual_ns ? twin_ns : 1.02 * usual_ns;
        needed_ns += 2 * usual_ns;
        if (now_ns - stretch_ns >= STRETCH_NS) {
            double lost_ns = (double)(now_ns - stretch_ns) - (needed_ns - needed_before_stretch_ns);
            worst_lost_ns = lost_ns > worst_lost_ns ? lost_ns : worst_lost_ns;
            stretch_ns = now_ns;
            needed_before_stretch_ns = needed_ns;
        }
    }
    printf("%.5f %.0f\n", (double)(now_ns - start_ns) / needed_ns - 1, worst_lost_ns);
    return 0;
}
