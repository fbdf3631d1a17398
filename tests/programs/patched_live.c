/* Is patched while it runs. Usage: patched_live SCENARIO SOCKET
 * It exchanges numbers with the test over the socket, and exits with 0 only if every result was right. */
#include "program.h"

#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

long calls_at_once(long (*callee)(void));
long loads_at_once(const long *address);
long single_bytes(long a, long b);
long guards_red_zone(long turns);

static int test_socket;

static void tell_test(uint64_t number)
{
    CHECK(write(test_socket, &number, sizeof number) == sizeof number);
}

/* Zero once the test has hung up. */
static uint64_t hear_test(void)
{
    uint64_t number = 0;
    CHECK(read(test_socket, &number, sizeof number) >= 0);
    return number;
}

static long wait_for_test(void)
{
    tell_test(0);
    hear_test();
    return 0;
}

/* Blocks inside one call. Then, for each number that the test sends, makes that many calls and blocks in the last. */
static void serve(void (*call)(bool block))
{
    for (uint64_t calls = 1; calls > 0; calls = hear_test()) {
        for (uint64_t i = 1; i <= calls; i++)
            call(i == calls);
        tell_test(calls);
    }
}

static long return_at_once(void)
{
    return 0;
}

static void call_through(bool block)
{
    CHECK(calls_at_once(block ? wait_for_test : return_at_once) == 1000);
}

static void blocks_in_call(void)
{
    serve(call_through);
}

static long *page;

static void on_fault(int signal_number)
{
    wait_for_test();
    mprotect(page, sizeof *page, PROT_READ);
}

static void load_page(bool block)
{
    if (block)
        mprotect(page, sizeof *page, PROT_NONE);
    CHECK(loads_at_once(page) == 1000);
}

static void blocks_in_handler(void)
{
    page = mmap(NULL, sizeof *page, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    signal(SIGSEGV, on_fault);
    serve(load_page);
}

static atomic_bool stopping;
static atomic_long calls_made;

/* Without the yield, each of the patcher's stops would wait for many time slices on a small machine. */
static void *call_single_bytes(void *unused)
{
    enum {
        BATCH = 2000
    };
    while (!stopping) {
        for (long i = 0; i < BATCH; i++)
            CHECK(single_bytes(3 * i, i) == 2 * i - 1);
        calls_made += BATCH;
        sched_yield();
    }
    return NULL;
}

/* Runs until the test sends a number, and answers with the number of calls. */
static void sixteen_threads(void)
{
    pthread_t threads[16];
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        CHECK(pthread_create(&threads[i], NULL, call_single_bytes, NULL) == 0);
    wait_for_test();
    stopping = true;
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_join(threads[i], NULL);
    tell_test(calls_made);
    hear_test();
}

/* The same with one thread, which is then the only one that sonde can borrow for its system calls. */
static void red_zone(void)
{
    tell_test(0);
    do {
        CHECK(guards_red_zone(20000) == 0);
        calls_made++;
    } while (poll(&(struct pollfd){.fd = test_socket, .events = POLLIN}, 1, 0) == 0);
    hear_test();
    tell_test(calls_made);
    hear_test();
}

int main(int argc, char **argv)
{
    static const Scenario scenarios[] = {SCENARIO(blocks_in_call), SCENARIO(blocks_in_handler),
                                         SCENARIO(sixteen_threads), SCENARIO(red_zone)};
    test_socket = argc > 2 ? atoi(argv[2]) : -1;
    return run_scenario(scenarios, COUNT_OF(scenarios), argv[1]);
}
