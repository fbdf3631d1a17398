/* Samples by stopping each running thread for as long as it takes to copy its stack. It is walked after the release.
 *
 * Ticks come at random intervals, so they can't fall in step with the program. A thread that is found running stands
 * for the time since it was last looked at, less the part of that which it spent queueing for a CPU. */
#include "arch/x86_64/cpu_state.h"
#include "base/scoped.h"
#include "sample/sampler.h"

#include <fcntl.h>
#include <sched.h>

enum {
    FIRST_COPY_BYTES = 1 << 16,
    MOST_COPY_BYTES = 1 << 23,
    ROOT_FRAME_BYTES = 256,
    MOST_SKIPPED_TICKS = 16,
    IDLE_LOOKS_PER_SKIP = 8,
    MOST_COLD_LOOKS = 24, /* in one tick, at threads that have not been found running lately */
};

#define USUAL_HOLD_NS (5.0 * MICROSECONDS)
#define STOP_PATIENCE_NS (12 * MILLISECONDS)
#define RESUME_PATIENCE_NS (1 * MILLISECONDS)
/* A thread that takes longer than this to stop is at work in the kernel, and loses nothing by it. */
#define LONGEST_STOPPING_NS (300 * MICROSECONDS)
#define SYSTEM_TIME_SLACK_NS (2 * MILLISECONDS)
#define TICK_COST_MEMORY 16.0

typedef struct {
    int stat_fd; /* these two are open only while it is busy */
    int times_fd;
    TaskTimes times; /* at its last sample */
    int64_t looked_ns;
    uint64_t seen_tick;
    uint64_t due_tick;
    unsigned idle_looks;
    bool is_warm;
    TaskStat stat;        /* at the last look */
    int64_t in_kernel_ns; /* by its samples */
    int64_t carried_ns;   /* the weight of samples that were passed over */
    uint64_t root_sp;     /* 0 unless its last stack was whole */
    size_t copy_bytes;
    uint64_t faults; /* at its last sample */
} Watched;

typedef struct {
    Process *process;
    Thread thread;
    Watched *watched;
} Candidate;

typedef struct {
    Sampler sampler;
    double wake_ns;
    double tick_cost_ns; /* lately */
    GHashTable *watched; /* by thread id */
    GArray *candidates;
    uint64_t tick;
    int64_t first_tick_ns;
    int64_t tick_ns;
    bool is_paused;
    bool is_sparse;
    Stack stack;
    void *copy;
} PtraceSampler;

static void watched_close(Watched *watched)
{
    fd_close(&watched->stat_fd);
    fd_close(&watched->times_fd);
}

static void watched_free(void *watched)
{
    watched_close(watched);
    g_free(watched);
}

static Watched *watch(const PtraceSampler *ptrace, pid_t tid)
{
    Watched *watched = g_hash_table_lookup(ptrace->watched, GINT_TO_POINTER(tid));
    if (!watched) {
        watched = g_new(Watched, 1);
        *watched =
            (Watched){.stat_fd = -1, .times_fd = -1, .looked_ns = ptrace->tick_ns, .copy_bytes = FIRST_COPY_BYTES};
        g_hash_table_insert(ptrace->watched, GINT_TO_POINTER(tid), watched);
    }
    watched->seen_tick = ptrace->tick;
    return watched;
}

static gboolean has_gone(G_GNUC_UNUSED void *tid, void *watched, void *ptrace)
{
    return ((Watched *)watched)->seen_tick != ((PtraceSampler *)ptrace)->tick;
}

static int compare_longest_unseen(const void *a, const void *b)
{
    return COMPARE(((const Candidate *)a)->watched->looked_ns, ((const Candidate *)b)->watched->looked_ns);
}

static void list_candidates(PtraceSampler *ptrace)
{
    g_array_set_size(ptrace->candidates, 0);
    EACH_POINTER (Process, process, target_processes(ptrace->sampler.setup.session->target)) {
        EACH_ITEM (Thread, thread, process->threads) {
            Candidate candidate = {process, *thread, watch(ptrace, thread->tid)};
            if (candidate.watched->due_tick <= ptrace->tick)
                g_array_append_val(ptrace->candidates, candidate);
        }
    }
    g_hash_table_foreach_remove(ptrace->watched, has_gone, ptrace);
    g_array_sort(ptrace->candidates, compare_longest_unseen);
}

/* One that has long been idle is looked at less often. */
static bool is_running(const PtraceSampler *ptrace, const Candidate *candidate)
{
    Watched *watched = candidate->watched;
    if (watched->stat_fd < 0)
        watched->stat_fd = procfs_open(candidate->process->pid, candidate->thread.tid, "stat", O_RDONLY);
    bool running = procfs_stat_from(watched->stat_fd, &watched->stat) && watched->stat.state == 'R';
    /* What it did in the kernel before sonde came has no samples. */
    if (watched->due_tick == 0)
        watched->in_kernel_ns = watched->stat.system_ns;
    watched->idle_looks = running ? 0 : watched->idle_looks + 1;
    unsigned skipped = MIN(watched->idle_looks / IDLE_LOOKS_PER_SKIP, MOST_SKIPPED_TICKS);
    watched->due_tick = ptrace->tick + 1 + skipped;
    watched->is_warm = running || (watched->is_warm && !skipped);
    if (!watched->is_warm && (skipped || ptrace->candidates->len > MOST_COLD_LOOKS))
        watched_close(watched);
    return running;
}

/* They are exact only while the thread is off its CPU. Where the kernel keeps none, they stay 0. */
static TaskTimes read_times(const Candidate *candidate)
{
    Watched *watched = candidate->watched;
    if (watched->times_fd < 0)
        watched->times_fd = procfs_open(candidate->process->pid, candidate->thread.tid, "schedstat", O_RDONLY);
    TaskTimes times = {0};
    procfs_times_from(watched->times_fd, &times);
    return times;
}

static int64_t weigh(TaskTimes before, TaskTimes now, int64_t unseen_ns)
{
    if (now.run_ns <= before.run_ns)
        return now.run_ns ? 0 : unseen_ns;
    double run_ns = (double)(now.run_ns - before.run_ns);
    return (int64_t)((double)unseen_ns * run_ns / (run_ns + (double)(now.queued_ns - before.queued_ns)));
}

/* A thread that was waiting for a CPU is found where it lost it, and that is far too often at a system call. So on a
 * crowded machine those get no more time than the kernel says that they took, and the rest goes to the next sample. */
static int64_t correct_for_queueing(Watched *watched, int64_t weight_ns, bool is_in_kernel, bool may_have_queued)
{
    if (is_in_kernel && may_have_queued && watched->in_kernel_ns >= watched->stat.system_ns + SYSTEM_TIME_SLACK_NS) {
        watched->carried_ns += weight_ns;
        return 0;
    }
    if (is_in_kernel) {
        watched->in_kernel_ns += weight_ns;
        return weight_ns;
    }
    weight_ns += watched->carried_ns;
    watched->carried_ns = 0;
    return weight_ns;
}

/* A stop leaves the thread's CPU idle. On a virtual machine, waking that again takes anything from 20 to 500 us, and no
 * calibration foresees which. So with a CPU to spare, we watch until it runs. */
static int64_t await_resumption_ns(const Candidate *candidate, TaskTimes stopped)
{
    int64_t deadline_ns = clock_now_ns() + RESUME_PATIENCE_NS;
    while (read_times(candidate).slices == stopped.slices && clock_now_ns() < deadline_ns)
        sched_yield();
    return MIN(clock_now_ns(), deadline_ns);
}

static size_t bytes_to_copy(const Watched *watched, uint64_t sp)
{
    bool is_under_root = watched->root_sp >= sp && watched->root_sp - sp <= MOST_COPY_BYTES - ROOT_FRAME_BYTES;
    return is_under_root ? watched->root_sp - sp + ROOT_FRAME_BYTES : watched->copy_bytes;
}

static void walk(PtraceSampler *ptrace, const Candidate *candidate, Registers registers, StackCopy *copy)
{
    Watched *watched = candidate->watched;
    Stack *stack = &ptrace->stack;
    process_walk_stack(candidate->process, stack, registers, &copy->reader);
    bool ran_off_copy = !stack->is_whole && range_size(copy->addrs) == watched->copy_bytes &&
                        stack->root_sp - copy->addrs.start > watched->copy_bytes / 2;
    if (ran_off_copy)
        watched->copy_bytes = MIN(2 * watched->copy_bytes, MOST_COPY_BYTES);
    watched->root_sp = stack->is_whole ? stack->root_sp : 0;
}

static Sample describe_stop(const PtraceSampler *ptrace, const Candidate *candidate, const CpuState *cpu)
{
    Watched *watched = candidate->watched;
    Sample sample = {candidate->process->pid, candidate->thread.tid, .stack = &ptrace->stack,
                     .syscall = cpu_syscall(cpu), .registers = call_program_registers(candidate->process, *cpu)};
    if (sample.syscall != NO_SYSCALL) {
        sample.activity = ACTIVITY_SYSCALL;
        sample.result = cpu_syscall_result(cpu);
    } else if (cpu_has_faulted(cpu) && watched->stat.faults > watched->faults) {
        sample.activity = ACTIVITY_FAULT;
    }
    watched->faults = watched->stat.faults;
    return sample;
}

/* Returns what it cost the thread. */
static double sample_thread(PtraceSampler *ptrace, const Candidate *candidate, int64_t unseen_ns)
{
    const SamplerSetup *setup = &ptrace->sampler.setup;
    Target *target = setup->session->target;
    Watched *watched = candidate->watched;
    g_autoptr(GError) error = NULL;
    tracer_escort(target_tracer(target), candidate->process, candidate->thread.tid);
    Tracee *tracee = tracer_request(target_tracer(target), candidate->process, candidate->thread, &error);
    if (!tracee) {
        ptrace->sampler.lost += !error_is(error, SONDE_ERROR_GONE);
        return 0;
    }
    bool has_spare_cpu = target_leaves_cpu_idle(target) && watched->stat.cpu != sched_getcpu();
    int64_t asked_ns = clock_now_ns();
    tracee_await(tracee, asked_ns + STOP_PATIENCE_NS, has_spare_cpu);
    int64_t stopped_ns = clock_now_ns();
    if (tracee->state != TRACEE_STOPPED || !cpu_is_native(&tracee->cpu)) {
        ptrace->sampler.lost += tracee->state != TRACEE_GONE;
        tracee_release(tracee);
        return ptrace->wake_ns;
    }
    Sample sample = describe_stop(ptrace, candidate, &tracee->cpu);
    uint64_t sp = sample.registers.value[REGISTER_SP];
    StackCopy copy = stack_copy_take(candidate->thread.tid, sp, ptrace->copy, bytes_to_copy(watched, sp));
    TaskTimes times = read_times(candidate);
    /* Before the release, after which the thread may take our CPU for a while. */
    double cost_ns = ptrace->wake_ns + (double)(clock_now_ns() - stopped_ns);
    tracee_release(tracee);
    tracer_service(target_tracer(target));
    if (has_spare_cpu && times.slices)
        cost_ns = (double)(await_resumption_ns(candidate, times) - MAX(asked_ns, stopped_ns - LONGEST_STOPPING_NS));

    walk(ptrace, candidate, sample.registers, &copy);
    int64_t weight_ns = weigh(watched->times, times, MAX(unseen_ns - (int64_t)cost_ns, unseen_ns / 2));
    sample.weight_ns = correct_for_queueing(watched, weight_ns, sample.activity != ACTIVITY_OWN_CODE, !has_spare_cpu);
    sample.time_ns = stopped_ns - setup->session->started_ns;
    /* After an exec the registers belong to an image that we don't know yet. */
    if (sample.weight_ns > 0 && !candidate->process->is_gone)
        setup->sink(&sample, setup->sink_data);
    watched->times = times;
    return cost_ns;
}

static double take_tick(PtraceSampler *ptrace)
{
    const Session *session = ptrace->sampler.setup.session;
    unsigned cpu_count = target_cpu_count(session->target);
    unsigned sampled = 0;
    unsigned cold_looks = 0;
    Burden burden = {0};
    ptrace->tick++;
    list_candidates(ptrace);
    EACH_ITEM (Candidate, candidate, ptrace->candidates) {
        if (!candidate->watched->is_warm && ++cold_looks > MOST_COLD_LOOKS)
            continue;
        int64_t now_ns = session_now_ns(session);
        int64_t unseen_ns = now_ns - candidate->watched->looked_ns;
        candidate->watched->looked_ns = now_ns;
        if (!is_running(ptrace, candidate))
            continue;
        burden_add_thread(&burden, sample_thread(ptrace, candidate, unseen_ns));
        if (++sampled == cpu_count)
            break;
    }
    return burden_worst(burden, cpu_count);
}

static SamplingCost ptrace_poll(Sampler *sampler, int64_t *due_ns)
{
    PtraceSampler *ptrace = (PtraceSampler *)sampler;
    const Session *session = sampler->setup.session;
    int64_t now_ns = session_now_ns(session);
    double cost_ns = 0;
    double rate_hz = ptrace->is_sparse ? sampler->setup.sparse_rate_hz : sampler->setup.rate_hz;
    double allowance = ptrace->is_sparse ? sampler->setup.sparse_allowance : sampler->setup.allowance;
    /* One that alternates is also polled between its ticks. */
    if (rate_hz == 0 || (sampler->setup.alternates && now_ns < *due_ns)) {
        *due_ns = rate_hz == 0 ? NEVER : *due_ns;
        return (SamplingCost){0};
    }
    if (!ptrace->is_paused && !session->wall_ns) {
        cost_ns = take_tick(ptrace);
        ptrace->tick_ns = now_ns;
        ptrace->tick_cost_ns += (cost_ns + sampler->own_cost_ns - ptrace->tick_cost_ns) / TICK_COST_MEMORY;
    }
    double period_ns = fmax(SECONDS / rate_hz, ptrace->tick_cost_ns / allowance);
    *due_ns = MAX(now_ns, *due_ns) + (int64_t)(period_ns * g_random_double_range(0.5, 1.5));
    if (sampler->setup.alternates)
        *(ptrace->is_sparse ? &sampler->sparse_rate_hz : &sampler->rate_hz) = SECONDS / period_ns;
    else
        sampler->rate_hz = (double)ptrace->tick * SECONDS / (double)MAX(now_ns - ptrace->first_tick_ns, 1);
    return (SamplingCost){.predicted_ns = cost_ns > 0 ? ptrace->wake_ns + USUAL_HOLD_NS : 0, .observed_ns = cost_ns};
}

static void ptrace_pause(Sampler *sampler, bool paused)
{
    ((PtraceSampler *)sampler)->is_paused = paused;
}

/* No dense sample is to stand for time from before. */
static void ptrace_set_dense(Sampler *sampler, bool dense)
{
    PtraceSampler *ptrace = (PtraceSampler *)sampler;
    ptrace->is_sparse = !dense;
    ptrace->tick_ns = session_now_ns(sampler->setup.session);
    GHashTableIter threads;
    g_hash_table_iter_init(&threads, ptrace->watched);
    for (Watched *watched; g_hash_table_iter_next(&threads, NULL, (void **)&watched);) {
        watched->looked_ns = ptrace->tick_ns;
        watched->carried_ns = 0;
    }
}

static void ptrace_free(Sampler *sampler)
{
    PtraceSampler *ptrace = (PtraceSampler *)sampler;
    g_hash_table_unref(ptrace->watched);
    g_array_unref(ptrace->candidates);
    stack_clear(&ptrace->stack);
    g_free(ptrace->copy);
    g_free(ptrace);
}

Sampler *ptrace_sampler_new(const SamplerSetup *setup, GError **error)
{
    const StopCost *stop = session_stop_cost(setup->session, error);
    if (!stop)
        return NULL;
    PtraceSampler *ptrace = g_new(PtraceSampler, 1);
    *ptrace = (PtraceSampler){
        .sampler = {"ptrace", *setup, .sparse_rate_hz = setup->sparse_rate_hz, .poll = ptrace_poll, ptrace_pause,
                    ptrace_free, ptrace_set_dense},
        .is_sparse = setup->alternates,
        .wake_ns = stop->wake_ns,
        .tick_ns = setup->session->ledger.now_ns,
        .first_tick_ns = setup->session->ledger.now_ns,
        .tick_cost_ns = stop->wake_ns + USUAL_HOLD_NS,
        .watched = g_hash_table_new_full(NULL, NULL, NULL, watched_free),
        .candidates = g_array_new(FALSE, FALSE, sizeof(Candidate)),
        .stack = stack_new(),
        .copy = g_malloc(MOST_COPY_BYTES),
    };
    return &ptrace->sampler;
}
