/* Jumps out of five frames and then recurses deeper than that, a million times over. */
#include "program.h"

#include <setjmp.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    ROUNDS = 1000000,
    ABANDONED = 5,
    DEEPER = 8,
    LATE_CALLS = 50,
    LATE_CALL_US = 1000
};

static jmp_buf landing;
static volatile long sink;

KEPT void abandoned(int frames)
{
    if (frames == 1)
        longjmp(landing, 1);
    if (frames > 1)
        abandoned(frames - 1);
    sink++;
}

KEPT void deeper(int frames)
{
    if (frames > 1)
        deeper(frames - 1);
    sink++;
}

KEPT void jumps_and_recurses(void)
{
    if (!setjmp(landing))
        abandoned(ABANDONED);
    deeper(DEEPER);
}

/* Its exit is the first after the jump, so a tracer that pairs it with an abandoned entry finds it far too short. */
KEPT void sleeps_then_jumps(void)
{
    usleep(LATE_CALL_US);
    if (!setjmp(landing))
        abandoned(ABANDONED);
}

static long peak_memory_kb(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss;
}

int main(void)
{
    long before_kb = peak_memory_kb();
    for (int i = 0; i < ROUNDS; i++)
        jumps_and_recurses();
    CHECK(peak_memory_kb() - before_kb < 16 * 1024);

    usleep(100000); /* timing is rationed, and the burst has used up the ration */
    for (int i = 0; i < LATE_CALLS; i++)
        sleeps_then_jumps();

    report_calls("abandoned", (ROUNDS + LATE_CALLS) * ABANDONED);
    report_calls("deeper", ROUNDS * DEEPER);
    report_calls("jumps_and_recurses", ROUNDS);
    report_calls("sleeps_then_jumps", LATE_CALLS);
    printf("least_ns sleeps_then_jumps %d\n", LATE_CALL_US * 1000);
    return EXIT_SUCCESS;
}
