/* Samples by a clock in the kernel, which copies the thread's registers and stack into a ring for each CPU. */
#include "base/scoped.h"
#include "sample/brevity.h"
#include "sample/perf_events.h"
#include "sample/perf_images.h"
#include "sample/sampler.h"

enum {
    USUAL_STACK_BYTES = 16384,
};

#define POLL_PERIOD_NS (10 * MILLISECONDS)
#define POLLS_IN_RING 4
#define CROWDED_POLL_FACTOR 3
/* With few samples to read, waking up would be most of the work. */
#define LEAST_SAMPLES_IN_POLL 8
/* Measured once, on a virtual machine. No short trial gives these: turning the clock on by hand costs far more.
 * Two threads that only switch pay half of the first. The rest is for a server, whose caches are cold by then. */
#define CLOCK_SWITCH_NS (2.0 * MICROSECONDS)
#define CLOCK_START_NS (10.0 * MICROSECONDS)
#define INHERITANCE_NS (7.0 * MICROSECONDS) /* of one CPU's events */
#define MAKING_UP_NS (150.0 * MILLISECONDS)

typedef struct {
    int64_t time_ns;
    const PerfRing *ring;
    uint64_t position;
} Arrival;

typedef struct {
    Sampler sampler;
    PerfSupport support;
    PerfEvents events;
    Brevity brevity;
    PerfImages *images;
    GArray *arrivals;
    GHashTable *thread_samples; /* how many each thread had in this poll */
    GHashTable *sampled_ns;     /* by thread, where it alternates */
    unsigned forks;             /* in this poll */
    size_t copied_bytes;        /* in this poll */
    Stack stack;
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
    EACH_ITEM (PerfCpu, cpu, perf->events.cpus) {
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

static Activity activity_of(const PerfSampleRecord *record, const Registers *registers, const Stack *stack)
{
    const Frame *leaf = stack->frames->len ? &g_array_index(stack->frames, Frame, 0) : &(Frame){0};
    CodePlace place = module_code_at(leaf->module, leaf->addr);
    if (registers_are_at_syscall(registers, place))
        return ACTIVITY_SYSCALL;
    return perf_sample_is_in_kernel(record) && cpu_has_faulted_by_perf(record->registers, place) ? ACTIVITY_FAULT
                                                                                                 : ACTIVITY_OWN_CODE;
}

/* A thread's first sparse sample lies on the border, so it counts as early half of the time. */
static bool is_early(const PerfSampler *perf, const PerfSampleRecord *record)
{
    void *thread = GUINT_TO_POINTER(record->tid);
    uintptr_t before_ns = (uintptr_t)g_hash_table_lookup(perf->sampled_ns, thread);
    uintptr_t sampled_ns = before_ns + record->period_ns;
    g_hash_table_insert(perf->sampled_ns, thread, (void *)sampled_ns);
    return (int64_t)sampled_ns < perf->events.clock.period_ns || (before_ns == 0 && g_random_boolean());
}

static void take_sample(PerfSampler *perf, const PerfSampleRecord *record)
{
    const SamplerSetup *setup = &perf->sampler.setup;
    Sample sample = {
        .pid = (pid_t)record->pid,
        .tid = (pid_t)record->tid,
        .time_ns = (int64_t)record->time_ns - setup->session->started_ns,
        .weight_ns = (int64_t)((double)record->period_ns * perf->weight_factor),
        .stack = perf_images_walk(perf->images, record, &perf->stack) ? &perf->stack : NULL,
        .syscall = NO_SYSCALL,
        .misses_kernel = perf->sampler.misses_kernel,
    };
    sample.is_early = setup->alternates && is_early(perf, record);
    if (record->abi == PERF_SAMPLE_REGS_ABI_64) {
        sample.registers = cpu_registers_from_perf(record->registers);
        sample.activity = activity_of(record, &sample.registers, &perf->stack);
    }
    setup->sink(&sample, setup->sink_data);
    brevity_note_sample(&perf->brevity, sample.weight_ns);

    void *thread = GINT_TO_POINTER(sample.tid);
    guint count = GPOINTER_TO_UINT(g_hash_table_lookup(perf->thread_samples, thread));
    g_hash_table_insert(perf->thread_samples, thread, GUINT_TO_POINTER(count + 1));
    perf->copied_bytes += perf_sample_stack_bytes(record);
}

static void take_news(PerfSampler *perf, const struct perf_event_header *record)
{
    const PerfTaskRecord *task = (const PerfTaskRecord *)record;
    perf_images_follow(perf->images, record);
    if (record->type == PERF_RECORD_FORK) {
        perf->forks++;
        perf->sampler.starts++;
        perf_events_note_heir(&perf->events, (pid_t)task->tid);
        brevity_note_start(&perf->brevity, (pid_t)task->tid, (int64_t)task->time_ns);
    } else if (record->type == PERF_RECORD_EXIT) {
        g_hash_table_remove(perf->sampled_ns, GUINT_TO_POINTER(task->tid));
        perf_events_note_end(&perf->events, (pid_t)task->tid);
        brevity_note_end(&perf->brevity, (pid_t)task->tid, (int64_t)task->time_ns);
    } else if (record->type == PERF_RECORD_LOST) {
        perf->sampler.lost += ((const PerfLostRecord *)record)->lost;
    }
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
    bool has_timer = perf->events.is_dense || perf->events.clock.period_ns > 0;
    double clock_ns = has_timer ? switches * CLOCK_SWITCH_NS + perf->forks * CLOCK_START_NS : 0;
    double copies_ns = perf->forks * perf->events.cpus->len * INHERITANCE_NS;
    perf->forks = 0;
    SamplingCost cost = collect_sample_cost(perf);
    cost.observed_ns += copies_ns + (perf->events.is_paused ? 0 : clock_ns);
    cost.upkeep_ns = copies_ns + clock_ns;
    cost.clock_ns = clock_ns;
    return cost;
}

static void account_for_pauses(PerfSampler *perf, double elapsed_ns)
{
    double made_up_ns = perf->events.is_paused ? 0 : perf->missed_ns * fmin(elapsed_ns / MAKING_UP_NS, 1);
    perf->missed_ns += perf->events.is_paused ? elapsed_ns : -made_up_ns;
    perf->weight_factor = 1 + made_up_ns / elapsed_ns;
}

static int64_t poll_period_ns(const PerfSampler *perf)
{
    if (perf->events.alternates)
        return perf_events_ring_ns(&perf->events) / (perf->events.is_dense ? POLLS_IN_RING : 2) ?: SECONDS;
    bool is_crowded = !target_leaves_cpu_idle(perf->sampler.setup.session->target);
    int64_t period_ns = MAX(POLL_PERIOD_NS, LEAST_SAMPLES_IN_POLL * perf->events.clock.period_ns);
    return MIN(perf_events_ring_ns(&perf->events) / POLLS_IN_RING,
               is_crowded ? CROWDED_POLL_FACTOR * period_ns : period_ns);
}

static SamplingCost perf_poll(Sampler *sampler, int64_t *due_ns)
{
    PerfSampler *perf = (PerfSampler *)sampler;
    int64_t now_ns = session_now_ns(sampler->setup.session);
    double elapsed_ns = (double)MAX(now_ns - perf->polled_ns, 1);
    perf->polled_ns = now_ns;
    if (!sampler->setup.alternates)
        account_for_pauses(perf, elapsed_ns);
    gather_arrivals(perf);
    EACH_ITEM (Arrival, arrival, perf->arrivals) {
        const struct perf_event_header *record = perf_ring_record(arrival->ring, arrival->position, perf->scratch);
        if (record->type == PERF_RECORD_SAMPLE)
            take_sample(perf, (const PerfSampleRecord *)record);
        else
            take_news(perf, record);
    }
    EACH_ITEM (PerfCpu, cpu, perf->events.cpus)
        perf_ring_consume(&cpu->ring, cpu->read_to);
    if (!sampler->setup.session->wall_ns)
        perf_events_extend(&perf->events);
    if (!sampler->setup.alternates)
        perf_events_set_dense(&perf->events, brevity_prevails(&perf->brevity, now_ns));
    sampler->is_partial = perf->events.has_uncovered;
    sampler->misses_threads = perf->events.is_short_of_descriptors;
    *due_ns = perf->polled_ns + poll_period_ns(perf);
    return collect_cost(perf, elapsed_ns);
}

/* A new period would not reach the threads that exist already, but this does. */
static void perf_pause(Sampler *sampler, bool paused)
{
    perf_events_pause(&((PerfSampler *)sampler)->events, paused);
}

static void perf_set_dense(Sampler *sampler, bool dense)
{
    perf_events_set_dense(&((PerfSampler *)sampler)->events, dense);
}

static bool perf_read_cpu_ns(Sampler *sampler, int64_t *cpu_ns)
{
    return perf_events_read_cpu_ns(&((PerfSampler *)sampler)->events, cpu_ns);
}

static int64_t plan_sparse_period_ns(PerfSampler *perf)
{
    const SamplerSetup *setup = &perf->sampler.setup;
    double affordable_hz = setup->sparse_allowance * SECONDS / perf_sample_cost_ns(&perf->support, USUAL_STACK_BYTES);
    double rate_hz = perf->sampler.sparse_rate_hz =
        fmin(fmin(setup->sparse_rate_hz, affordable_hz), perf->sampler.rate_hz / 2);
    return rate_hz > 0 ? (int64_t)(SECONDS / rate_hz) : 0;
}

static void perf_free(Sampler *sampler)
{
    PerfSampler *perf = (PerfSampler *)sampler;
    perf_events_clear(&perf->events);
    brevity_clear(&perf->brevity);
    perf_images_free(perf->images);
    g_array_unref(perf->arrivals);
    g_hash_table_unref(perf->thread_samples);
    g_hash_table_unref(perf->sampled_ns);
    stack_clear(&perf->stack);
    g_free(perf);
}

Sampler *perf_sampler_new(const SamplerSetup *setup, GError **error)
{
    PerfSupport support;
    if (!perf_try(&support, error))
        return NULL;
    double affordable_hz = setup->allowance * SECONDS / perf_sample_cost_ns(&support, USUAL_STACK_BYTES);
    double rate_hz = fmin(fmin(setup->rate_hz, affordable_hz), support.most_rate_hz);
    PerfSampler *perf = g_new(PerfSampler, 1);
    *perf = (PerfSampler){
        .sampler = {"perf", *setup, rate_hz, .misses_kernel = !support.sees_kernel, .poll = perf_poll, perf_pause,
                    perf_free, perf_set_dense, perf_read_cpu_ns},
        .support = support,
        .weight_factor = 1,
        .brevity = brevity_new((int64_t)(SECONDS / rate_hz)),
        .images = perf_images_new(setup->session->target),
        .arrivals = g_array_new(FALSE, FALSE, sizeof(Arrival)),
        .thread_samples = g_hash_table_new(NULL, NULL),
        .sampled_ns = g_hash_table_new(NULL, NULL),
        .stack = stack_new(),
    };
    PerfClock clock = {.period_ns = perf->brevity.period_ns, .sees_kernel = support.sees_kernel};
    PerfClock sparse_clock = {plan_sparse_period_ns(perf), .sees_kernel = support.sees_kernel};
    if (!perf_events_open(&perf->events, setup->session->target, clock, setup->alternates ? &sparse_clock : NULL,
                          support.most_rate_hz, error)) {
        perf_free(&perf->sampler);
        return NULL;
    }
    return &perf->sampler;
}
