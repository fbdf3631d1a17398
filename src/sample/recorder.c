#include "sample/recorder.h"

#include "base/text.h"
#include "profile/draft_rows.h"
#include "sample/census.h"
#include "sample/sampler.h"
#include "target/access.h"

/* Samples get no more than this, even with no probe to share with: their cost varies more than a calibration shows. */
#define RECORD_BUDGET_SHARE 0.8
/* The sampler aims a little under its allowance, so that pausing is the exception. */
#define AIMED_SHARE_OF_ALLOWANCE 0.85
/* Of the allowance. The sampler gets what the census leaves, and the two are seldom busy at once. */
#define CENSUS_SHARE 0.4

/* From this share of the CPU time on, it matters more to see into the kernel than to have many samples. */
#define MOST_UNSEEN_SYSTEM_SHARE 0.2

#define NEARLY_DUE_NS (3 * MILLISECONDS)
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
    int64_t paused_since_ns, longest_pause_ns;
    int64_t due_ns;
    int64_t census_due_ns;
    Scribe *scribe;
    Census *census;
};

Recorder *recorder_new(Session *session, const RecordOptions *options, double budget_share, GError **error)
{
    g_autoptr(Recorder) recorder = g_new(Recorder, 1);
    *recorder = (Recorder){
        .session = session,
        .ledger = ledger_open(session->budget * budget_share, LOAN_NS),
        .scribe = scribe_new(session),
    };
    double allowance = recorder->ledger.allowance * AIMED_SHARE_OF_ALLOWANCE;
    recorder->census = census_new(session, recorder->scribe, options->rate_hz, allowance * CENSUS_SHARE);
    SamplerSetup setup = {session, options->rate_hz, allowance, scribe_take_running, .sink_data = recorder->scribe};
    recorder->sampler = sampler_open(&setup, options->sampler, error);
    recorder->may_change_sampler = options->sampler == SAMPLER_AUTOMATIC;
    return recorder->sampler ? g_steal_pointer(&recorder) : NULL;
}

void recorder_free(Recorder *recorder)
{
    if (recorder->sampler)
        recorder->sampler->free(recorder->sampler);
    census_free(recorder->census);
    scribe_free(recorder->scribe);
    g_free(recorder);
}

Scribe *recorder_scribe(const Recorder *recorder)
{
    return recorder->scribe;
}

void recorder_seek_holders(const Recorder *recorder)
{
    census_seek_holders(recorder->census);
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

/* A stop costs more than a perf sample, but nothing between samples, and it sees every thread at any system call. */
static const char *reason_to_give_up_perf(const Recorder *recorder)
{
    const Sampler *sampler = recorder->sampler;
    if (recorder->excess_upkeep_ns > MOST_EXCESS_UPKEEP_NS)
        return "the program switches or starts threads too often for the budget";
    if (sampler->misses_threads)
        return "the program has more busy threads than there are descriptors for";
    if (sampler->misses_kernel && census_system_share(recorder->census) > MOST_UNSEEN_SYSTEM_SHARE)
        return "much of the program's time is in the kernel, where they need privilege";
    return NULL;
}

static void note_pause(Recorder *recorder, bool is_paused)
{
    int64_t now_ns = recorder->ledger.now_ns;
    if (recorder->is_paused)
        recorder->longest_pause_ns = MAX(recorder->longest_pause_ns, now_ns - recorder->paused_since_ns);
    else
        recorder->paused_since_ns = now_ns;
    recorder->is_paused = is_paused;
}

static void change_to_ptrace(Recorder *recorder, const char *reason)
{
    recorder->may_change_sampler = false;
    if (sampler_change_to_ptrace(&recorder->sampler, reason))
        note_pause(recorder, false);
}

static int64_t time_to_recover_ns(const Ledger *ledger)
{
    return (int64_t)fmin((BALANCE_TO_RESUME_NS - ledger->balance_ns) / ledger->allowance, LONGEST_PAUSE_NS);
}

static void step_sampler(Recorder *recorder)
{
    poll_and_charge(recorder);
    const char *reason = recorder->may_change_sampler ? reason_to_give_up_perf(recorder) : NULL;
    if (reason)
        change_to_ptrace(recorder, reason);
    bool is_in_debt =
        recorder->ledger.balance_ns < 0 || recorder->session->ledger.balance_ns < -TOLERATED_SESSION_DEBT_NS;
    if (is_in_debt != recorder->is_paused)
        recorder->sampler->pause(recorder->sampler, is_in_debt);
    note_pause(recorder, is_in_debt);
    /* Waking up to see whether the debt is paid could cost more than is earned meanwhile. */
    if (is_in_debt && recorder->excess_upkeep_ns == 0)
        recorder->due_ns = MAX(recorder->due_ns, recorder->ledger.now_ns + time_to_recover_ns(&recorder->ledger));
}

/* Waking costs more than most of what sonde wakes for. So without an idle CPU, what is nearly due is done too. */
static int64_t horizon_ns(const Recorder *recorder)
{
    return session_now_ns(recorder->session) + (target_leaves_cpu_idle(recorder->session->target) ? 0 : NEARLY_DUE_NS);
}

bool recorder_is_due(const Recorder *recorder)
{
    return MIN(recorder->due_ns, recorder->census_due_ns) <= horizon_ns(recorder);
}

int64_t recorder_step(Recorder *recorder)
{
    int64_t until_ns = horizon_ns(recorder);
    if (recorder->census_due_ns <= until_ns)
        recorder->census_due_ns = census_step(recorder->census, recorder->census_due_ns);
    if (recorder->due_ns <= until_ns)
        step_sampler(recorder);
    return MIN(recorder->census_due_ns, recorder->due_ns);
}

void recorder_stop(Recorder *recorder)
{
    Session *session = recorder->session;
    Sampler *sampler = recorder->sampler;
    poll_and_charge(recorder);
    Draft *draft = session->draft;
    draft_set_text(draft, "sampler", sampler->name);
    draft_set_integer(draft, "sample_rate_hz", llround(sampler->rate_hz));
    draft_set_integer(draft, "samples_lost", (int64_t)sampler->lost);
    note_pause(recorder, false);
    draft_set_integer(draft, "longest_sampling_pause_ns", recorder->longest_pause_ns);
    if (sampler->misses_kernel)
        draft_set_integer(draft, "unsampled_system_ns", session->usage.system_ns);
    sampler->free(g_steal_pointer(&recorder->sampler));
    census_finish(recorder->census);

    g_autoptr(GError) denial = NULL;
    if (target_is_attached(session->target) && !access_check_tracing(target_pid(session->target), &denial))
        draft_add_skipped(draft, "the stacks of waiting threads", denial->message);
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
            session_show_progress(session, "%s samples", text_count(session->draft->samples->len).text);
    recorder_stop(recorder);
    target_leave(session->target);
    scribe_finish(recorder->scribe);
    return true;
}
