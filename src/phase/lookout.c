#include "phase/lookout.h"

#include "base/scoped.h"
#include "phase/bursts.h"
#include "phase/gatherer.h"

/* Enough to rebuild a minute of a compiler to within 5%, and no round number to fall in step with. */
#define SPARSE_SAMPLES_IN_INTERVAL 17.3
#define SPARSE_SHARE_OF_ALLOWANCE 0.15
/* An interval of detail spends this much of the ledger's savings, on top of what it earns. */
#define SAVINGS_FOR_DETAIL_NS (4.0 * MILLISECONDS)
#define TOLERATED_DEBT_NS (4.0 * MILLISECONDS)

/* Each new thread gets a copy of perf's events, and for a baseline no bursts save the cost of its clock. */
#define MOST_UPKEEP 0.01
#define MOST_EXCESS_UPKEEP_NS (20.0 * MILLISECONDS)

#define LONGEST_NAP_NS (1200 * MILLISECONDS)
#define PERF_PATIENCE_NS (500 * MILLISECONDS)
#define PTRACE_PATIENCE_NS (40 * MILLISECONDS) /* it samples only the processes that a survey has seen */

enum {
    LEAST_CPU_DIVISOR = 5,     /* an interval lasts until the program has run for this part of its length */
    IDLE_CPU_DIVISOR = 100,    /* it is idle while it runs for less than this part of the time */
    LONGEST_DENSE_STRETCH = 5, /* in intervals */
};

struct Lookout {
    Session *session;
    int64_t interval_ns;
    Sampler *sampler;
    bool may_change_sampler;
    bool is_dense, is_paused, is_idle;
    bool is_sampler_dense, is_sampler_paused; /* which bursts have a say in too */
    Bursts bursts;
    bool was_paused; /* at some time in this interval */
    double cost_ns;  /* of samples alone */
    double excess_upkeep_ns;
    int64_t poll_due_ns, polled_ns;
    int64_t check_due_ns, checked_ns, nap_ns;
    int64_t cpu_reading_ns;
    bool is_cpu_from_sampler;
    int64_t cpu_ns; /* in this interval */
    Namer *namer;
    Gatherer gatherer;
    uint64_t starts, lost; /* the sampler's, as the interval began */
    uint64_t samples, whole_stacks;
};

static bool is_bursting(const Lookout *lookout)
{
    return lookout->bursts.are_wanted && !lookout->is_dense;
}

static void take_sample(const Sample *sample, void *data)
{
    Lookout *lookout = data;
    Digest *stacks = lookout->gatherer.interval.stacks;
    /* That time is in the ledger. */
    if (sample->stack && sample->stack->is_in_overhead)
        return;
    bool is_unseen = sample->is_early && !lookout->bursts.are_wanted;
    /* A sparse one tells how much such time there is, but not what was done in it. */
    if (is_unseen && !lookout->is_sampler_dense)
        stacks = NULL;
    double scale = lookout->is_sampler_dense && is_bursting(lookout) ? fmax(lookout->bursts.scale, 1) : 1;
    gatherer_add(&lookout->gatherer, sample->time_ns, (int64_t)((double)sample->weight_ns * scale),
                 is_unseen ? UNSEEN_BUCKET : namer_bucket(lookout->namer, sample),
                 stacks ? namer_add_stack(lookout->namer, stacks, sample) : 0);
    lookout->samples++;
    lookout->whole_stacks += !sample->stack || sample->stack->is_whole;
}

static bool is_perf(const Lookout *lookout)
{
    return lookout->sampler->read_cpu_ns != NULL;
}

Lookout *lookout_new(Session *session, Namer *namer, const LookoutOptions *options, GError **error)
{
    g_autoptr(Lookout) lookout = g_new(Lookout, 1);
    *lookout = (Lookout){session, options->interval_ns,
                         .may_change_sampler = options->dense.sampler == SAMPLER_AUTOMATIC, .namer = namer};
    double allowance = ledger_open(session->budget, 0).allowance;
    SamplerSetup setup = {
        .session = session,
        .rate_hz = options->dense.rate_hz,
        .allowance = allowance + fmin(SAVINGS_FOR_DETAIL_NS / (double)options->interval_ns, 2 * allowance),
        .sink = take_sample,
        .sink_data = lookout,
        .alternates = true,
        .sparse_rate_hz =
            options->takes_sparse_samples * SPARSE_SAMPLES_IN_INTERVAL * SECONDS / (double)options->interval_ns,
        .sparse_allowance = allowance * SPARSE_SHARE_OF_ALLOWANCE,
    };
    lookout->sampler = sampler_open(&setup, options->dense.sampler, error);
    return lookout->sampler ? g_steal_pointer(&lookout) : NULL;
}

void lookout_free(Lookout *lookout)
{
    if (lookout->sampler)
        lookout->sampler->free(lookout->sampler);
    interval_clear(&lookout->gatherer.interval);
    g_free(lookout);
}

static void steer_sampler(Lookout *lookout)
{
    Sampler *sampler = lookout->sampler;
    bool dense = lookout->is_dense || is_bursting(lookout);
    bool paused = lookout->is_paused || (is_bursting(lookout) && !lookout->bursts.is_in_burst);
    if (paused && !lookout->is_sampler_paused)
        sampler->pause(sampler, true);
    if (dense != lookout->is_sampler_dense)
        sampler->set_dense(sampler, dense);
    if (!paused && lookout->is_sampler_paused)
        sampler->pause(sampler, false);
    lookout->is_sampler_dense = dense;
    lookout->is_sampler_paused = paused;
}

static void set_dense(Lookout *lookout, bool dense)
{
    if (dense == lookout->is_dense)
        return;
    lookout->is_dense = dense;
    steer_sampler(lookout);
    lookout->poll_due_ns = dense ? session_now_ns(lookout->session) + MILLISECONDS / 2 : 0;
}

static void plan_check(Lookout *lookout, int64_t now_ns)
{
    const Sampler *sampler = lookout->sampler;
    int64_t span_ns = MAX(lookout->nap_ns, lookout->interval_ns);
    lookout->check_due_ns = now_ns + span_ns;
    bursts_plan(&lookout->bursts, now_ns, span_ns, sampler->sparse_rate_hz / fmax(sampler->rate_hz, 1));
    steer_sampler(lookout);
}

static bool can_afford_detail(const Lookout *lookout)
{
    const Ledger *ledger = &lookout->session->ledger;
    double needed_ns = (lookout->sampler->setup.allowance - ledger->allowance) * (double)lookout->interval_ns;
    return lookout->session->budget == BUDGET_NONE || ledger->balance_ns >= needed_ns;
}

void lookout_begin_interval(Lookout *lookout, Depth depth)
{
    int64_t now_ns = session_now_ns(lookout->session);
    const Sampler *sampler = lookout->sampler;
    lookout->gatherer.sparse_period_ns =
        sampler->sparse_rate_hz > 0 ? (int64_t)(SECONDS / sampler->sparse_rate_hz) : lookout->interval_ns;
    set_dense(lookout, depth == DEPTH_DENSE && !lookout->is_idle && can_afford_detail(lookout));
    if (depth == DEPTH_DENSE && !lookout->is_dense)
        depth = sampler->setup.sparse_rate_hz > 0 ? DEPTH_STACKS : DEPTH_SIGNATURE;
    gatherer_begin(&lookout->gatherer, now_ns, lookout->interval_ns, depth);
    lookout->cpu_ns = 0;
    plan_check(lookout, now_ns);
    target_set_patience(lookout->session->target, is_perf(lookout) ? PERF_PATIENCE_NS : PTRACE_PATIENCE_NS);
}

static const char *reason_to_give_up_perf(const Lookout *lookout)
{
    if (lookout->excess_upkeep_ns > MOST_EXCESS_UPKEEP_NS)
        return "the program switches or starts threads so often that they cost more than stops";
    return lookout->sampler->misses_threads ? "the program has more busy threads than there are descriptors for" : NULL;
}

static void keep_to_budget(Lookout *lookout)
{
    const char *reason = lookout->may_change_sampler ? reason_to_give_up_perf(lookout) : NULL;
    lookout->may_change_sampler &= !reason;
    if (reason && sampler_change_to_ptrace(&lookout->sampler, reason)) {
        lookout->is_dense = lookout->is_paused = lookout->is_sampler_dense = lookout->is_sampler_paused = false;
        lookout->bursts.are_wanted = false;
        lookout->poll_due_ns = 0;
    }
    /* A debt from work that is done, such as reading a large module, gets paid off beside the sparse samples. */
    const Ledger *ledger = &lookout->session->ledger;
    bool is_in_debt = ledger->balance_ns < (lookout->is_paused ? 0 : -TOLERATED_DEBT_NS);
    bool pauses = is_in_debt && !lookout->is_dense && ledger->base_rate > ledger->allowance &&
                  (lookout->nap_ns > 0 || lookout->excess_upkeep_ns > TOLERATED_DEBT_NS);
    if (is_in_debt)
        set_dense(lookout, false);
    lookout->is_paused = pauses;
    lookout->was_paused |= pauses;
    steer_sampler(lookout);
}

static void poll_and_charge(Lookout *lookout)
{
    Session *session = lookout->session;
    Sampler *sampler = lookout->sampler;
    double spent_ns = session->ledger.base_spent_ns;
    SamplingCost cost = sampler->poll(sampler, &lookout->poll_due_ns);
    ledger_predict(&session->ledger, cost.predicted_ns);
    ledger_charge(&session->ledger, COST_BASE, cost.observed_ns);
    lookout->cost_ns += cost.observed_ns;
    session_settle(session);
    sampler->own_cost_ns = session->ledger.base_spent_ns - spent_ns - cost.observed_ns;
    double elapsed_ns = (double)MAX(session->ledger.now_ns - lookout->polled_ns, 1);
    if (sampler->sparse_rate_hz > 0)
        bursts_judge(&lookout->bursts, cost.clock_ns, elapsed_ns);
    double upkeep_ns = cost.upkeep_ns - (lookout->bursts.are_wanted ? cost.clock_ns : 0);
    double allowed_ns = fmin(MOST_UPKEEP, session->ledger.allowance / 2) * elapsed_ns;
    lookout->excess_upkeep_ns = fmax(lookout->excess_upkeep_ns + upkeep_ns - allowed_ns, 0);
    lookout->polled_ns = session->ledger.now_ns;
    keep_to_budget(lookout);
}

/* The two sources count from different moments, so the first reading of either gives nothing. */
static int64_t take_cpu_ns(Lookout *lookout)
{
    int64_t reading_ns;
    bool is_from_sampler = is_perf(lookout) && lookout->sampler->read_cpu_ns(lookout->sampler, &reading_ns);
    if (!is_from_sampler)
        reading_ns = target_read_cpu_ns(lookout->session->target);
    bool is_comparable = lookout->checked_ns ? is_from_sampler == lookout->is_cpu_from_sampler
                                             : is_from_sampler || !target_is_attached(lookout->session->target);
    int64_t cpu_ns = is_comparable ? reading_ns - lookout->cpu_reading_ns : -1;
    lookout->cpu_reading_ns = reading_ns;
    lookout->is_cpu_from_sampler = is_from_sampler;
    /* A process that ends unawaited takes its time with it. */
    return cpu_ns >= 0 ? cpu_ns : MAX(lookout->gatherer.sampled_ns - lookout->cpu_ns, 0);
}

static bool check_interval(Lookout *lookout, int64_t now_ns)
{
    int64_t cpu_ns = take_cpu_ns(lookout);
    lookout->cpu_ns += cpu_ns;
    lookout->is_idle = cpu_ns < (now_ns - lookout->checked_ns) / IDLE_CPU_DIVISOR;
    lookout->checked_ns = now_ns;
    /* Under a small budget on a crowded machine, waking is most of the cost. */
    const Ledger *ledger = &lookout->session->ledger;
    bool naps = lookout->is_idle ||
                (ledger->balance_ns < 0 && (lookout->nap_ns > 0 || ledger->base_rate > ledger->allowance / 2));
    lookout->nap_ns = naps ? MIN(3 * MAX(lookout->nap_ns, lookout->interval_ns), LONGEST_NAP_NS) : 0;
    /* Even if a new interval will plan again: this ends a burst that began late, before the chores between the two. */
    plan_check(lookout, now_ns);
    if (lookout->is_idle ||
        now_ns - lookout->gatherer.interval.start_ns >= LONGEST_DENSE_STRETCH * lookout->interval_ns)
        set_dense(lookout, false);
    return lookout->cpu_ns >= lookout->interval_ns / LEAST_CPU_DIVISOR;
}

bool lookout_step(Lookout *lookout)
{
    int64_t now_ns = session_now_ns(lookout->session);
    bool is_over = lookout->session->wall_ns > 0;
    if (now_ns < lookout_due_ns(lookout) && !is_over)
        return false;
    if (is_bursting(lookout))
        bursts_step(&lookout->bursts, now_ns);
    poll_and_charge(lookout);
    return ((now_ns >= lookout->check_due_ns || is_over) && check_interval(lookout, now_ns)) || is_over;
}

int64_t lookout_due_ns(const Lookout *lookout)
{
    if (lookout->is_idle || lookout->is_paused)
        return lookout->check_due_ns;
    bool is_between_bursts = is_bursting(lookout) && !lookout->bursts.is_in_burst;
    int64_t due_ns = MIN(lookout->check_due_ns, is_bursting(lookout) ? lookout->bursts.due_ns : NEVER);
    return is_between_bursts ? due_ns : MIN(due_ns, lookout->poll_due_ns);
}

static void add_kernel_samples(Lookout *lookout, int64_t count, int64_t period_ns, uint32_t bucket)
{
    Gatherer *gatherer = &lookout->gatherer;
    Digest *stacks = gatherer->interval.stacks;
    int64_t length_ns = lookout->checked_ns - gatherer->interval.start_ns;
    for (int64_t i = 0; i < count; i++)
        gatherer_add(gatherer, gatherer->interval.start_ns + length_ns * i / count, period_ns, bucket,
                     stacks ? stand_in_add(stacks, STAND_IN_KERNEL, 0) : 0);
}

/* Perf misses threads that end within a period, and without privilege all time in the kernel. Where no thread has
 * started, it can only be that. Whatever else is missed can't be told from what was seen. */
static void make_up_for_missed_time(Lookout *lookout)
{
    Gatherer *gatherer = &lookout->gatherer;
    const Sampler *sampler = lookout->sampler;
    bool has_gaps = !is_perf(lookout) || lookout->was_paused || sampler->is_partial || sampler->lost != lookout->lost;
    bool is_kernel = !has_gaps && sampler->misses_kernel && sampler->starts == lookout->starts;
    uint32_t bucket = is_kernel ? bucket_of_call(0, 0) : UNSEEN_BUCKET;
    int64_t period_ns = (int64_t)(SECONDS / sampler->rate_hz);
    if (lookout->is_dense && sampler->misses_kernel && !has_gaps)
        add_kernel_samples(lookout, (lookout->cpu_ns - gatherer->sampled_ns) / period_ns - 1, period_ns, bucket);
    if (sampler->setup.sparse_rate_hz == 0 || (lookout->bursts.are_wanted && !has_gaps && !is_kernel))
        return;
    uint64_t missing = gatherer_count_missing(gatherer, lookout->cpu_ns, !lookout->is_cpu_from_sampler);
    if (has_gaps) {
        gatherer->interval.unsampled_ns = MIN((int64_t)missing * gatherer->sparse_period_ns, lookout->cpu_ns);
    } else if (is_kernel) {
        add_kernel_samples(lookout, (int64_t)missing, gatherer->sparse_period_ns, bucket);
    } else {
        gatherer->interval.signature.hits[UNSEEN_BUCKET] += missing;
        gatherer->interval.weighted.hits[UNSEEN_BUCKET] += missing;
    }
}

Interval lookout_end_interval(Lookout *lookout)
{
    make_up_for_missed_time(lookout);
    lookout->starts = lookout->sampler->starts;
    lookout->lost = lookout->sampler->lost;
    lookout->was_paused = lookout->is_paused;
    return gatherer_end(&lookout->gatherer, lookout->checked_ns, lookout->cpu_ns);
}

bool lookout_is_dense(const Lookout *lookout)
{
    return lookout->is_dense;
}

void lookout_finish(const Lookout *lookout)
{
    Draft *draft = lookout->session->draft;
    const Sampler *sampler = lookout->sampler;
    draft_set_text(draft, "sampler", sampler->name);
    draft_set_integer(draft, "sample_rate_hz", llround(sampler->rate_hz));
    draft_set_integer(draft, "sparse_rate_hz", llround(sampler->sparse_rate_hz));
    draft_set_integer(draft, "samples_taken", (int64_t)lookout->samples);
    draft_set_integer(draft, "sampling_cost_ns", llround(lookout->cost_ns));
    draft_set_integer(draft, "sonde_running_cpu_ns", clock_read_ns(CLOCK_PROCESS_CPUTIME_ID));
    draft_set_integer(draft, "samples_lost", (int64_t)sampler->lost);
    if (lookout->samples)
        draft_set_real(draft, "stacks_whole", (double)lookout->whole_stacks / (double)lookout->samples);
}
