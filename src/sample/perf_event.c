#include "sample/perf_event.h"

#include "base/clock.h"
#include "base/scoped.h"
#include "session/gaps.h"
#include "target/procfs.h"

#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

enum {
    TRIAL_SAMPLES = 15,
    TRIAL_STACK_BYTES = 4096,
    TRIAL_RING_BYTES = 1 << 17,
};

#define TRIAL_PERIOD_NS (150 * MICROSECONDS)
#define TRIAL_PATIENCE_NS (10 * MILLISECONDS)
#define MOST_SAMPLE_NS (60.0 * MICROSECONDS)
/* The trial's loop has no caches or predictions to lose, and a real program has. */
#define AFTERMATH_FACTOR 1.3
#define NS_PER_STACK_BYTE 0.15

static struct perf_event_attr software_event(uint64_t which)
{
    return (struct perf_event_attr){
        .size = sizeof(struct perf_event_attr),
        .type = PERF_TYPE_SOFTWARE,
        .config = which,
        .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
        .disabled = true,
        .exclude_kernel = true,
        .exclude_hv = true,
        .sample_id_all = true,
        .use_clockid = true,
        .clockid = CLOCK_MONOTONIC,
        /* Waking us would cost the target an interrupt, so we come by ourselves. */
        .watermark = true,
        .wakeup_watermark = UINT32_MAX,
    };
}

static struct perf_event_attr clock_event(const PerfClock *clock)
{
    struct perf_event_attr attr = software_event(PERF_COUNT_SW_TASK_CLOCK);
    attr.sample_period = (uint64_t)clock->period_ns;
    attr.sample_type |= PERF_SAMPLE_PERIOD | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    attr.sample_regs_user = CPU_PERF_REGISTER_MASK;
    attr.sample_stack_user = clock->stack_bytes;
    attr.exclude_kernel = !clock->sees_kernel;
    return attr;
}

static int open_event(struct perf_event_attr attr, pid_t pid, int cpu)
{
    return (int)syscall(SYS_perf_event_open, &attr, pid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

static int open_in_scope(struct perf_event_attr attr, PerfScope scope)
{
    attr.inherit = true;
    attr.enable_on_exec = scope.awaits_exec;
    return open_event(attr, scope.tid, scope.cpu);
}

int perf_open_clock(const PerfClock *clock, PerfScope scope)
{
    return open_in_scope(clock_event(clock), scope);
}

int perf_open_news(PerfScope scope)
{
    struct perf_event_attr attr = software_event(PERF_COUNT_SW_DUMMY);
    attr.mmap = attr.mmap2 = attr.comm = attr.comm_exec = attr.task = true;
    attr.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING;
    return open_in_scope(attr, scope);
}

int64_t perf_news_cpu_ns(int fd)
{
    struct {
        uint64_t count, running_ns;
    } values;
    return read(fd, &values, sizeof values) == sizeof values ? (int64_t)values.running_ns : 0;
}

int perf_open_ring_owner(int cpu)
{
    return open_event(software_event(PERF_COUNT_SW_DUMMY), 0, cpu);
}

static bool explain_denial(GError **error)
{
    int cause = errno;
    if (cause == EACCES)
        return fail(error, SONDE_ERROR_FAILED,
                    "perf events are denied; allow them with: sudo sysctl kernel.perf_event_paranoid=1 (it is %ld)",
                    procfs_kernel_setting("perf_event_paranoid", -1));
    if (cause == EPERM)
        return fail(error, SONDE_ERROR_FAILED,
                    "perf events are denied by a seccomp filter; in Docker, add --cap-add PERFMON");
    if (cause == ENOSYS)
        return fail(error, SONDE_ERROR_FAILED, "this kernel has no perf events; they need CONFIG_PERF_EVENTS");
    if (cause == ENOENT || cause == EOPNOTSUPP || cause == EINVAL)
        return fail(error, SONDE_ERROR_FAILED, "this kernel's perf events have no clock that samples stacks");
    return fail_errno(error, "cannot open a perf event");
}

static int open_trial(bool sees_kernel)
{
    struct perf_event_attr attr = clock_event(&(PerfClock){TRIAL_PERIOD_NS, TRIAL_STACK_BYTES, sees_kernel});
    return open_event(attr, 0, -1);
}

/* Only gaps in which the ring grew are samples. */
static double time_trial_samples(int fd, const PerfRing *ring)
{
    double gaps_ns[TRIAL_SAMPLES];
    size_t count = 0;
    ioctl(fd, PERF_EVENT_IOC_ENABLE, 0);
    int64_t seen_ns = clock_now_ns();
    int64_t deadline_ns = seen_ns + TRIAL_PATIENCE_NS;
    while (count < TRIAL_SAMPLES && seen_ns < deadline_ns) {
        uint64_t head = perf_ring_head(ring);
        gaps_ns[count] = gap_await(&seen_ns, deadline_ns);
        count += perf_ring_head(ring) != head;
    }
    return count ? MIN(gaps_typical_ns(gaps_ns, count) * AFTERMATH_FACTOR, MOST_SAMPLE_NS) : MOST_SAMPLE_NS;
}

bool perf_try(PerfSupport *support, GError **error)
{
    scoped_fd fd = open_trial(true);
    support->sees_kernel = fd >= 0;
    if (fd < 0)
        fd = open_trial(false);
    if (fd < 0)
        return explain_denial(error);
    PerfRing ring;
    if (!perf_ring_map(&ring, fd, TRIAL_RING_BYTES))
        return fail(error, SONDE_ERROR_FAILED, "perf events have no locked memory left; raise ulimit -l");
    support->sample_ns = time_trial_samples(fd, &ring);
    /* The kernel counts samples between its ticks, which come unevenly, and drops those past the limit. */
    support->most_rate_hz = (double)procfs_kernel_setting("perf_event_max_sample_rate", LONG_MAX) / 2;
    perf_ring_unmap(&ring);
    return true;
}

double perf_sample_cost_ns(const PerfSupport *support, size_t stack_bytes)
{
    return support->sample_ns + (double)stack_bytes * NS_PER_STACK_BYTE;
}

bool perf_ring_map(PerfRing *ring, int fd, size_t bytes)
{
    void *page = mmap(NULL, (size_t)getpagesize() + bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    *ring = (PerfRing){page == MAP_FAILED ? NULL : page, bytes};
    return ring->page != NULL;
}

void perf_ring_unmap(PerfRing *ring)
{
    if (ring->page)
        munmap(ring->page, (size_t)getpagesize() + ring->bytes);
    ring->page = NULL;
}

uint64_t perf_ring_head(const PerfRing *ring)
{
    return __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
}

uint64_t perf_ring_tail(const PerfRing *ring)
{
    return ring->page->data_tail;
}

void perf_ring_consume(const PerfRing *ring, uint64_t position)
{
    __atomic_store_n(&ring->page->data_tail, position, __ATOMIC_RELEASE);
}

/* Records and their fields are aligned to words, so no word wraps. */
static const void *ring_at(const PerfRing *ring, uint64_t position)
{
    return (const uint8_t *)ring->page + ring->page->data_offset + (position & (ring->bytes - 1));
}

int64_t perf_ring_peek(const PerfRing *ring, uint64_t position, size_t *size)
{
    const struct perf_event_header *header = ring_at(ring, position);
    *size = header->size;
    size_t time_at = header->type == PERF_RECORD_SAMPLE ? offsetof(PerfSampleRecord, time_ns) : *size - sizeof(int64_t);
    return *(const int64_t *)ring_at(ring, position + time_at);
}

const struct perf_event_header *perf_ring_record(const PerfRing *ring, uint64_t position, void *scratch)
{
    const struct perf_event_header *header = ring_at(ring, position);
    size_t before_end = ring->bytes - (position & (ring->bytes - 1));
    if (header->size <= before_end)
        return header;
    memcpy(mempcpy(scratch, header, before_end), ring_at(ring, 0), header->size - before_end);
    return scratch;
}

size_t perf_sample_stack_bytes(const PerfSampleRecord *record)
{
    uint64_t filled = 0;
    if (record->abi == PERF_SAMPLE_REGS_ABI_64 && record->stack_room)
        memcpy(&filled, record->stack + record->stack_room, sizeof filled);
    return filled;
}
