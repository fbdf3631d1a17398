/* Programs with phases, for `sonde watch`. */
#include "program.h"

#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

static long calls;

KEPT static void works(void)
{
    calls++;
    spin(20000);
}

#define PHASE(name)                                                                                                    \
    KEPT static void name(long ms)                                                                                     \
    {                                                                                                                  \
        FOR_CPU_MS (ms)                                                                                                \
            for (int i = 0; i < 20; i++)                                                                               \
                works();                                                                                               \
    }

/* They differ only in who calls. */
PHASE(parses)
PHASE(renders)

static void turns(void)
{
    for (int round = 0; round < 2; round++) {
        parses(450);
        renders(300);
    }
    report_calls("works", calls);
    printf("cpu_ns all %ld\n", thread_cpu_ns());
}

static void briefly(void)
{
    parses(400);
    printf("cpu_ns all %ld\n", thread_cpu_ns());
}

/* Half of the time goes to children that end before the sparse clock would first fire. */
static void brood(void)
{
    for (int round = 0; round < 250; round++) {
        parses(2);
        if (fork() == 0) {
            renders(2);
            _exit(0);
        }
        wait(NULL);
    }
}

static void *serve(void *unused)
{
    for (int request = 0; request < 4; request++) {
        renders(1);
        usleep(100000);
    }
    return unused;
}

/* Half of the time goes to threads of which none runs for as long as the sparse clock's period. */
static void pool(void)
{
    pthread_t threads[100];
    for (size_t i = 0; i < COUNT_OF(threads); i++) {
        CHECK(pthread_create(&threads[i], NULL, serve, NULL) == 0);
        parses(4);
    }
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_join(threads[i], NULL);
}

static int requests[2], answers[2];

static void *answer(void *unused)
{
    for (char byte; read(requests[0], &byte, 1) == 1 && write(answers[1], &byte, 1) == 1;)
        works();
    return unused;
}

/* Two threads that switch tens of thousands of times a second. */
static void chatter(void)
{
    pthread_t server;
    CHECK(pipe(requests) == 0 && pipe(answers) == 0 && pthread_create(&server, NULL, answer, NULL) == 0);
    char byte = 0;
    for (int request = 0; request < 40000; request++)
        CHECK(write(requests[1], &byte, 1) == 1 && read(answers[0], &byte, 1) == 1);
}

static long count_wakes(pid_t pid)
{
    char text[4096] = "";
    snprintf(text, sizeof text, "/proc/%d/status", pid);
    FILE *status = fopen(text, "r");
    CHECK(status && fread(text, 1, sizeof text - 1, status) > 0);
    fclose(status);
    return strtol(strchr(strstr(text, "\nvoluntary_ctxt_switches"), ':') + 1, NULL, 10);
}

/* It tells how often its parent woke, once that has had time to see that nothing is going on. */
static void idle(void)
{
    parses(100);
    usleep(1500000);
    long wakes = count_wakes(getppid());
    int64_t start_ns = clock_ns(CLOCK_MONOTONIC);
    usleep(2500000);
    printf("wakes parent %ld\n", count_wakes(getppid()) - wakes);
    printf("wall_ns idle %ld\n", clock_ns(CLOCK_MONOTONIC) - start_ns);
    renders(1500);
}

int main(int argc, char **argv)
{
    static const Scenario scenarios[] = {SCENARIO(turns), SCENARIO(briefly), SCENARIO(brood),
                                         SCENARIO(pool),  SCENARIO(chatter), SCENARIO(idle)};
    return run_scenario(scenarios, COUNT_OF(scenarios), argc > 1 ? argv[1] : NULL);
}
