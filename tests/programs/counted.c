/* Calls one function a known number of times: from threads, from children, from a plug-in, in a hurry. */
#include "program.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    CALLS = 1000
};

KEPT long counted_step(long value)
{
    return value * 1001 + 1;
}

KEPT long never_called(long value)
{
    return value * 1003 + 1;
}

static void *take_steps(void *count)
{
    for (long i = 0; i < (long)count; i++)
        CHECK(counted_step(i) == i * 1001 + 1);
    return NULL;
}

static void plain(void)
{
    take_steps((void *)CALLS);
    report_calls("counted_step", CALLS);
    report_calls("never_called", 0);
}

static void step_on_threads(int waves, long calls_each)
{
    pthread_t threads[8];
    for (int wave = 0; wave < waves; wave++) {
        for (size_t i = 0; i < COUNT_OF(threads); i++)
            CHECK(pthread_create(&threads[i], NULL, take_steps, (void *)calls_each) == 0);
        for (size_t i = 0; i < COUNT_OF(threads); i++)
            pthread_join(threads[i], NULL);
    }
    report_calls("counted_step", waves * (long)COUNT_OF(threads) * calls_each);
}

static void eight_threads(void)
{
    step_on_threads(1, 5000000);
}

static void brief_threads(void)
{
    step_on_threads(250, CALLS);
}

/* Returns in both processes. */
KEPT pid_t forks_inside(void)
{
    pid_t child = fork();
    CHECK(child >= 0);
    return child;
}

/* Parent and children race, so that a counter that they share by mistake loses counts. */
static void forks(void)
{
    enum {
        CHILDREN = 3,
        CALLS_EACH = 2000000
    };
    take_steps((void *)CALLS);
    for (int i = 0; i < CHILDREN; i++) {
        if (forks_inside() == 0) {
            take_steps((void *)CALLS_EACH);
            _exit(EXIT_SUCCESS);
        }
    }
    take_steps((void *)CALLS_EACH);
    for (int i = 0, status = 0; i < CHILDREN; i++)
        CHECK(wait(&status) > 0 && status == 0);
    report_calls("counted_step", CALLS + (CHILDREN + 1) * CALLS_EACH);
    report_calls("forks_inside", CHILDREN);
}

/* The calls start the moment that dlopen returns. */
static void plugin(void)
{
    burn_ms(50);
    void *library = dlopen("libplugin.so", RTLD_NOW);
    CHECK(library != NULL);
    long (*plugin_step)(long) = dlsym(library, "plugin_step");
    for (long i = 0; i < CALLS; i++)
        CHECK(plugin_step(i) == i * 1005);
    report_calls("plugin_step", CALLS);
}

static void hurried(void)
{
    enum {
        BATCH = 200000
    };
    long calls = 0;
    FOR_CPU_MS (1000) {
        take_steps((void *)BATCH);
        calls += BATCH;
    }
    report_calls("counted_step", calls);
}

KEPT void takes_us(int64_t us)
{
    for (int64_t end_ns = clock_ns(CLOCK_MONOTONIC) + us * 1000; clock_ns(CLOCK_MONOTONIC) < end_ns;)
        continue;
}

static int compare_ns(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) - (*(const int64_t *)a < *(const int64_t *)b);
}

/* One call in twenty is slow. The caller times each, so the truth includes whatever the machine's load adds. */
static void latencies(void)
{
    static int64_t took_ns[2000];
    for (size_t i = 0; i < COUNT_OF(took_ns); i++) {
        int64_t start_ns = clock_ns(CLOCK_MONOTONIC);
        takes_us(i % 20 ? 50 : 2000);
        took_ns[i] = clock_ns(CLOCK_MONOTONIC) - start_ns;
    }
    qsort(took_ns, COUNT_OF(took_ns), sizeof *took_ns, compare_ns);
    report_calls("takes_us", COUNT_OF(took_ns));
    static const int percentiles[] = {30, 70, 97, 100};
    for (size_t i = 0; i < COUNT_OF(percentiles); i++)
        printf("ns p%d %ld\n", percentiles[i], took_ns[(COUNT_OF(took_ns) - 1) * percentiles[i] / 100]);
}

/* For a stripped build, where the function has no other name. */
static void own_address(void)
{
    Dl_info program;
    CHECK(dladdr(counted_step, &program));
    printf("address counted_step %td\n", (char *)counted_step - (char *)program.dli_fbase);
    plain();
}

int main(int argc, char **argv)
{
    static const Scenario scenarios[] = {
        SCENARIO(plain),  SCENARIO(eight_threads), SCENARIO(brief_threads), SCENARIO(forks),
        SCENARIO(plugin), SCENARIO(hurried),       SCENARIO(latencies),     SCENARIO(own_address),
    };
    return run_scenario(scenarios, COUNT_OF(scenarios), argv[1]);
}
