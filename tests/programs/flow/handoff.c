/* A producer hands messages of many sizes to consumers, which count the bytes that they take. */
#include "../program.h"

#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

enum {
    MESSAGES = 300,
    SLOTS = 64,
    MOST_BYTES = 200,
    CONSUMERS = 2,
};

static unsigned char ring[SLOTS][MOST_BYTES];
static atomic_int produced, consumed[CONSUMERS];
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static bool uses_mutex;

static int size_of(int message)
{
    return message * 37 % MOST_BYTES + 1;
}

KEPT static void put(unsigned char *slot, int size, int message)
{
    memset(slot, message, size);
    slot[size / 2] ^= 1;
}

/* Reads each byte twice, once in the library. */
KEPT static int take(const unsigned char *slot, int size)
{
    unsigned char copy[MOST_BYTES];
    memcpy(copy, slot, size);
    int same = 0;
    for (int i = 0; i < size; i++)
        same += copy[i] == ((const volatile unsigned char *)slot)[i];
    return same;
}

/* Without the mutex it spins, and makes no system call. */
static void await_at_least(const atomic_int *counter, int least)
{
    if (uses_mutex) {
        pthread_mutex_lock(&mutex);
        while (*counter < least)
            pthread_cond_wait(&changed, &mutex);
        pthread_mutex_unlock(&mutex);
    }
    while (*counter < least)
        continue;
}

static void advance(atomic_int *counter)
{
    if (uses_mutex)
        pthread_mutex_lock(&mutex);
    ++*counter;
    if (uses_mutex) {
        pthread_cond_broadcast(&changed);
        pthread_mutex_unlock(&mutex);
    }
}

/* The second consumer takes only the first half of each message. */
static void *consume(void *progress)
{
    int which = (int)((atomic_int *)progress - consumed), bytes = 0;
    for (int message = 0; message < MESSAGES; message++) {
        await_at_least(&produced, message + 1);
        bytes += take(ring[message % SLOTS], size_of(message) >> which);
        advance(progress);
    }
    printf("bytes %d %d\n", gettid(), bytes);
    return NULL;
}

int main(int argc, char **argv)
{
    uses_mutex = argc > 1 && strcmp(argv[1], "mutex") == 0;
    pthread_t threads[CONSUMERS];
    for (int i = 0; i < CONSUMERS; i++)
        CHECK(pthread_create(&threads[i], NULL, consume, &consumed[i]) == 0);
    for (int message = 0; message < MESSAGES; message++) {
        for (int i = 0; i < CONSUMERS; i++)
            await_at_least(&consumed[i], message + 1 - SLOTS);
        put(ring[message % SLOTS], size_of(message), message);
        advance(&produced);
    }
    for (int i = 0; i < CONSUMERS; i++)
        pthread_join(threads[i], NULL);
    printf("producer id %d\n", gettid());
}
