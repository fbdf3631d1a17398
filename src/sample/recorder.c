#include "sample/recorder.h"

#include "base/text.h"
#include "sample/sampler.h"

/* Samples get no more than this, even with no probe to share with: their cost varies more than a calibration shows. */
#define RECORD_BUDGET_SHARE 0.8
/* The sampler aims a little under its allowance, so that pausing is the exception. */
#define AIMED_SHARE_OF_ALLOWANCE 0.85
#define LOAN_NS (0.5 * MILLISECONDS)
#define BALANCE_TO_RESUME_NS (0.5 * MILLISECONDS)
#define LONGEST_PAUSE_NS (250.0 * MILLISECONDS)
#define MOST_EXCESS_UPKEEP_NS (8.0 * MILLISECONDS)
#define MOST_SAVINGS_NS (2.0 * MILLISECONDS)
/* Probes spend the session's balance down to nothing, so only a real debt there stops samples. */
#define TOLERATED_SESSION_DEBT_NS (3.0 * MILLISECONDS)

struct Recorder {
    Session *session;
    Sampler *sampler;
    Ledger ledger; /* of the session's COST_BASE alone */
    bool may_change_sampler;
    double excess_upkeep_ns; /* beyond the allowance, lately */
    bool is_paused;
    int64_t due_ns;
    GArray *places;
    uint64_t samples;
    uint64_t whole_stacks;
    StackListener *listener;
    void *listener_data;
};

static void add_stand_in(const Recorder *recorder, StandIn which)
{
    Place place = {.function = catalog_stand_in(recorder->session->catalog, which)};
    g_array_append_val(recorder->places, place);
}

static void list_places(const Recorder *recorder, const Stack *stack)
{
    g_array_set_size(recorder->places, 0);
    if (!stack) {
        add_stand_in(recorder, STAND_IN_KERNEL);
        return;
    }
    if (!stack->is_whole)
        add_stand_in(recorder, STAND_IN_TRUNCATED);
    for (guint i = stack->frames->len; i-- > 0;) {
        Place place = catalog_place(recorder->session->catalog, &g_array_index(stack->frames, Frame, i));
        g_array_append_val(recorder->places, place);
    }
}

static void record_sample(const Sample *sample, void *data)
{
    Recorder *recorder = data;
    Session *session = recorder->session;
    /* That time is in the ledger. Here it would make a bottleneck of whatever is probed. */
    if (sample->stack && sample->stack->is_in_overhead)
        return;
    list_places(recorder, sample->stack);
    const Place *places = (const Place *)recorder->places->data;
    size_t depth = recorder->places->len;
    ContextId context = 0;
    for (size_t i = 0; i < depth; i++)
        context = draft_context(session->draft, &(ContextKey){context, places[i].function, i ? places[i - 1].offset : 0,
                                                              sample->pid, sample->tid});
    int64_t time_ns = CLAMP(sample->time_ns, 0, session->wall_ns ?: NEVER);
    draft_add_sample(session->draft,
                     &(SampleRow){time_ns, sample->weight_ns, context, places[depth - 1].offset, THREAD_RUNNING});
    catalog_want_lines(session->catalog, places[depth - 1]);
    recorder->samples++;
    recorder->whole_stacks += !sample->stack || sample->stack->is_whole;
    if (recorder->listener)
        recorder->listener(places, depth, (double)sample->weight_ns, recorder->listener_data);
}

static Sampler *open_sampler(const SamplerSetup *setup, SamplerChoice choice, GError **error)
{
    if (choice != SAMPLER_AUTOMATIC)
        return (choice == SAMPLER_PERF ? perf_sampler_new : ptrace_sampler_new)(setup, error);
    g_autoptr(GError) no_perf = NULL;
    g_autoptr(GError) no_ptrace = NULL;
    Sampler *sampler = perf_sampler_new(setup, &no_perf) ?: ptrace_sampler_new(setup, &no_ptrace);
    if (!sampler)
        fail(error, SONDE_ERROR_FAILED, "cannot sample: %s. Also, %s", no_perf->message, no_ptrace->message);
    else if (no_perf)
        draft_set_text(setup->session->draft, "sampler_note", no_perf->message);
    return sampler;
}

Recorder *recorder_new(Session *session, const RecordOptions *options, double budget_share, GError **error)
{
    g_autoptr(Recorder) recorder = g_new(Recorder, 1);
    *recorder = (Recorder){
        .session = session,
        .ledger = ledger_open(session->budget * budget_share, LOAN_NS),
        .places = g_array_new(FALSE, FALSE, sizeof(Place)),
    };
    SamplerSetup setup = {session, options->rate_hz, recorder->ledger.allowance * AIMED_SHARE_OF_ALLOWANCE,
                          record_sample, recorder};
    recorder->sampler = open_sampler(&setup, options->sampler, error);
    recorder->may_change_sampler = options->sampler == SAMPLER_AUTOMATIC;
    return recorder->sampler ? g_steal_pointer(&recorder) : NULL;
}

void recorder_free(Recorder *recorder)
{
    if (recorder->sampler)
        recorder->sampler->free(recorder->sampler);
    g_array_unref(recorder->places);
    g_free(recorder);
}

void recorder_listen(Recorder *recorder, StackListener *listener, void *data)
{
    recorder->listener = listener;
    recorder->listener_data = data;
}

static void poll_and_charge(Recorder *recorder)
{
    Session *session = recorder->session;
    Sampler *sampler = recorder->sampler;
    SamplingCost cost = sampler->poll(sampler, &recorder->due_ns);
    ledger_predict(&session->ledger, cost.predicted_ns);
    ledger_charge(&session->ledger, COST_BASE, cost.observed_ns);
    session_settle(session);
    double all_cost_ns = session->ledger.base_spent_ns - recorder->ledger.spent_ns;
    sampler->own_cost_ns = all_cost_ns - cost.observed_ns;
    ledger_charge(&recorder->ledger, COST_BASE, all_cost_ns);
    int64_t now_ns = session_now_ns(session);
    double allowed_ns = recorder->ledger.allowance * (double)MAX(now_ns - recorder->ledger.now_ns, 1);
    recorder->excess_upkeep_ns = fmax(recorder->excess_upkeep_ns + cost.upkeep_ns - allowed_ns, 0);
    ledger_settle(&recorder->ledger, now_ns);
    recorder->ledger.balance_ns = fmin(recorder->ledger.balance_ns, MOST_SAVINGS_NS);
}

/* A stop costs more than a perf sample, but nothing between samples. */
static void change_to_ptrace(Recorder *recorder)
{
    recorder->may_change_sampler = false;
    Sampler *ptrace = ptrace_sampler_new(&recorder->sampler->setup, NULL);
    if (!ptrace)
        return;
    ptrace->lost = recorder->sampler->lost;
    recorder->sampler->free(recorder->sampler);
    recorder->sampler = ptrace;
    recorder->is_paused = false;
    g_autofree char *note = g_strdup_printf(
        "perf events were given up after %s: the program switches or starts threads too often for the budget",
        text_duration((double)recorder->ledger.now_ns).text);
    draft_set_text(recorder->session->draft, "sampler_note", note);
}

static int64_t time_to_recover_ns(const Ledger *ledger)
{
    return (int64_t)fmin((BALANCE_TO_RESUME_NS - ledger->balance_ns) / ledger->allowance, LONGEST_PAUSE_NS);
}

int64_t recorder_step(Recorder *recorder)
{
    if (session_now_ns(recorder->session) < recorder->due_ns)
        return recorder->due_ns;
    poll_and_charge(recorder);
    if (recorder->may_change_sampler && recorder->excess_upkeep_ns > MOST_EXCESS_UPKEEP_NS)
        change_to_ptrace(recorder);
    bool is_in_debt =
        recorder->ledger.balance_ns < 0 || recorder->session->ledger.balance_ns < -TOLERATED_SESSION_DEBT_NS;
    if (is_in_debt != recorder->is_paused)
        recorder->sampler->pause(recorder->sampler, is_in_debt);
    recorder->is_paused = is_in_debt;
    /* Waking up to see whether the debt is paid could cost more than is earned meanwhile. */
    if (is_in_debt && recorder->excess_upkeep_ns == 0)
        recorder->due_ns = MAX(recorder->due_ns, recorder->ledger.now_ns + time_to_recover_ns(&recorder->ledger));
    return recorder->due_ns;
}

void recorder_finish(Recorder *recorder)
{
    poll_and_charge(recorder);
    const Sampler *sampler = recorder->sampler;
    Draft *draft = recorder->session->draft;
    draft_set_text(draft, "sampler", sampler->name);
    draft_set_integer(draft, "sample_rate_hz", llround(sampler->rate_hz));
    draft_set_integer(draft, "samples", (int64_t)recorder->samples);
    draft_set_integer(draft, "samples_lost", (int64_t)sampler->lost);
    if (recorder->samples)
        draft_set_real(draft, "stacks_whole", (double)recorder->whole_stacks / (double)recorder->samples);
    if (sampler->misses_kernel)
        draft_set_integer(draft, "unsampled_system_ns", recorder->session->usage.system_ns);
}

bool record_run(Session *session, const RecordOptions *options, GError **error)
{
    g_autoptr(Recorder) recorder = recorder_new(session, options, RECORD_BUDGET_SHARE, error);
    if (!recorder)
        return false;
    session_begin(session, LOAN_NS);
    if (!target_start(session->target, error))
        return false;
    while (session_sleep(session, recorder_step(recorder), -1))
        if (session_wants_progress(session))
            session_show_progress(session, "%s samples", text_count(recorder->samples).text);
    recorder_finish(recorder);
    return true;
}
