#include "sample/perf_events.h"

#include "base/clock.h"
#include "base/scoped.h"

#include <sys/ioctl.h>
#include <sys/resource.h>

enum {
    MOST_RING_BYTES = 1 << 23,
    LEAST_RING_BYTES = 1 << 16,
    MOST_BYTES_IN_ALL_RINGS = 1 << 27,
    MOST_BYTES_IN_SMALL_RINGS = 1 << 22,
    LEAST_SMALL_RING_BYTES = 1 << 19,
    MOST_ALTERNATING_STACK_BYTES = 1 << 15,
    LEAST_SAMPLES_IN_RING = 8,
    DENSITY = 10,
    DENSE_SAMPLES_IN_RING = 256,
    LEAST_DENSE_STACK_BYTES = 8192,
    FEW_SETS = 64,
    FEW_SETS_FOR_LONG_STAY = 512,
    MOST_SETS = 2048, /* each has to be switched when the clock is */
};

#define SHORTEST_PERIOD_NS (100 * MICROSECONDS)

/* The dense clock is left out where there are many threads. */
typedef struct {
    int news_fd;
    int clock_fd;
    int dense_clock_fd;
} EventSet;

static void close_rings(const PerfEvents *events)
{
    EACH_ITEM (PerfCpu, cpu, events->cpus) {
        perf_ring_unmap(&cpu->ring);
        fd_close(&cpu->owner_fd);
    }
    g_array_set_size(events->cpus, 0);
}

void perf_events_clear(PerfEvents *events)
{
    EACH_ITEM (EventSet, set, events->sets) {
        fd_close(&set->news_fd);
        fd_close(&set->clock_fd);
        fd_close(&set->dense_clock_fd);
    }
    close_rings(events);
    g_array_unref(events->cpus);
    g_array_unref(events->sets);
    g_hash_table_unref(events->covered);
    g_hash_table_unref(events->noticed);
}

/* On every CPU, since the target may change its own affinity. */
static bool open_rings(const PerfEvents *events, size_t ring_bytes, long cpu_count)
{
    for (int number = 0; number < cpu_count; number++) {
        PerfCpu cpu = {number, .owner_fd = perf_open_ring_owner(number)};
        if (cpu.owner_fd < 0 && errno == ENODEV)
            continue;
        bool opened = cpu.owner_fd >= 0 && perf_ring_map(&cpu.ring, cpu.owner_fd, ring_bytes);
        g_array_append_val(events->cpus, cpu);
        if (!opened)
            return false;
    }
    return true;
}

/* Rings are locked memory, of which an ordinary user has little. */
static bool open_largest_rings(PerfEvents *events, GError **error)
{
    long cpu_count = sysconf(_SC_NPROCESSORS_CONF);
    size_t ring_bytes = MOST_RING_BYTES;
    size_t most_bytes = events->alternates ? MOST_BYTES_IN_SMALL_RINGS : MOST_BYTES_IN_ALL_RINGS;
    size_t least_bytes = events->alternates ? LEAST_SMALL_RING_BYTES : LEAST_RING_BYTES;
    while (ring_bytes * (size_t)cpu_count > most_bytes && ring_bytes > least_bytes)
        ring_bytes /= 2;
    for (; !open_rings(events, ring_bytes, cpu_count); ring_bytes /= 2) {
        if (errno != EPERM && errno != ENOMEM)
            return fail_errno(error, "cannot open perf events");
        if (ring_bytes == LEAST_RING_BYTES)
            return fail(error, SONDE_ERROR_FAILED, "perf events have no locked memory left; raise ulimit -l");
        close_rings(events);
    }
    return true;
}

static void fit_clocks_to_rings(PerfEvents *events, const PerfClock *sparse_clock, double most_rate_hz)
{
    size_t ring_bytes = g_array_index(events->cpus, PerfCpu, 0).ring.bytes;
    events->clock.stack_bytes = (uint32_t)MIN(ring_bytes / LEAST_SAMPLES_IN_RING, PERF_MAX_STACK_BYTES);
    events->dense_clock = events->clock;
    if (sparse_clock) {
        events->dense_clock.stack_bytes = MIN(events->clock.stack_bytes, MOST_ALTERNATING_STACK_BYTES);
        events->clock = *sparse_clock;
        events->clock.stack_bytes = events->dense_clock.stack_bytes;
        return;
    }
    int64_t shortest_ns = MAX(SHORTEST_PERIOD_NS, (int64_t)(SECONDS / most_rate_hz));
    events->dense_clock.period_ns = MAX(events->clock.period_ns / DENSITY, MIN(events->clock.period_ns, shortest_ns));
    events->dense_clock.stack_bytes = (uint32_t)MAX(ring_bytes / DENSE_SAMPLES_IN_RING, LEAST_DENSE_STACK_BYTES);
}

static int running_clock(const PerfEvents *events, const EventSet *set)
{
    return events->is_dense && set->dense_clock_fd >= 0 ? set->dense_clock_fd : set->clock_fd;
}

static bool join_ring(int fd, const PerfCpu *cpu)
{
    return fd >= 0 && ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, cpu->owner_fd) == 0;
}

static bool cover(const PerfEvents *events, pid_t tid, bool awaits_exec, bool has_dense_clock)
{
    g_hash_table_add(events->covered, GINT_TO_POINTER(tid));
    EACH_ITEM (PerfCpu, cpu, events->cpus) {
        PerfScope scope = {tid, cpu->number, awaits_exec};
        EventSet set = {perf_open_news(scope), perf_open_clock(&events->clock, scope), -1};
        if (has_dense_clock)
            set.dense_clock_fd = perf_open_clock(&events->dense_clock, (PerfScope){tid, cpu->number, false});
        g_array_append_val(events->sets, set);
        if (!join_ring(set.news_fd, cpu) || !join_ring(set.clock_fd, cpu) ||
            (has_dense_clock && !join_ring(set.dense_clock_fd, cpu)))
            return false;
        if (!awaits_exec)
            ioctl(set.news_fd, PERF_EVENT_IOC_ENABLE, 0);
        if (!awaits_exec && !events->is_paused)
            ioctl(running_clock(events, &set), PERF_EVENT_IOC_ENABLE, 0);
    }
    return true;
}

/* Threads that will never be busy are many; the rest of sonde needs descriptors too. */
static bool has_room(const PerfEvents *events, size_t threads, size_t most_sets)
{
    struct rlimit descriptors = {0};
    getrlimit(RLIMIT_NOFILE, &descriptors);
    size_t descriptors_in_set = sizeof(EventSet) / sizeof(int);
    return events->sets->len + threads * events->cpus->len <=
           MIN(most_sets, descriptors.rlim_cur / 2 / descriptors_in_set);
}

bool perf_events_open(PerfEvents *events, Target *target, PerfClock clock, const PerfClock *sparse_clock,
                      double most_rate_hz, GError **error)
{
    *events = (PerfEvents){
        .target = target,
        .clock = clock,
        .alternates = sparse_clock != NULL,
        .cpus = g_array_new(FALSE, FALSE, sizeof(PerfCpu)),
        .sets = g_array_new(FALSE, FALSE, sizeof(EventSet)),
        .covered = g_hash_table_new(NULL, NULL),
        .noticed = g_hash_table_new(NULL, NULL),
    };
    if (!open_largest_rings(events, error))
        return false;
    fit_clocks_to_rings(events, sparse_clock, most_rate_hz);
    return target_is_attached(target) || cover(events, target_pid(target), true, true) ||
           fail_errno(error, "cannot open perf events for the command");
}

static void switch_clocks(const PerfEvents *events, bool on)
{
    EACH_ITEM (EventSet, set, events->sets)
        ioctl(running_clock(events, set), on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

void perf_events_pause(PerfEvents *events, bool paused)
{
    events->is_paused = paused;
    switch_clocks(events, !paused);
}

void perf_events_set_dense(PerfEvents *events, bool dense)
{
    bool switches = dense != events->is_dense && !events->is_paused;
    if (switches)
        switch_clocks(events, false);
    events->is_dense = dense;
    if (switches)
        switch_clocks(events, true);
}

int64_t perf_events_ring_ns(const PerfEvents *events)
{
    const PerfClock *clock = events->is_dense ? &events->dense_clock : &events->clock;
    return (int64_t)(g_array_index(events->cpus, PerfCpu, 0).ring.bytes / clock->stack_bytes) * clock->period_ns;
}

void perf_events_note_heir(const PerfEvents *events, pid_t tid)
{
    if (target_is_attached(events->target))
        g_hash_table_add(events->covered, GINT_TO_POINTER(tid));
}

void perf_events_note_end(const PerfEvents *events, pid_t tid)
{
    g_hash_table_remove(events->covered, GINT_TO_POINTER(tid));
    g_hash_table_remove(events->noticed, GINT_TO_POINTER(tid));
}

bool perf_events_read_cpu_ns(const PerfEvents *events, int64_t *cpu_ns)
{
    if (events->has_uncovered || events->sets->len > MAX(FEW_SETS, events->cpus->len))
        return false;
    *cpu_ns = 0;
    EACH_ITEM (EventSet, set, events->sets)
        *cpu_ns += perf_news_cpu_ns(set->news_fd);
    return true;
}

/* One that is new since the last call may yet turn out to be an heir. */
static bool needs_cover(const PerfEvents *events, const Thread *thread, bool is_first, bool are_few)
{
    void *tid = GINT_TO_POINTER(thread->tid);
    void *slices;
    if (g_hash_table_contains(events->covered, tid))
        return false;
    if (!g_hash_table_lookup_extended(events->noticed, tid, NULL, &slices) || !slices) {
        g_hash_table_insert(events->noticed, tid, (void *)(thread->sleep.slices ?: are_few));
        return is_first && (are_few || (thread->sleep.slices && !thread->sleep.since_ns));
    }
    return are_few || !thread->sleep.since_ns || thread->sleep.slices != (uint64_t)slices;
}

void perf_events_extend(PerfEvents *events)
{
    if (!target_is_attached(events->target))
        return;
    size_t threads = 0;
    EACH_POINTER (Process, process, target_processes(events->target))
        threads += process->threads->len;
    bool is_first = !events->has_looked;
    events->has_looked |= threads > 0;
    bool are_few = has_room(events, threads, events->alternates ? FEW_SETS_FOR_LONG_STAY : FEW_SETS);
    events->has_uncovered = false;
    EACH_POINTER (Process, process, target_processes(events->target)) {
        EACH_ITEM (Thread, thread, process->threads) {
            bool is_needy = needs_cover(events, thread, is_first, are_few);
            if (is_needy && has_room(events, 1, MOST_SETS))
                cover(events, thread->tid, false, are_few || events->alternates);
            else
                events->is_short_of_descriptors |= is_needy;
            events->has_uncovered |= !g_hash_table_contains(events->covered, GINT_TO_POINTER(thread->tid));
        }
    }
}
