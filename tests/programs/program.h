/* What the target programs share. Each is a set of scenarios, chosen by its first argument, and prints its own
 * counts and times as the truth. Work is sized in CPU time, so that a loaded machine changes nothing. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* A function that stays one, under its own name, and runs once for each call in the source. */
#ifdef __clang__
#define KEPT __attribute__((noinline, used))
#else
#define KEPT __attribute__((noipa))
#endif

/* Code that is charged to its caller. */
#define INLINED static inline __attribute__((always_inline))

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

/* Ends the program with a message unless the condition holds. */
#define CHECK(condition) check_at(condition, #condition, __LINE__)

static inline void check_at(bool holds, const char *condition, int line)
{
    if (!holds) {
        fprintf(stderr, "line %d: false: %s\n", line, condition);
        exit(EXIT_FAILURE);
    }
}

static inline void report_calls(const char *function, long calls)
{
    printf("calls %s %ld\n", function, calls);
}

INLINED int64_t clock_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

INLINED int64_t thread_cpu_ns(void)
{
    return clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

/* About a nanosecond a turn. It uses no memory, so a function that only spins needs no frame. */
INLINED void spin(long turns)
{
    for (long value = 3; turns > 0; turns--)
        __asm__ volatile("imul %0, %0" : "+r"(value));
}

/* Repeats the statement that follows. The clock is a system call, so one round should take 100 us or more. */
#define FOR_CPU_MS(ms) for (int64_t end_ns = thread_cpu_ns() + (ms) * (int64_t)1000000; thread_cpu_ns() < end_ns;)

INLINED void burn_ms(long ms)
{
    FOR_CPU_MS (ms)
        spin(500000);
}

typedef struct {
    const char *name;
    void (*run)(void);
} Scenario;

/* clang-format off */
#define SCENARIO(function) {#function, function}
/* clang-format on */

INLINED int run_scenario(const Scenario *scenarios, size_t count, const char *name)
{
    for (size_t i = 0; name && i < count; i++) {
        if (strcmp(name, scenarios[i].name) == 0) {
            scenarios[i].run();
            return EXIT_SUCCESS;
        }
    }
    fputs("The first argument is one of:\n", stderr);
    for (size_t i = 0; i < count; i++)
        fprintf(stderr, "  %s\n", scenarios[i].name);
    return EXIT_FAILURE;
}
