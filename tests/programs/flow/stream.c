/* Streams over as many megabytes as its argument says, and prints its peak memory. */
#include "../program.h"

#include <sys/resource.h>

enum {
    STRIDE = 32
};

KEPT static void warm_up(size_t count, long *words)
{
    for (size_t i = 0; i < count; i++) /* mark: before_stream */
        words[i] = (long)(i * i);
}

/* Only one late iteration reads what another wrote, so a tool that has forgotten it sees no dependence. */
KEPT static void stream(size_t count, size_t late, long *words)
{
    for (size_t i = 0; i < count; i += STRIDE) /* mark: stream */
        words[i] = words[i == late ? count / 2 : i] * 3 + 1;
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    size_t count = (atol(argv[1]) << 20) / sizeof(long);
    long *words = calloc(count, sizeof *words);
    CHECK(words);
    warm_up(100, words);
    for (volatile int pass = 0, mixed = 1; pass < 4; pass++) { /* mark: around_stream */
        mixed = mixed * mixed % 1000 + 3;
        if (pass == 3)
            stream(count, count - STRIDE, words);
    }
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("last word %ld\npeak kilobytes %ld\n", words[count - STRIDE], usage.ru_maxrss);
}
