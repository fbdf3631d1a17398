/* Time, in nanoseconds. */
#pragma once

#include <stdint.h>
#include <sys/time.h>
#include <time.h>

#define MICROSECONDS INT64_C(1000)
#define MILLISECONDS INT64_C(1000000)
#define SECONDS INT64_C(1000000000)
#define HOURS (3600 * SECONDS)
#define DAYS (24 * HOURS)
#define NEVER INT64_MAX

static inline int64_t timespec_to_ns(struct timespec time)
{
    return time.tv_sec * SECONDS + time.tv_nsec;
}

static inline int64_t timeval_to_ns(struct timeval time)
{
    return time.tv_sec * SECONDS + time.tv_usec * MICROSECONDS;
}

static inline struct timespec timespec_from_ns(int64_t ns)
{
    return (struct timespec){.tv_sec = ns / SECONDS, .tv_nsec = ns % SECONDS};
}

static inline int64_t clock_read_ns(clockid_t clock)
{
    struct timespec time = {0};
    clock_gettime(clock, &time);
    return timespec_to_ns(time);
}

static inline int64_t clock_now_ns(void)
{
    return clock_read_ns(CLOCK_MONOTONIC);
}
