/* The kernel's perf events, as far as sampling needs them: opening, the ring buffer, and the records in it. */
#pragma once

#include "arch/registers.h"
#include "base/error.h"

#include <linux/perf_event.h>
#include <sys/types.h>

/* A record's size has 16 bits, and that limits the copy of the stack. */
enum {
    PERF_RECORD_MAX_BYTES = 1 << 16,
    PERF_MAX_STACK_BYTES = PERF_RECORD_MAX_BYTES - 512
};

typedef struct {
    int64_t period_ns;
    uint32_t stack_bytes;
    bool sees_kernel;
} PerfClock;

/* What an event follows: a thread and all that it starts, on one CPU. */
typedef struct {
    pid_t tid;
    int cpu;
    bool awaits_exec; /* otherwise the event has to be enabled */
} PerfScope;

/* All three return -1 with errno. */
int perf_open_clock(const PerfClock *clock, PerfScope scope);

/* Reports forks, execs, exits and new code. It is an event of its own, so that it goes on while the clock is off. */
int perf_open_news(PerfScope scope);
/* For how long the threads in its scope have run. */
int64_t perf_news_cpu_ns(int fd);

/* One that reports nothing, and only owns the ring that the others on its CPU write to. */
int perf_open_ring_owner(int cpu);

/* What this machine allows, and what a sample costs here, as found by sampling ourselves for a moment. */
typedef struct {
    bool sees_kernel;
    double sample_ns;
    double most_rate_hz; /* that the kernel doesn't throttle */
} PerfSupport;

/* The error names the cause and the fix. */
bool perf_try(PerfSupport *support, GError **error);
double perf_sample_cost_ns(const PerfSupport *support, size_t stack_bytes);

typedef struct {
    struct perf_event_mmap_page *page;
    size_t bytes; /* of data: a power of two */
} PerfRing;

bool perf_ring_map(PerfRing *ring, int fd, size_t bytes);
void perf_ring_unmap(PerfRing *ring);
uint64_t perf_ring_head(const PerfRing *ring);
uint64_t perf_ring_tail(const PerfRing *ring);
/* Gives the space before this position back to the kernel. */
void perf_ring_consume(const PerfRing *ring, uint64_t position);
/* The time and the size of the record at a position. */
int64_t perf_ring_peek(const PerfRing *ring, uint64_t position, size_t *size);
/* One that wraps around the ring's end is copied to `scratch`, which holds PERF_RECORD_MAX_BYTES. */
const struct perf_event_header *perf_ring_record(const PerfRing *ring, uint64_t position, void *scratch);

typedef struct {
    struct perf_event_header header;
    uint32_t pid, tid;
    uint64_t time_ns;
    uint64_t period_ns;
    uint64_t abi; /* the rest is read only with PERF_SAMPLE_REGS_ABI_64, and may be missing without */
    uint64_t registers[CPU_PERF_REGISTER_COUNT];
    uint64_t stack_room;
    uint8_t stack[]; /* followed by how much of the room is filled */
} PerfSampleRecord;

size_t perf_sample_stack_bytes(const PerfSampleRecord *record);

static inline bool perf_sample_is_in_kernel(const PerfSampleRecord *record)
{
    return (record->header.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
}

typedef struct {
    struct perf_event_header header;
    uint32_t pid, tid;
    uint64_t addr, size, file_offset;
    uint32_t major, minor;
    uint64_t inode, inode_generation;
    uint32_t protection, flags;
    char path[];
} PerfMapRecord;

/* Of a fork or an exit. An exec's record starts with the same `pid`. */
typedef struct {
    struct perf_event_header header;
    uint32_t pid, parent_pid;
    uint32_t tid, parent_tid;
    uint64_t time_ns;
} PerfTaskRecord;

typedef struct {
    struct perf_event_header header;
    uint64_t id, lost;
} PerfLostRecord;
