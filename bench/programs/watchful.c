/* A service that measures the time that it loses. Usage: watchful BUSY_THREADS IDLE_THREADS
 *
 * For each line of input it prints, of its first busy thread and since the line before: the nanoseconds that passed,
 * those that it lost, and the length of each stop. A stop is a gap in which the thread gave up its CPU. */
#include "program.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    LEAST_GAP_NS = 3000,
    MOST_STOPS = 4096,
    IDLE_STACK_BYTES = 65536,
};

static atomic_long lost_ns;
static atomic_int stop_count;
static int64_t stops_ns[MOST_STOPS];

KEPT long serve(long request)
{
    for (int round = 0; round < 300; round++)
        __asm__ volatile("rol $7, %0; add $3, %0" : "+r"(request));
    return request;
}

static long voluntary_switches(void)
{
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
}

static void *work(void *is_watched)
{
    long switches = voluntary_switches();
    for (int64_t before_ns = clock_ns(CLOCK_MONOTONIC), now_ns;; before_ns = now_ns) {
        serve(before_ns);
        now_ns = clock_ns(CLOCK_MONOTONIC);
        if (!is_watched || now_ns - before_ns < LEAST_GAP_NS)
            continue;
        long earlier = switches;
        switches = voluntary_switches();
        now_ns = clock_ns(CLOCK_MONOTONIC);
        lost_ns += now_ns - before_ns;
        if (switches > earlier && stop_count < MOST_STOPS)
            stops_ns[stop_count++] = now_ns - before_ns;
    }
    return NULL;
}

static void *await_jobs(void *unused)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static pthread_cond_t has_job = PTHREAD_COND_INITIALIZER;
    for (pthread_mutex_lock(&lock);;)
        pthread_cond_wait(&has_job, &lock);
    return unused;
}

int main(int argc, char **argv)
{
    CHECK(argc == 3);
    pthread_t thread;
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, IDLE_STACK_BYTES);
    for (long idle = strtol(argv[2], NULL, 10); idle > 0; idle--)
        CHECK(pthread_create(&thread, &small, await_jobs, NULL) == 0);
    for (long busy = strtol(argv[1], NULL, 10); busy > 0; busy--)
        CHECK(pthread_create(&thread, NULL, work, busy == 1 ? &thread : NULL) == 0);

    char line[16];
    for (int64_t since_ns = clock_ns(CLOCK_MONOTONIC), now_ns; fgets(line, sizeof line, stdin); since_ns = now_ns) {
        now_ns = clock_ns(CLOCK_MONOTONIC);
        printf("%ld %ld", now_ns - since_ns, atomic_exchange(&lost_ns, 0));
        for (int i = 0, count = atomic_exchange(&stop_count, 0); i < count; i++)
            printf(" %ld", stops_ns[i]);
        puts("");
        fflush(stdout);
    }
    _exit(0);
}
