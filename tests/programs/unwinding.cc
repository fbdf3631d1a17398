/* Leaves frames without returning from them: by exceptions, by pthread_exit and by cancellation. */
#include "program.h"

#include <pthread.h>
#include <stdexcept>
#include <unistd.h>

enum {
    ROUNDS = 200
};

static long destroyed, cleaned_up;

struct Guard {
    ~Guard()
    {
        destroyed++;
    }
};

/* C names keep the patterns short. */
extern "C" {

void library_relay(void (*callee)(int), int value, long *destroyed);

KEPT void throws_if_odd(int value)
{
    Guard guard;
    if (value % 2)
        throw std::runtime_error("odd");
}

KEPT void passes_through(int value)
{
    Guard guard;
    throws_if_odd(value);
}

KEPT void rethrows(int value)
{
    Guard guard;
    try {
        library_relay(passes_through, value, &destroyed);
    } catch (...) {
        cleaned_up++;
        throw;
    }
}

KEPT int catches(int value)
{
    try {
        rethrows(value);
    } catch (const std::runtime_error &error) {
        return strcmp(error.what(), "odd") == 0;
    }
    return 0;
}

KEPT void exits_thread(void *result)
{
    Guard guard;
    pthread_exit(result);
}

KEPT void above_exit(void *result)
{
    Guard guard;
    exits_thread(result);
}

KEPT void *exiting_thread(void *result)
{
    Guard guard;
    above_exit(result);
    return nullptr;
}

/* The read is the thread's first cancellation point, so it is cancelled there however early the request comes. */
KEPT void reads_for_ever(int fd)
{
    Guard guard;
    char byte;
    CHECK(read(fd, &byte, 1) < 0);
}

KEPT void *cancelled_thread(void *fd)
{
    pthread_cleanup_push([](void *) { cleaned_up++; }, nullptr);
    reads_for_ever(*static_cast<int *>(fd));
    pthread_cleanup_pop(0);
    return nullptr;
}
}

static void exceptions()
{
    int caught = 0;
    for (int i = 0; i < ROUNDS; i++)
        caught += catches(i);
    CHECK(caught == ROUNDS / 2 && cleaned_up == ROUNDS / 2 && destroyed == 4 * ROUNDS);
    for (const char *function : {"throws_if_odd", "passes_through", "library_relay", "rethrows", "catches"})
        report_calls(function, ROUNDS);
}

static void thread_ends()
{
    int silent_pipe[2];
    CHECK(pipe(silent_pipe) == 0);
    for (int i = 0; i < ROUNDS; i++) {
        pthread_t thread;
        void *result;
        CHECK(pthread_create(&thread, nullptr, exiting_thread, &i) == 0);
        CHECK(pthread_join(thread, &result) == 0 && result == &i);

        CHECK(pthread_create(&thread, nullptr, cancelled_thread, silent_pipe) == 0);
        usleep(200);
        CHECK(pthread_cancel(thread) == 0 && pthread_join(thread, &result) == 0 && result == PTHREAD_CANCELED);
    }
    CHECK(cleaned_up == ROUNDS && destroyed == 4 * ROUNDS);
    for (const char *function : {"exits_thread", "above_exit", "exiting_thread", "reads_for_ever", "cancelled_thread"})
        report_calls(function, ROUNDS);
}

int main(int, char **argv)
{
    static const Scenario scenarios[] = {SCENARIO(exceptions), SCENARIO(thread_ends)};
    return run_scenario(scenarios, COUNT_OF(scenarios), argv[1]);
}
