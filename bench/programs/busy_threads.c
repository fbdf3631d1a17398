/* Each thread makes the same calls, and shares nothing with the others. Usage: busy_threads COUNT */
#include "program.h"

#include <pthread.h>

enum {
    TURNS = 200000000
};

KEPT unsigned long scramble(unsigned long value)
{
    return value * 31 + (value >> 7);
}

KEPT unsigned long step(unsigned long value, long turn)
{
    return turn % 4 ? value + turn : scramble(value) + 1;
}

static void *work(void *seed)
{
    unsigned long value = (unsigned long)seed;
    for (long turn = 0; turn < TURNS; turn++)
        value = step(value, turn);
    return (void *)value;
}

int main(int argc, char **argv)
{
    pthread_t threads[64];
    size_t count = argc == 2 ? strtoul(argv[1], NULL, 10) : 0;
    CHECK(count > 0 && count <= COUNT_OF(threads));
    for (size_t i = 0; i < count; i++)
        CHECK(pthread_create(&threads[i], NULL, work, (void *)i) == 0);
    for (size_t i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    return EXIT_SUCCESS;
}
