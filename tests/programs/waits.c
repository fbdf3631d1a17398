/* Programs that are slow for a planted reason other than CPU time. Usage: waits SCENARIO MILLISECONDS */
#include "program.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static int64_t start_ns;
static int64_t end_ns;

INLINED bool goes_on(void)
{
    return clock_ns(CLOCK_MONOTONIC) < end_ns;
}

static void run_threads(int count, void *(*function)(void *))
{
    pthread_t threads[16];
    for (long i = 0; i < count; i++)
        CHECK(pthread_create(&threads[i], NULL, function, (void *)i) == 0);
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

static void start_thread(void *(*function)(void *))
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, function, NULL) == 0);
}

static pthread_mutex_t book_mutex = PTHREAD_MUTEX_INITIALIZER;

KEPT void match_order(void)
{
    pthread_mutex_lock(&book_mutex);
    spin(1000);
    pthread_mutex_unlock(&book_mutex);
}

KEPT void write_snapshot(void)
{
    pthread_mutex_lock(&book_mutex);
    spin(4000000);
    pthread_mutex_unlock(&book_mutex);
}

static void *trade(void *index)
{
    for (; goes_on(); usleep(200))
        index ? match_order() : write_snapshot();
    return NULL;
}

static void lock(void)
{
    run_threads(4, trade);
}

/* Eight threads take one lock very often and very briefly, and six others really wait for another. */
static pthread_mutex_t counter_mutex = PTHREAD_MUTEX_INITIALIZER;

KEPT void hold_while_asleep(void)
{
    pthread_mutex_lock(&book_mutex);
    usleep(3000);
    pthread_mutex_unlock(&book_mutex);
}

static void *count_or_trade(void *index)
{
    for (; (long)index < 6 && goes_on(); usleep(50))
        hold_while_asleep();
    for (; goes_on(); spin(20000)) {
        pthread_mutex_lock(&counter_mutex);
        spin(100);
        pthread_mutex_unlock(&counter_mutex);
    }
    return NULL;
}

static void brief_lock(void)
{
    run_threads(14, count_or_trade);
}

KEPT void update_ledger(int fd)
{
    flock(fd, LOCK_EX);
    usleep(2000);
    flock(fd, LOCK_UN);
}

static void *share_ledger(void *unused)
{
    for (int fd = open("ledger.lock", O_RDWR | O_CREAT, 0600); goes_on(); usleep(50))
        update_ledger(fd);
    return unused;
}

static void file_lock(void)
{
    run_threads(4, share_ledger);
}

/* A server in a child, which answers each byte after a while. */
static int connect_to_slow_peer(useconds_t delay_us)
{
    struct sockaddr_in address = {AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    CHECK(bind(listener, (struct sockaddr *)&address, sizeof address) == 0 && listen(listener, 1) == 0);
    getsockname(listener, (struct sockaddr *)&address, &(socklen_t){sizeof address});
    if (fork() == 0) {
        char byte;
        for (int fd = accept(listener, NULL, NULL);
             read(fd, &byte, 1) == 1 && write(fd, &byte, usleep(delay_us) + 1) == 1;) {
        }
        _exit(0);
    }
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    CHECK(connect(fd, (struct sockaddr *)&address, sizeof address) == 0);
    printf("port peer %d\n", ntohs(address.sin_port));
    return fd;
}

KEPT void ask_backend(int fd)
{
    char byte = 0;
    CHECK(write(fd, &byte, 1) == 1 && read(fd, &byte, 1) == 1);
}

static void slow_peer(void)
{
    for (int fd = connect_to_slow_peer(5000); goes_on();)
        ask_backend(fd);
}

KEPT void load_table(int fd, char *buffer, size_t size)
{
    CHECK(pread(fd, buffer, size, 0) == (ssize_t)size);
}

static void large_reads(void)
{
    static char buffer[1 << 20];
    int fd = open("table.dat", O_RDWR | O_CREAT, 0600);
    CHECK(write(fd, buffer, sizeof buffer) == sizeof buffer);
    while (goes_on())
        load_table(fd, buffer, sizeof buffer);
}

KEPT void log_fields(int fd)
{
    for (int field = 0; field < 1000; field++)
        CHECK(write(fd, "0123456789abcdef", 16) == 16);
}

static void small_writes(void)
{
    for (int fd = open("fields.log", O_WRONLY | O_CREAT, 0600); goes_on(); lseek(fd, 0, SEEK_SET))
        log_fields(fd);
}

KEPT void back_off(void)
{
    usleep(7000);
}

KEPT void compute(long turns)
{
    spin(turns);
}

static void sleeps(void)
{
    for (; goes_on(); back_off())
        compute(2000000);
}

KEPT void touch_pages(char *memory, size_t size)
{
    for (size_t at = 0; at < size; at += 4096)
        ((volatile char *)memory)[at] = 1;
}

static void faults(void)
{
    size_t size = 16 << 20;
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (madvise(memory, size, MADV_NOHUGEPAGE); goes_on(); madvise(memory, size, MADV_DONTNEED))
        touch_pages(memory, size);
}

static void *compute_throughout(void *unused)
{
    while (goes_on())
        compute(1000000);
    return unused;
}

static void computes(void)
{
    compute_throughout(NULL);
}

static void keep_to_one_cpu(void)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
}

static void crowded(void)
{
    keep_to_one_cpu();
    run_threads(4, compute_throughout);
}

static void *fill_buffers(void *unused)
{
    static char buffer[1 << 18];
    for (int fd = open("/dev/urandom", O_RDONLY); goes_on(); compute(30000))
        load_table(fd, buffer, sizeof buffer);
    return unused;
}

/* Two threads share a CPU, and spend nearly all their turns in the kernel. */
static void crowded_kernel(void)
{
    keep_to_one_cpu();
    run_threads(2, fill_buffers);
}

static pthread_barrier_t step_barrier;

KEPT void solve_block(long turns)
{
    spin(turns);
}

static void *solve(void *index)
{
    static bool is_over;
    if (index)
        printf("thread slow %ld\n", syscall(SYS_gettid));
    while (!is_over) {
        solve_block(index ? 8000000 : 500000);
        if (pthread_barrier_wait(&step_barrier))
            is_over = !goes_on();
        pthread_barrier_wait(&step_barrier);
    }
    return NULL;
}

static void uneven(void)
{
    pthread_barrier_init(&step_barrier, NULL, 2);
    run_threads(2, solve);
}

static pthread_mutex_t queue_mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t queue_filled = PTHREAD_COND_INITIALIZER;

static void *await_jobs(void *unused)
{
    for (pthread_mutex_lock(&queue_mutex);;)
        pthread_cond_wait(&queue_filled, &queue_mutex);
    return unused;
}

static void *tick(void *unused)
{
    for (;;)
        usleep(50000);
    return unused;
}

/* The pool is woken all the time, and has next to nothing to do. */
static void idle_pool(void)
{
    for (int i = 0; i < 8; i++)
        start_thread(await_jobs);
    for (start_thread(tick); goes_on(); pthread_cond_signal(&queue_filled))
        compute(1000000);
}

static void two_thousand_threads(void)
{
    for (int i = 1; i < 2000; i++)
        start_thread(await_jobs);
    puts("ready");
    compute_throughout(NULL);
}

static void changes(void)
{
    while (clock_ns(CLOCK_MONOTONIC) < (start_ns + end_ns) / 2)
        compute(1000000);
    lock();
}

/* The slow requests are a sixth of the time, and other work beside the requests is more than they are. */
KEPT void handle_request(int number, int fd)
{
    compute(500000);
    if (number % 100 == 99)
        ask_backend(fd);
}

KEPT void housekeeping(void)
{
    spin(500000);
}

static void requests(void)
{
    int fd = connect_to_slow_peer(40000);
    for (int number = 0; goes_on(); number++) {
        handle_request(number, fd);
        housekeeping();
    }
}

/* Its own account of its time, as the truth. */
static void *run_and_sleep(void *index)
{
    int64_t began_ns = clock_ns(CLOCK_MONOTONIC);
    for (; goes_on(); usleep(index ? 9000 : 1000))
        compute(1500000);
    printf("running %ld %ld\n", syscall(SYS_gettid), thread_cpu_ns());
    printf("wall %ld %ld\n", syscall(SYS_gettid), clock_ns(CLOCK_MONOTONIC) - began_ns);
    return NULL;
}

static void mixed(void)
{
    run_threads(3, run_and_sleep);
}

int main(int argc, char **argv)
{
    static const Scenario scenarios[] = {
        SCENARIO(lock),           SCENARIO(brief_lock),   SCENARIO(file_lock), SCENARIO(slow_peer),
        SCENARIO(large_reads),    SCENARIO(small_writes), SCENARIO(sleeps),    SCENARIO(faults),
        SCENARIO(computes),       SCENARIO(crowded),      SCENARIO(uneven),    SCENARIO(idle_pool),
        SCENARIO(changes),        SCENARIO(requests),     SCENARIO(mixed),     SCENARIO(two_thousand_threads),
        SCENARIO(crowded_kernel),
    };
    CHECK(argc == 3);
    setvbuf(stdout, NULL, _IOLBF, 0);
    start_ns = clock_ns(CLOCK_MONOTONIC);
    end_ns = start_ns + atol(argv[2]) * 1000000;
    return run_scenario(scenarios, COUNT_OF(scenarios), argv[1]);
}
