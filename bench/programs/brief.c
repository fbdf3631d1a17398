/* A small program that works for a fifth of a second, some of it in libc. It prints when it began and ended. */
#include "program.h"

KEPT void works(long round)
{
    char text[32];
    for (long i = 0; i < 1000; i++)
        snprintf(text, sizeof text, "%ld", round + i);
    spin(100000);
}

int main(void)
{
    int64_t started_ns = clock_ns(CLOCK_MONOTONIC);
    long round = 0;
    FOR_CPU_MS(200)
    works(round++);
    printf("%ld %ld\n", started_ns, clock_ns(CLOCK_MONOTONIC));
    return 0;
}
