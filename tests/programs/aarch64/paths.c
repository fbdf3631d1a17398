/* The target in the AArch64 guest. What it prints is the same in every run; the CPU times that it took, which are not,
 * go to standard error. */
#include "../program.h"

#include <alloca.h>
#include <linux/futex.h>
#include <pthread.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

enum {
    EXIT_STATUS = 7,
    UNIT_MS = 150,
    TURNS = 400000,
    WAITERS = 4,
};

#define TIMED(function, ms)                                                                                            \
    do {                                                                                                               \
        int64_t start_ns = thread_cpu_ns();                                                                            \
        FOR_CPU_MS (ms)                                                                                                \
            function();                                                                                                \
        fprintf(stderr, "cpu_ns %s %ld\n", #function, thread_cpu_ns() - start_ns);                                     \
    } while (0)

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static int pipe_fds[2];
static uint32_t futex_word;
static const char *volatile short_text = "x";
static volatile size_t small_size = 1;
static volatile sig_atomic_t was_interrupted;

INLINED void churn(long turns)
{
    for (long value = 3; turns > 0; turns--)
        __asm__ volatile("" : "=r"(value) : "0"(value * value));
}

KEPT static void leaf(void)
{
    churn(TURNS);
}

KEPT static void heavy(void)
{
    leaf();
}

KEPT static void light(void)
{
    leaf();
}

/* Its rules find the frame from the frame pointer. */
KEPT static void with_alloca(void)
{
    __asm__ volatile("" : : "r"(alloca(small_size * 200)) : "memory");
    leaf();
}

KEPT static int compares(const void *a, const void *b)
{
    churn(TURNS / 10);
    return *(const int *)a - *(const int *)b;
}

KEPT static void sorts(void)
{
    qsort((int[]){5, 3, 8, 1, 9, 2}, 6, sizeof(int), compares);
}

KEPT static void calls_through_plt(void)
{
    for (int i = 0; i < TURNS / 100; i++)
        CHECK(strlen(short_text) == 1);
}

KEPT static void reads_clock(void)
{
    for (int i = 0; i < TURNS / 200; i++)
        clock_ns(CLOCK_MONOTONIC);
}

KEPT static void on_alarm(int signal)
{
    FOR_CPU_MS (UNIT_MS)
        leaf();
    was_interrupted = signal;
}

/* Its caller is in the link register, and so only in the signal's frame. */
KEPT static void awaits_alarm(void)
{
    while (!was_interrupted) {
    }
}

KEPT static void is_interrupted(void)
{
    signal(SIGVTALRM, on_alarm);
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_usec = 20000}, NULL);
    awaits_alarm();
}

KEPT static long waits_for_pipe(void)
{
    return read(pipe_fds[0], &(char){0}, 1);
}

KEPT static long waits_for_mutex(void)
{
    return pthread_mutex_lock(&mutex) ?: pthread_mutex_unlock(&mutex);
}

KEPT static long waits_for_futex(void)
{
    return syscall(SYS_futex, &futex_word, FUTEX_WAIT_PRIVATE, 0, NULL);
}

/* A stop would fail this with EINTR. */
KEPT static long waits_for_events(void)
{
    int fd = epoll_create1(0);
    struct epoll_event event = {.events = EPOLLHUP};
    epoll_ctl(fd, EPOLL_CTL_ADD, pipe_fds[0], &event);
    return epoll_wait(fd, &event, 1, 600000);
}

KEPT static void *waiter(void *which)
{
    long index = (long)which;
    if (index < 2)
        return (void *)(index == 0 ? waits_for_pipe() : waits_for_mutex());
    return (void *)(index == 2 ? waits_for_futex() : waits_for_events());
}

KEPT static void *worker(void *unused)
{
    FOR_CPU_MS (UNIT_MS)
        leaf();
    return unused;
}

KEPT static void works(void)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, worker, NULL) == 0 && pthread_join(thread, NULL) == 0);
    TIMED(heavy, 3 * UNIT_MS);
    TIMED(light, UNIT_MS);
    TIMED(with_alloca, UNIT_MS);
    TIMED(sorts, UNIT_MS);
    TIMED(calls_through_plt, 3 * UNIT_MS);
    TIMED(reads_clock, UNIT_MS);
    is_interrupted();
}

static void start_waiters(pthread_t waiters[WAITERS])
{
    sigset_t alarm;
    CHECK(sigemptyset(&alarm) == 0 && sigaddset(&alarm, SIGVTALRM) == 0);
    CHECK(pipe(pipe_fds) == 0 && pthread_mutex_lock(&mutex) == 0 && pthread_sigmask(SIG_BLOCK, &alarm, NULL) == 0);
    for (long i = 0; i < WAITERS; i++)
        CHECK(pthread_create(&waiters[i], NULL, waiter, (void *)i) == 0);
    CHECK(pthread_sigmask(SIG_UNBLOCK, &alarm, NULL) == 0);
}

KEPT static void paths(void)
{
    pthread_t waiters[WAITERS];
    start_waiters(waiters);
    works();
    CHECK(close(pipe_fds[1]) == 0 && pthread_mutex_unlock(&mutex) == 0);
    CHECK(syscall(SYS_futex, &futex_word, FUTEX_WAKE_PRIVATE, 1) == 1);
    for (int i = 0; i < WAITERS; i++) {
        void *result;
        CHECK(pthread_join(waiters[i], &result) == 0);
        printf("wait %d gave %ld\n", i, (long)result);
    }
}

KEPT static void first_phase(void)
{
    churn(TURNS);
}

KEPT static void second_phase(void)
{
    churn(TURNS);
}

KEPT static void phases(void)
{
    for (int round = 0; round < 3; round++) {
        TIMED(first_phase, 1600);
        TIMED(second_phase, 800);
        printf("round %d\n", round);
    }
}

int main(int argc, char **argv)
{
    static const Scenario scenarios[] = {SCENARIO(paths), SCENARIO(phases)};
    return run_scenario(scenarios, COUNT_OF(scenarios), argc > 1 ? argv[1] : NULL) ?: EXIT_STATUS;
}
