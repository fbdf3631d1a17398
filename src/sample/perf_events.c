#include "sample/perf_events.h"

#include "base/scoped.h"

#include <sys/ioctl.h>
#include <sys/resource.h>

enum {
    MOST_RING_BYTES = 1 << 23,
    LEAST_RING_BYTES = 1 << 16,
    MOST_BYTES_IN_ALL_RINGS = 1 << 27,
    LEAST_SAMPLES_IN_RING = 8,
    FEW_EVENTS = 128,
    MOST_EVENTS = 4096, /* each has to be switched when the clock is */
};

static void close_all(GArray *fds)
{
    EACH_ITEM (int, fd, fds)
        fd_close(fd);
    g_array_set_size(fds, 0);
}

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
    close_all(events->clock_fds);
    close_all(events->news_fds);
    close_rings(events);
    g_array_unref(events->cpus);
    g_array_unref(events->clock_fds);
    g_array_unref(events->news_fds);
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
    while (ring_bytes * (size_t)cpu_count > MOST_BYTES_IN_ALL_RINGS && ring_bytes > LEAST_RING_BYTES)
        ring_bytes /= 2;
    for (; !open_rings(events, ring_bytes, cpu_count); ring_bytes /= 2) {
        if (errno != EPERM && errno != ENOMEM)
            return fail_errno(error, "cannot open perf events");
        if (ring_bytes == LEAST_RING_BYTES)
            return fail(error, SONDE_ERROR_FAILED, "perf events have no locked memory left; raise ulimit -l");
        close_rings(events);
    }
    events->clock.stack_bytes = (uint32_t)MIN(ring_bytes / LEAST_SAMPLES_IN_RING, PERF_MAX_STACK_BYTES);
    return true;
}

static bool add_event(GArray *fds, int fd, const PerfCpu *cpu, bool is_on)
{
    if (fd >= 0)
        g_array_append_val(fds, fd);
    return fd >= 0 && ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, cpu->owner_fd) == 0 &&
           (!is_on || ioctl(fd, PERF_EVENT_IOC_ENABLE, 0) == 0);
}

static bool cover(const PerfEvents *events, pid_t tid, bool awaits_exec)
{
    g_hash_table_add(events->covered, GINT_TO_POINTER(tid));
    EACH_ITEM (PerfCpu, cpu, events->cpus) {
        PerfScope scope = {tid, cpu->number, awaits_exec};
        if (!add_event(events->news_fds, perf_open_news(scope), cpu, !awaits_exec) ||
            !add_event(events->clock_fds, perf_open_clock(&events->clock, scope), cpu,
                       !awaits_exec && !events->is_paused))
            return false;
    }
    return true;
}

/* Threads that will never be busy are many; the rest of sonde needs descriptors too. */
static bool has_room(const PerfEvents *events, size_t threads, size_t most_events)
{
    struct rlimit descriptors = {0};
    getrlimit(RLIMIT_NOFILE, &descriptors);
    return 2 * (events->clock_fds->len + threads * events->cpus->len) <= MIN(most_events, descriptors.rlim_cur / 2);
}

bool perf_events_open(PerfEvents *events, Target *target, PerfClock clock, GError **error)
{
    *events = (PerfEvents){
        .target = target,
        .clock = clock,
        .cpus = g_array_new(FALSE, FALSE, sizeof(PerfCpu)),
        .clock_fds = g_array_new(FALSE, FALSE, sizeof(int)),
        .news_fds = g_array_new(FALSE, FALSE, sizeof(int)),
        .covered = g_hash_table_new(NULL, NULL),
        .noticed = g_hash_table_new(NULL, NULL),
    };
    if (!open_largest_rings(events, error))
        return false;
    return target_is_attached(target) || cover(events, target_pid(target), true) ||
           fail_errno(error, "cannot open perf events for the command");
}

void perf_events_pause(PerfEvents *events, bool paused)
{
    events->is_paused = paused;
    EACH_ITEM (int, fd, events->clock_fds)
        ioctl(*fd, paused ? PERF_EVENT_IOC_DISABLE : PERF_EVENT_IOC_ENABLE, 0);
}

void perf_events_set_period(PerfEvents *events, int64_t period_ns)
{
    if (period_ns == events->clock.period_ns)
        return;
    events->clock.period_ns = period_ns;
    EACH_ITEM (int, fd, events->clock_fds)
        ioctl(*fd, PERF_EVENT_IOC_PERIOD, &period_ns);
}

void perf_events_note_heir(const PerfEvents *events, pid_t tid)
{
    if (target_is_attached(events->target))
        g_hash_table_add(events->covered, GINT_TO_POINTER(tid));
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
    bool is_first = g_hash_table_size(events->noticed) == 0;
    bool are_few = has_room(events, threads, FEW_EVENTS);
    EACH_POINTER (Process, process, target_processes(events->target)) {
        EACH_ITEM (Thread, thread, process->threads) {
            if (!needs_cover(events, thread, is_first, are_few))
                continue;
            if (has_room(events, 1, MOST_EVENTS))
                cover(events, thread->tid, false);
            else
                events->is_short_of_descriptors = true;
        }
    }
}
