#include "probe/meter.h"

#include "base/scoped.h"

#define FIRST_PAUSE_NS (150.0 * MICROSECONDS)
#define PAUSE_MEMORY 4.0
/* Over less time than this, a few calls more or less would swing the rate. */
#define SHORTEST_RATE_NS (300.0 * MICROSECONDS)
#define WINDOW_CHANGE_NS (5.0 * MICROSECONDS)
#define COST_BETWEEN_CALIBRATIONS_NS (1.0 * MILLISECONDS)
#define LEAST_CALIBRATION_LIFE_NS (10 * MILLISECONDS)
#define BUSY_MEMORY_NS (50.0 * MILLISECONDS)
#define DEAREST_LOOK_NS (500.0 * MICROSECONDS) /* a longer one was held up, or did other work too */
#define LOOK_MEMORY 4.0
#define LONGEST_RETRY_NS (100 * MILLISECONDS)

/* For predicting a rate from a function's shape. */
#define NS_PER_INSTRUCTION 0.25
#define NS_IN_LOOPS_AND_CALLS 30.0

/* Shares of the spare allowance. Timing gives way first, since a probe that comes out loses its exact count. */
#define MOST_TIMING_SHARE 0.3
#define LEAST_TIMING_SHARE 0.03
#define LASTING_SHARE 0.8

enum {
    RETRY_DUTY_DIVISOR = 10,
    TRIES_IN_TIME = 50,
};

struct Meter {
    Session *session;
    Patcher *patcher;
    Calibrator *calibrator;
    const UnitCosts *costs;
    double uncalibrated_ns; /* what probes have cost since it was last refreshed */
    double wake_ns;
    double pause_ns;  /* what a change of probes has cost lately */
    double look_ns;   /* the same for waking to look at the counters, without an idle CPU */
    double busy_cpus; /* lately */
    unsigned pauses;
    GPtrArray *gauges;
    GPtrArray *claims;
    int64_t calibrated_ns;
    int64_t read_ns;
    int64_t due_ns;
    int64_t retry_ns;
    bool has_new_wishes;
    bool times;
    bool prices_watching;
};

Meter *meter_new(Session *session, GError **error)
{
    const StopCost *stop = session_stop_cost(session, error);
    Calibrator *calibrator = stop && stop_cost_allows_probes(stop, error) ? calibrator_new(error) : NULL;
    if (!calibrator)
        return NULL;
    Meter *meter = g_new(Meter, 1);
    *meter = (Meter){
        .session = session,
        .patcher = patcher_new(session->target),
        .calibrator = calibrator,
        .costs = calibrator_costs(calibrator),
        .wake_ns = stop->wake_ns,
        .pause_ns = FIRST_PAUSE_NS,
        .gauges = g_ptr_array_new_with_free_func(g_free),
        .claims = g_ptr_array_new(),
    };
    patcher_set_costs(meter->patcher, meter->costs, 0);
    return meter;
}

void meter_free(Meter *meter)
{
    patcher_free(meter->patcher);
    calibrator_free(meter->calibrator);
    g_ptr_array_unref(meter->gauges);
    g_ptr_array_unref(meter->claims);
    g_free(meter);
}

void meter_price_watching(Meter *meter)
{
    meter->prices_watching = true;
}

Patcher *meter_patcher(const Meter *meter)
{
    return meter->patcher;
}

static double predict_rate(const Meter *meter, const Plan *plan, double time_share)
{
    const Body *body = plan->body;
    double call_ns =
        body_length(body) * NS_PER_INSTRUCTION + (body->has_loop || body->has_call) * NS_IN_LOOPS_AND_CALLS;
    double added = time_share * (plan->times ? meter->costs->untimed_ns : meter->costs->count_ns) / call_ns;
    return added / (1 + added);
}

Gauge *meter_add(Meter *meter, const Function *function, bool timed, double time_share, Claim *claim, GError **error)
{
    Probe *probe = patcher_add_probe(meter->patcher, function, timed, error);
    if (!probe)
        return NULL;
    claim->rate = predict_rate(meter, probe->plan, time_share);
    claim->queued_ns = meter->session->ledger.now_ns;
    Gauge *gauge = g_new(Gauge, 1);
    *gauge = (Gauge){.probe = probe, .claim = claim};
    g_ptr_array_add(meter->gauges, gauge);
    g_ptr_array_add(meter->claims, claim);
    meter->due_ns = 0;
    meter->times |= timed;
    return gauge;
}

void meter_restart(Meter *meter)
{
    EACH_POINTER (Claim, claim, meter->claims)
        claim->queued_ns = 0;
}

/* The part that falls to each probe that is in. */
static double watching_rate(const Meter *meter)
{
    unsigned count = 0;
    EACH_POINTER (Gauge, gauge, meter->gauges)
        count += gauge->is_in;
    return meter->prices_watching && count && !target_leaves_cpu_idle(meter->session->target)
               ? meter->look_ns / GOVERNOR_LONGEST_LOOK_NS / count
               : 0;
}

static void read_gauge(const Meter *meter, Gauge *gauge, Stretch stretch, double watching)
{
    double elapsed_ns = stretch.wall_ns;
    const Probe *probe = gauge->probe;
    double cost_ns = probe->cost_ns - gauge->cost_ns;
    double timing_ns = probe->timing_cost_ns - gauge->timing_cost_ns;
    call_estimate_add_count(&gauge->estimate, stretch, probe->calls - gauge->estimate.counted,
                            probe->total_cost_ns - gauge->total_cost_ns);
    gauge->total_cost_ns = probe->total_cost_ns;
    gauge->cost_ns = probe->cost_ns;
    gauge->timing_cost_ns = probe->timing_cost_ns;
    gauge->watching_ns += watching * elapsed_ns;
    gauge->predicted_ns += gauge->claim->rate * elapsed_ns;
    ledger_predict(&meter->session->ledger, fmax(gauge->claim->rate - watching, 0) * elapsed_ns);
    if (elapsed_ns >= SHORTEST_RATE_NS) {
        gauge->claim->rate = fmin(cost_ns / elapsed_ns + watching, 1);
        gauge->counting_rate = fmin((cost_ns - timing_ns) / elapsed_ns, 1);
    }
}

static void note_steady_calls(Gauge *gauge, Stretch stretch, bool is_steady)
{
    const Probe *probe = gauge->probe;
    if (is_steady && gauge->is_in) {
        gauge->steady.calls += (double)(probe->calls - gauge->read_calls);
        gauge->steady.cpu_ns += stretch.cpu_ns;
        gauge->steady.cost_ns += probe->total_cost_ns - gauge->total_cost_ns;
    }
    gauge->read_calls = probe->calls;
}

/* Closes the stretch that ends at `until_ns`, in which no probe went in or came out. */
static void read_gauges(Meter *meter, int64_t until_ns, bool is_steady)
{
    Session *session = meter->session;
    double cost_ns = patcher_collect(meter->patcher);
    ledger_charge(&session->ledger, COST_PROBES, fmin(cost_ns, (double)(session_now_ns(session) - meter->read_ns)));
    meter->uncalibrated_ns += cost_ns;
    Stretch stretch = {.wall_ns = (double)MAX(until_ns - meter->read_ns, 0)};
    EACH_POINTER (Process, process, target_processes(session->target))
        stretch.cpu_ns += (double)process_take_cpu_ns(process);
    /* The clock of a process that has ended can't be read, so it is taken to have gone on as it did. */
    if (session->wall_ns)
        stretch.cpu_ns = stretch.wall_ns * meter->busy_cpus;
    else
        meter->busy_cpus +=
            (stretch.cpu_ns - meter->busy_cpus * stretch.wall_ns) / fmax(stretch.wall_ns, BUSY_MEMORY_NS);
    meter->read_ns = MAX(until_ns, meter->read_ns);
    double watching = watching_rate(meter);
    EACH_POINTER (Gauge, gauge, meter->gauges) {
        note_steady_calls(gauge, stretch, is_steady);
        if (gauge->is_in)
            read_gauge(meter, gauge, stretch, watching);
        else if (gauge->claim->stays > 0 || gauge->probe->has_missed)
            call_estimate_add_gap(&gauge->estimate, stretch);
    }
}

static void share_out_timing(const Meter *meter)
{
    double spare_rate = ledger_spare_rate(&meter->session->ledger);
    double left = spare_rate * LASTING_SHARE;
    if (meter->times)
        EACH_POINTER (Gauge, gauge, meter->gauges)
            left -= gauge->is_in ? gauge->counting_rate : 0;
    patcher_set_costs(meter->patcher, meter->costs,
                      fmax(fmin(left, spare_rate * MOST_TIMING_SHARE), spare_rate * LEAST_TIMING_SHARE));
}

static int64_t decide(Meter *meter)
{
    int64_t started_ns = session_now_ns(meter->session);
    read_gauges(meter, started_ns, !meter->has_new_wishes);
    session_settle(meter->session);
    double look_ns = session_price_wake_ns(meter->session, session_now_ns(meter->session) - started_ns);
    meter->look_ns += (fmin(look_ns, DEAREST_LOOK_NS) - meter->look_ns) / LOOK_MEMORY;
    if (meter->uncalibrated_ns >= COST_BETWEEN_CALIBRATIONS_NS &&
        meter->calibrated_ns + LEAST_CALIBRATION_LIFE_NS < meter->read_ns) {
        calibrator_refresh(meter->calibrator);
        meter->uncalibrated_ns = 0;
        meter->calibrated_ns = meter->read_ns;
    }
    share_out_timing(meter);
    int64_t wait_ns = governor_decide(meter->claims, &meter->session->ledger, meter->pause_ns);
    EACH_POINTER (Gauge, gauge, meter->gauges) {
        Probe *probe = gauge->probe;
        bool is_wanted = gauge->claim->is_admitted || probe->job.gate;
        probe->has_missed |= !is_wanted;
        if (is_wanted == probe->is_wanted)
            continue;
        probe->is_wanted = is_wanted;
        meter->has_new_wishes = true;
        /* Only from now on: the first time, a probe has to go in before its code runs, whatever that takes. */
        gauge->claim->change_ns = probe->plan->windows->len * WINDOW_CHANGE_NS;
    }
    return wait_ns;
}

static void note_probes_in(const Meter *meter, bool all_applied)
{
    EACH_POINTER (Gauge, gauge, meter->gauges) {
        const Probe *probe = gauge->probe;
        gauge->is_in = probe->installs > 0 || (probe->is_wanted && all_applied);
        gauge->claim->is_withdrawn |= probe->refusal && !probe->was_installed;
    }
}

/* The program stood still in the pause, so that time is neither counted nor a gap. */
static void account_for_pauses(Meter *meter, int64_t started_ns, Pauses pauses)
{
    Session *session = meter->session;
    double cost_ns = (double)pauses.longest_ns + meter->wake_ns;
    ledger_predict(&session->ledger, meter->pause_ns);
    ledger_charge(&session->ledger, COST_PROBES, cost_ns);
    meter->pause_ns += (fmin(cost_ns, LEDGER_MAX_SAVINGS_NS / 4) - meter->pause_ns) / PAUSE_MEMORY;
    meter->pauses += pauses.count;
    if (pauses.count == 1)
        session_charge_stop_work(session, pauses.longest_ns);
    else
        session_charge_own_time(session, COST_PROBES);
    int64_t ended_ns = session_now_ns(session);
    read_gauges(meter, MAX(ended_ns - pauses.longest_ns, started_ns), false);
    meter->read_ns = ended_ns;
}

static void apply(Meter *meter)
{
    int64_t started_ns = session_now_ns(meter->session);
    bool applied = patcher_apply(meter->patcher, NULL);
    Pauses pauses = patcher_take_pauses(meter->patcher);
    if (pauses.count > 0)
        account_for_pauses(meter, started_ns, pauses);
    note_probes_in(meter, applied);
    meter->has_new_wishes = !applied;
    if (!applied)
        meter->retry_ns = meter->read_ns + MIN(pauses.longest_ns * RETRY_DUTY_DIVISOR, LONGEST_RETRY_NS);
}

int64_t meter_step(Meter *meter)
{
    Session *session = meter->session;
    if (session_now_ns(session) < meter->due_ns)
        return meter->due_ns;
    int64_t wait_ns = decide(meter);
    if ((meter->has_new_wishes || patcher_has_news(meter->patcher)) && session_now_ns(session) >= meter->retry_ns)
        apply(meter);
    meter->due_ns = session_now_ns(session) + wait_ns;
    if (meter->has_new_wishes)
        meter->due_ns = MIN(meter->due_ns, MAX(meter->retry_ns, meter->read_ns + MILLISECONDS));
    return meter->due_ns;
}

int64_t meter_step_in_time(Meter *meter, Process *process)
{
    session_waive_own_time(meter->session);
    decide(meter);
    int64_t give_up_ns = clock_now_ns() + (meter->session->budget == BUDGET_NONE ? SECONDS : 5 * MILLISECONDS);
    bool applied = false;
    for (int try = 0; try < TRIES_IN_TIME && !applied && clock_now_ns() < give_up_ns; try++)
        applied = patcher_apply_in_time(meter->patcher, process, NULL);
    Pauses pauses = patcher_take_pauses(meter->patcher);
    meter->pauses += pauses.count;
    note_probes_in(meter, applied);
    EACH_POINTER (Gauge, gauge, meter->gauges)
        gauge->probe->has_missed |= !applied;
    meter->due_ns = 0;
    return pauses.longest_ns;
}

void meter_charge_wait(Meter *meter, int64_t wait_ns)
{
    double cost_ns = (double)wait_ns + meter->wake_ns;
    session_waive_own_time(meter->session);
    ledger_predict(&meter->session->ledger, cost_ns);
    ledger_charge(&meter->session->ledger, COST_PROBES, cost_ns);
}

void meter_finish(Meter *meter)
{
    read_gauges(meter, session_now_ns(meter->session), false);
    patcher_let_go(meter->patcher);
    draft_set_integer(meter->session->draft, "patch_pauses", meter->pauses);
}

bool meter_gauge_is_exact(const Meter *meter, const Gauge *gauge)
{
    return !gauge->probe->has_missed && !patcher_gates_have_leaked(meter->patcher);
}
