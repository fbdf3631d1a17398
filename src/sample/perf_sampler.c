/* Samples by a clock in the kernel, which copies the thread's registers and stack into a ring for each CPU. */
#include "base/scoped.h"
#include "sample/perf_images.h"
#include "sample/sampler.h"

#include <sys/ioctl.h>

enum {
    MOST_RING_BYTES = 1 << 23,
    LEAST_RING_BYTES = 1 << 16,
    MOST_BYTES_IN_ALL_RINGS = 1 << 27,
    LEAST_SAMPLES_IN_RING = 8,
    USUAL_STACK_BYTES = 16384,
};

#define POLL_PERIOD_NS (10 * MILLISECONDS)
#define POLLS_IN_RING 4
#define CROWDED_POLL_FACTOR 3
/* With few samples to read, waking up would be most of the work. */
#define LEAST_SAMPLES_IN_POLL 8
/* Measured once, on a virtual machine. No short trial gives these: turning the clock on by hand costs far more. */
#define CLOCK_SWITCH_NS (0.8 * MICROSECONDS)
#define CLOCK_START_NS (10.0 * MICROSECONDS)
#define INHERITANCE_NS (5.0 * MICROSECONDS) /* of one CPU's events */
#define MAKING_UP_NS (150.0 * MILLISECONDS)

typedef struct {
    int news_fd; /* owns the ring */
    int clock_fd;
    PerfRing ring;
    uint64_t read_to;
} Cpu;

typedef struct {
    int64_t time_ns;
    const PerfRing *ring;
    uint64_t position;
} Arrival;

typedef struct {
    Sampler sampler;
    PerfSupport support;
    PerfClock clock;
    int64_t ring_ns; /* how long a busy CPU takes to fill its ring */
    GArray *cpus;
    PerfImages *images;
    GArray *arrivals;
    GHashTable *thread_samples; /* how many each thread had in this poll */
    unsigned forks;             /* in this poll */
    size_t copied_bytes;        /* in this poll */
    Stack stack;
    bool is_paused;
    double missed_ns;     /* of the pauses, that no sample stands for yet */
    double weight_factor; /* for this poll's samples, to make up for some of that */
    int64_t polled_ns;
    uint64_t scratch[PERF_RECORD_MAX_BYTES / sizeof(uint64_t)];
} PerfSampler;

static int compare_arrivals(const void *a, const void *b)
{
    return COMPARE(((const Arrival *)a)->time_ns, ((const Arrival *)b)->time_ns);
}

/* A record after the cut-off may depend on one that reached another ring after we had looked there. */
static void gather_arrivals(PerfSampler *perf)
{
    int64_t cutoff_ns = clock_now_ns();
    g_array_set_size(perf->arrivals, 0);
    EACH_ITEM (Cpu, cpu, perf->cpus) {
        uint64_t head = perf_ring_head(&cpu->ring);
        size_t size;
        for (cpu->read_to = perf_ring_tail(&cpu->ring); cpu->read_to < head; cpu->read_to += size) {
            Arrival arrival = {perf_ring_peek(&cpu->ring, cpu->read_to, &size), &cpu->ring, cpu->read_to};
            if (arrival.time_ns > cutoff_ns)
                break;
            g_array_append_val(perf->arrivals, arrival);
        }
    }
    g_array_sort(perf->arrivals, compare_arrivals);
}

static void take_sample(PerfSampler *perf, const PerfSampleRecord *record)
{
    const SamplerSetup *setup = &perf->sampler.setup;
    Sample sample = {
        .pid = (pid_t)record->pid,
        .tid = (pid_t)record->tid,
        .time_ns = (int64_t)record->time_ns - setup->session->started_ns,
        .weight_ns = (int64_t)((double)perf->clock.period_ns * perf->weight_factor),
        .stack = perf_images_walk(perf->images, record, &perf->stack) ? &perf->stack : NULL,
    };
    setup->sink(&sample, setup->sink_data);

    void *thread = GINT_TO_POINTER(sample.tid);
    guint count = GPOINTER_TO_UINT(g_hash_table_lookup(perf->thread_samples, thread));
    g_hash_table_insert(perf->thread_samples, thread, GUINT_TO_POINTER(count + 1));
    perf->copied_bytes += perf_sample_stack_bytes(record);
}

static SamplingCost collect_sample_cost(PerfSampler *perf)
{
    Burden samples = {0};
    GHashTableIter threads;
    g_hash_table_iter_init(&threads, perf->thread_samples);
    for (void *count; g_hash_table_iter_next(&threads, NULL, &count); g_hash_table_iter_remove(&threads))
        burden_add_thread(&samples, GPOINTER_TO_UINT(count));
    double most_samples = burden_worst(samples, target_cpu_count(perf->sampler.setup.session->target));
    size_t mean_bytes = perf->copied_bytes / (size_t)fmax(samples.total, 1);
    perf->copied_bytes = 0;
    return (SamplingCost){.predicted_ns = most_samples * perf_sample_cost_ns(&perf->support, USUAL_STACK_BYTES),
                          .observed_ns = most_samples * perf_sample_cost_ns(&perf->support, mean_bytes)};
}

/* The clock costs something at every switch of threads, and each new thread gets a copy of every event. */
static SamplingCost collect_cost(PerfSampler *perf, double elapsed_ns)
{
    double switches = target_switches_per_ns(perf->sampler.setup.session->target) * elapsed_ns;
    double clock_ns = switches * CLOCK_SWITCH_NS + perf->forks * CLOCK_START_NS;
    double copies_ns = perf->forks * perf->cpus->len * INHERITANCE_NS;
    perf->forks = 0;
    SamplingCost cost = collect_sample_cost(perf);
    cost.observed_ns += copies_ns + (perf->is_paused ? 0 : clock_ns);
    cost.upkeep_ns = copies_ns + clock_ns;
    return cost;
}

static void account_for_pauses(PerfSampler *perf, double elapsed_ns)
{
    double made_up_ns = perf->is_paused ? 0 : perf->missed_ns * fmin(elapsed_ns / MAKING_UP_NS, 1);
    perf->missed_ns += perf->is_paused ? elapsed_ns : -made_up_ns;
    perf->weight_factor = 1 + made_up_ns / elapsed_ns;
}

static int64_t poll_period_ns(const PerfSampler *perf)
{
    bool is_crowded = !target_leaves_cpu_idle(perf->sampler.setup.session->target);
    int64_t period_ns = MAX(POLL_PERIOD_NS, LEAST_SAMPLES_IN_POLL * perf->clock.period_ns);
    return MIN(perf->ring_ns / POLLS_IN_RING, is_crowded ? CROWDED_POLL_FACTOR * period_ns : period_ns);
}

static SamplingCost perf_poll(Sampler *sampler, int64_t *due_ns)
{
    PerfSampler *perf = (PerfSampler *)sampler;
    int64_t now_ns = session_now_ns(sampler->setup.session);
    double elapsed_ns = (double)MAX(now_ns - perf->polled_ns, 1);
    perf->polled_ns = now_ns;
    account_for_pauses(perf, elapsed_ns);
    gather_arrivals(perf);
    EACH_ITEM (Arrival, arrival, perf->arrivals) {
        const struct perf_event_header *record = perf_ring_record(arrival->ring, arrival->position, perf->scratch);
        if (record->type == PERF_RECORD_SAMPLE)
            take_sample(perf, (const PerfSampleRecord *)record);
        else
            perf_images_follow(perf->images, record);
        perf->forks += record->type == PERF_RECORD_FORK;
        if (record->type == PERF_RECORD_LOST)
            sampler->lost += ((const PerfLostRecord *)record)->lost;
    }
    EACH_ITEM (Cpu, cpu, perf->cpus)
        perf_ring_consume(&cpu->ring, cpu->read_to);
    *due_ns = perf->polled_ns + poll_period_ns(perf);
    return collect_cost(perf, elapsed_ns);
}

/* A new period would not reach the threads that exist already, but this does. */
static void perf_pause(Sampler *sampler, bool paused)
{
    PerfSampler *perf = (PerfSampler *)sampler;
    perf->is_paused = paused;
    EACH_ITEM (Cpu, cpu, perf->cpus)
        ioctl(cpu->clock_fd, paused ? PERF_EVENT_IOC_DISABLE : PERF_EVENT_IOC_ENABLE, 0);
}

static void close_events(const PerfSampler *perf)
{
    EACH_ITEM (Cpu, cpu, perf->cpus) {
        perf_ring_unmap(&cpu->ring);
        fd_close(&cpu->clock_fd);
        fd_close(&cpu->news_fd);
    }
    g_array_set_size(perf->cpus, 0);
}

static void perf_free(Sampler *sampler)
{
    PerfSampler *perf = (PerfSampler *)sampler;
    close_events(perf);
    g_array_unref(perf->cpus);
    perf_images_free(perf->images);
    g_array_unref(perf->arrivals);
    g_hash_table_unref(perf->thread_samples);
    stack_clear(&perf->stack);
    g_free(perf);
}

/* On every CPU, since the target may change its own affinity. */
static bool open_events(PerfSampler *perf, size_t ring_bytes, long cpu_count)
{
    pid_t pid = target_pid(perf->sampler.setup.session->target);
    perf->clock.stack_bytes = (uint32_t)MIN(ring_bytes / LEAST_SAMPLES_IN_RING, PERF_MAX_STACK_BYTES);
    for (int number = 0; number < cpu_count; number++) {
        Cpu cpu = {.news_fd = perf_open_news(pid, number), .clock_fd = -1};
        if (cpu.news_fd < 0 && errno == ENODEV)
            continue;
        bool opened = cpu.news_fd >= 0 && perf_ring_map(&cpu.ring, cpu.news_fd, ring_bytes) &&
                      (cpu.clock_fd = perf_open_clock(&perf->clock, pid, number)) >= 0 &&
                      ioctl(cpu.clock_fd, PERF_EVENT_IOC_SET_OUTPUT, cpu.news_fd) == 0;
        g_array_append_val(perf->cpus, cpu);
        if (!opened)
            return false;
    }
    perf->ring_ns = (int64_t)(ring_bytes / perf->clock.stack_bytes) * perf->clock.period_ns;
    return true;
}

/* Rings are locked memory, of which an ordinary user has little. */
static bool open_largest_rings(PerfSampler *perf, GError **error)
{
    long cpu_count = sysconf(_SC_NPROCESSORS_CONF);
    size_t ring_bytes = MOST_RING_BYTES;
    while (ring_bytes * (size_t)cpu_count > MOST_BYTES_IN_ALL_RINGS && ring_bytes > LEAST_RING_BYTES)
        ring_bytes /= 2;
    for (; !open_events(perf, ring_bytes, cpu_count); ring_bytes /= 2) {
        if (errno != EPERM && errno != ENOMEM)
            return fail_errno(error, "cannot open perf events for the command");
        if (ring_bytes == LEAST_RING_BYTES)
            return fail(error, SONDE_ERROR_FAILED, "perf events have no locked memory left; raise ulimit -l");
        close_events(perf);
    }
    return true;
}

Sampler *perf_sampler_new(const SamplerSetup *setup, GError **error)
{
    PerfSupport support;
    if (!perf_try(&support, error))
        return NULL;
    double rate_hz =
        fmin(setup->rate_hz, setup->allowance * SECONDS / perf_sample_cost_ns(&support, USUAL_STACK_BYTES));
    PerfSampler *perf = g_new(PerfSampler, 1);
    *perf = (PerfSampler){
        .sampler = {"perf", *setup, rate_hz, .misses_kernel = !support.sees_kernel, .poll = perf_poll, perf_pause,
                    perf_free},
        .support = support,
        .clock = {.period_ns = (int64_t)(SECONDS / rate_hz), .sees_kernel = support.sees_kernel},
        .cpus = g_array_new(FALSE, FALSE, sizeof(Cpu)),
        .images = perf_images_new(setup->session->target),
        .arrivals = g_array_new(FALSE, FALSE, sizeof(Arrival)),
        .thread_samples = g_hash_table_new(NULL, NULL),
        .stack = stack_new(),
    };
    if (open_largest_rings(perf, error))
        return &perf->sampler;
    perf_free(&perf->sampler);
    return NULL;
}
