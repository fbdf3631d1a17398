/* Services to attach to. Each says "ready", runs until SIGTERM, checks itself throughout, and then prints how often
 * each thing went wrong, as "faults KIND NUMBER". */
#include "program.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    BIG_BYTES = 300000,
    SECCOMP_STRICT = 1,
};

static atomic_bool is_over;
static atomic_long wrong, interrupted, cut_short, early, sent, received, served;

static void on_term(int number)
{
    is_over = number != 0;
}

KEPT unsigned long serve(unsigned long request)
{
    for (int round = 0; round < 200; round++)
        __asm__ volatile("rol $7, %0; add $3, %0" : "+r"(request));
    return request;
}

static void serve_some(void)
{
    for (unsigned long request = 0; request < 100; request++) {
        unsigned long expected = request;
        for (int round = 0; round < 200; round++)
            expected = (expected << 7 | expected >> 57) + 3;
        wrong += serve(request) != expected;
    }
    served += 100;
}

static void *work(void *unused)
{
    while (!is_over)
        serve_some();
    return unused;
}

/* Only the main thread takes SIGTERM, so any other's EINTR is a fault. */
static pthread_t start(void *(*function)(void *), long argument)
{
    sigset_t handled, before;
    sigemptyset(&handled);
    sigaddset(&handled, SIGTERM);
    sigaddset(&handled, SIGRTMIN);
    pthread_sigmask(SIG_BLOCK, &handled, &before);
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, function, (void *)argument) == 0);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return thread;
}

static void steady(void)
{
    puts("ready");
    work(NULL);
}

static int timeout_ms;

/* Each kind of wait that a stop makes fail, and one that the kernel restarts by itself. Returns how long it took. */
KEPT int64_t wait_once(long kind, int epoll_fd, int quiet_socket)
{
    struct timespec timeout = {timeout_ms / 1000, timeout_ms % 1000 * 1000000};
    struct epoll_event event;
    sigset_t never_sent;
    sigemptyset(&never_sent);
    sigaddset(&never_sent, SIGUSR2);
    /* A socket's timeout counts from the kernel's last tick, which a virtual machine's host can hold up. */
    int64_t began_ns = clock_ns(kind == 2 ? CLOCK_MONOTONIC_COARSE : CLOCK_MONOTONIC);
    long result = kind == 0   ? epoll_wait(epoll_fd, &event, 1, timeout_ms)
                  : kind == 1 ? sigtimedwait(&never_sent, NULL, &timeout)
                  : kind == 2 ? recv(quiet_socket, &event, 1, 0)
                              : nanosleep(&timeout, NULL);
    bool is_interrupted = result < 0 && errno == EINTR;
    interrupted += is_interrupted;
    int64_t took_ns = clock_ns(CLOCK_MONOTONIC) - began_ns;
    early += !is_interrupted && took_ns < timeout_ms * (int64_t)1000000;
    return took_ns;
}

static void *wait_repeatedly(void *kind)
{
    int ends[2];
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
    setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){timeout_ms / 1000, timeout_ms % 1000 * 1000},
               sizeof(struct timeval));
    int epoll_fd = epoll_create1(0);
    do {
        int64_t took_ns = wait_once((long)kind, epoll_fd, ends[0]);
        if (timeout_ms > 1000) {
            printf("waited %ld %ld\n", (long)kind, took_ns / 1000000);
            break;
        }
    } while (!is_over);
    return NULL;
}

static void deadlines(void)
{
    pthread_t threads[4];
    timeout_ms = 3000;
    for (long kind = 0; kind < 4; kind++)
        threads[kind] = start(wait_repeatedly, kind);
    usleep(1500000);
    puts("ready");
    for (long kind = 0; kind < 4; kind++)
        while (pthread_tryjoin_np(threads[kind], NULL) != 0)
            serve_some();
}

static int pipe_ends[2];
static int socket_ends[2];

static void *write_in_one_call(void *unused)
{
    static char bytes[BIG_BYTES];
    for (;;)
        cut_short += write(pipe_ends[1], bytes, sizeof bytes) != sizeof bytes;
    return unused;
}

static void *read_in_one_call(void *unused)
{
    static char bytes[BIG_BYTES];
    for (;;)
        cut_short += recv(socket_ends[0], bytes, sizeof bytes, MSG_WAITALL) != sizeof bytes;
    return unused;
}

static void *trickle(void *unused)
{
    static char bytes[16384];
    for (;; usleep(2000))
        wrong += read(pipe_ends[0], bytes, sizeof bytes) <= 0 || write(socket_ends[1], bytes, sizeof bytes) <= 0;
    return unused;
}

static void on_queued(int number)
{
    received += number == SIGRTMIN;
}

/* The main thread blocks every signal as it starts others, so an ignored one would disturb the rest. */
static void await_start(void)
{
    while (!served)
        usleep(1000);
}

static void *queue_signals(void *unused)
{
    await_start();
    for (; !is_over; usleep(200)) {
        sent += sigqueue(getpid(), SIGRTMIN, (union sigval){0}) == 0;
        kill(getpid(), SIGWINCH); /* which is ignored */
    }
    return unused;
}

static void *return_at_once(void *unused)
{
    serve(1);
    return unused;
}

static void *churn(void *unused)
{
    for (; !is_over; usleep(300)) {
        void *volatile block = malloc(1 + (size_t)served % 100000);
        void *library = dlopen("libplugin.so", RTLD_NOW);
        pthread_join(start(return_at_once, 0), NULL);
        if (library)
            dlclose(library);
        free(block);
    }
    return unused;
}

static void loaded(void)
{
    timeout_ms = 30;
    CHECK(pipe(pipe_ends) == 0 && socketpair(AF_UNIX, SOCK_STREAM, 0, socket_ends) == 0);
    sigaction(SIGRTMIN, &(struct sigaction){.sa_handler = on_queued}, NULL);
    start(write_in_one_call, 0);
    start(read_in_one_call, 0);
    start(trickle, 0);
    pthread_t ending[] = {start(wait_repeatedly, 0), start(wait_repeatedly, 1), start(wait_repeatedly, 2),
                          start(wait_repeatedly, 3), start(queue_signals, 0),   start(churn, 0)};
    sigset_t mask_before = {0}, mask_after = {0};
    pthread_sigmask(SIG_BLOCK, NULL, &mask_before);
    steady();
    for (size_t i = 0; i < COUNT_OF(ending); i++)
        pthread_join(ending[i], NULL);
    pthread_sigmask(SIG_BLOCK, NULL, &mask_after);
    wrong += memcmp(&mask_before, &mask_after, sizeof(long)) != 0;
}

static void *drain(void *unused)
{
    static char bytes[65536];
    for (;;)
        wrong += read(pipe_ends[0], bytes, sizeof bytes) <= 0;
    return unused;
}

static void *send_ignored_signals(void *unused)
{
    for (await_start();; usleep(100))
        kill(getpid(), SIGWINCH);
    return unused;
}

/* The writer is nearly always inside its call and seldom asleep there. No other new thread takes the signals. */
static void pumping(void)
{
    sigset_t ignored;
    sigemptyset(&ignored);
    sigaddset(&ignored, SIGWINCH);
    CHECK(pipe(pipe_ends) == 0);
    pthread_sigmask(SIG_BLOCK, &ignored, NULL);
    start(drain, 0);
    start(send_ignored_signals, 0);
    pthread_sigmask(SIG_UNBLOCK, &ignored, NULL);
    start(write_in_one_call, 0);
    steady();
}

/* It serves for longer than a sampling period, since perf's clock may start anew after each thread that ends. */
static void *work_and_exit(void *unused)
{
    while (!is_over) {
        for (int i = 0; i < 100; i++, serve_some())
            pthread_join(start(return_at_once, 0), NULL);
        FOR_CPU_MS (4)
            serve_some();
    }
    exit(wrong > 0);
    return unused;
}

static void leaderless(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, work_and_exit, NULL);
    puts("ready");
    pthread_exit(NULL);
}

KEPT int awaits_term(void)
{
    puts("called");
    while (!is_over)
        usleep(1000);
    return 7;
}

/* The call begins once SIGUSR1 has come. */
static void blocked_call(void)
{
    sigset_t go;
    sigemptyset(&go);
    sigaddset(&go, SIGUSR1);
    sigprocmask(SIG_BLOCK, &go, NULL);
    puts("ready");
    sigwait(&go, &(int){0});
    wrong += awaits_term() != 7;
}

KEPT void old_child_works(void)
{
    work(NULL);
}

KEPT void new_child_works(void)
{
    FOR_CPU_MS (100)
        serve_some();
}

static void family(void)
{
    pid_t old_child = fork();
    if (old_child == 0) {
        old_child_works();
        _exit(wrong > 0);
    }
    int status;
    for (puts("ready"); !is_over; wrong += status != 0) {
        pid_t child = fork();
        if (child == 0) {
            new_child_works();
            _exit(wrong > 0);
        }
        while (waitpid(child, &status, 0) < 0) {
        }
    }
    kill(old_child, SIGTERM);
    wrong += waitpid(old_child, &status, 0) != old_child || status != 0;
}

static void *use_plugin(const char *name, const char *function, long factor)
{
    void *library = dlopen(name, RTLD_NOW);
    long (*step)(long) = (long (*)(long))dlsym(library, function);
    FOR_CPU_MS (60)
        for (long i = 0; i < 100000; i++)
            wrong += step(i) != i * factor;
    dlclose(library);
    return (void *)step;
}

/* Two libraries take turns at one address. */
static void reloads(void)
{
    for (puts("ready"); !is_over;)
        served += use_plugin("libplugin.so", "plugin_step", 1005) == use_plugin("libother.so", "other_step", 2011);
}

static void reserve(uintptr_t addr, size_t size)
{
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE;
    if (mmap((void *)addr, size, PROT_NONE, flags, -1, 0) == MAP_FAILED && size > 4096) {
        reserve(addr, size / 2);
        reserve(addr + size / 2, size / 2);
    }
}

static void no_room(void)
{
    uintptr_t reach = (uintptr_t)1 << 32;
    reserve(((uintptr_t)serve & ~(uintptr_t)0xfff) - reach, 2 * reach);
    steady();
}

/* Any call but read, write and exit would kill it. */
static void strict(void)
{
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_STRICT) == 0);
    wrong += write(STDOUT_FILENO, "ready\n", 6) != 6;
    work(NULL);
    syscall(SYS_exit, wrong > 0);
}

int main(int argc, char **argv)
{
    static const Scenario scenarios[] = {
        SCENARIO(steady), SCENARIO(deadlines), SCENARIO(loaded),  SCENARIO(leaderless), SCENARIO(blocked_call),
        SCENARIO(family), SCENARIO(reloads),   SCENARIO(no_room), SCENARIO(strict),     SCENARIO(pumping),
    };
    setvbuf(stdout, NULL, _IOLBF, 0);
    sigaction(SIGTERM, &(struct sigaction){.sa_handler = on_term}, NULL);
    int status = run_scenario(scenarios, COUNT_OF(scenarios), argc > 1 ? argv[1] : NULL);
    printf(
        "faults wrong %ld\nfaults interrupted %ld\nfaults cut_short %ld\nfaults early %ld\nfaults lost_signals %ld\n",
        wrong, interrupted, cut_short, early, sent - received);
    printf("count signals %ld\ncount served %ld\n", received, served);
    return status;
}
