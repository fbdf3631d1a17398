#include "search/diagnose.h"

#include "base/scoped.h"
#include "probe/meter.h"
#include "probe/visit.h"
#include "profile/draft_rows.h"
#include "report/words.h"
#include "search/conclusion.h"
#include "search/confinement.h"

#define SAMPLING_BUDGET_SHARE 0.6
/* Less than the promise allows, so that even a short run stays near its budget. */
#define LOAN_NS (0.5 * MILLISECONDS)
#define BETWEEN_CHORES_NS (50 * MICROSECONDS)

const char *const strategy_names[] = {[STRATEGY_DEEP] = "deep", [STRATEGY_CALLGRAPH] = "callgraph", NULL};

/* Stopping more than this many threads takes longer than the budget's slack. */
#define MOST_THREADS_TO_PROBE 500

/* Names that came too late for the search change its findings only if they are on this share of the stacks. */
#define TELLING_LATE_NAMES 0.05

typedef struct {
    Session *session;
    Inquiry *inquiry;
    Recorder *recorder;
    Confinement *confinement; /* may be NULL */
    Meter *meter;             /* NULL where there can be no probes */
    GError *no_meter;
    GPtrArray *gauges; /* beside the studies that have been taken up; NULL for one that is impossible */
    int64_t sampling_due_ns;
} Diagnosis;

static void add_evidence(const Observation *observation, void *inquiry)
{
    inquiry_add(inquiry, &observation->row, observation->grain_ns);
}

static bool has_too_many_threads(const Session *session)
{
    guint most = 0;
    EACH_POINTER (Process, process, target_processes(session->target))
        most = MAX(most, process->threads->len);
    return most > MOST_THREADS_TO_PROBE && session->budget != BUDGET_NONE;
}

static void give_up_study(const Diagnosis *diagnosis, CallStudy *study, const char *reason)
{
    study->is_impossible = true;
    g_autofree char *whole_reason = g_strconcat("calls not counted: ", reason, NULL);
    draft_add_skipped(diagnosis->session->draft, catalog_name(diagnosis->session->catalog, study->function),
                      whole_reason);
}

/* Does a little of the preparation, or takes it up if that is done. */
static void take_up_study(const Diagnosis *diagnosis, CallStudy *study)
{
    const Function *function = catalog_function(diagnosis->session->catalog, study->function);
    Gauge *gauge = NULL;
    g_autoptr(GError) objection = NULL;
    if (!function)
        study->is_impossible = true;
    else if (!diagnosis->meter)
        give_up_study(diagnosis, study, diagnosis->no_meter->message);
    else if (has_too_many_threads(diagnosis->session))
        give_up_study(diagnosis, study, "stopping all of the program's threads would take too long for the budget");
    else if (!patcher_study(meter_patcher(diagnosis->meter), function->module))
        return;
    else if (!(gauge = meter_add(diagnosis->meter, function, false, study->time_share, &study->claim, &objection)))
        give_up_study(diagnosis, study, objection->message);
    g_ptr_array_add(diagnosis->gauges, gauge);
}

static void report_counts(const Diagnosis *diagnosis)
{
    for (guint i = 0; i < diagnosis->gauges->len; i++) {
        const Gauge *gauge = g_ptr_array_index(diagnosis->gauges, i);
        CallStudy *study = g_ptr_array_index(search_studies(diagnosis->inquiry->search), i);
        if (!gauge || study->is_impossible)
            continue;
        const Probe *probe = gauge->probe;
        if (probe->refusal && !probe->was_installed)
            give_up_study(diagnosis, study, probe->refusal);
        else if (probe->was_installed)
            study->totals = (ProbeTotals){gauge->estimate.counted, gauge->estimate.covered_ns,
                                          gauge->cost_ns + gauge->watching_ns, gauge->predicted_ns};
    }
}

/* Returns when to come back. */
static int64_t run_probes(const Diagnosis *diagnosis)
{
    Session *session = diagnosis->session;
    const GPtrArray *studies = search_studies(diagnosis->inquiry->search);
    bool is_preparing = diagnosis->gauges->len < studies->len && session_may_work(session);
    if (is_preparing) {
        take_up_study(diagnosis, g_ptr_array_index(studies, diagnosis->gauges->len));
        session_charge_own_time(session, COST_PROBES);
    }
    int64_t due_ns = NEVER;
    if (diagnosis->meter && diagnosis->gauges->len > 0) {
        patcher_read_stale_maps(meter_patcher(diagnosis->meter));
        due_ns = meter_step(diagnosis->meter);
        report_counts(diagnosis);
    }
    return is_preparing ? MIN(due_ns, session_now_ns(session) + BETWEEN_CHORES_NS) : due_ns;
}

static void add_to_progress(GString *found, const char *name, double share)
{
    g_autofree char *fitted = name_fit(name, MODULE_WIDTH);
    g_string_append_printf(found, "%s%s %s", found->len ? ", " : "; so far: ", fitted, text_percent(share).text);
}

static void show_progress(const Diagnosis *diagnosis)
{
    const Inquiry *inquiry = diagnosis->inquiry;
    g_autoptr(GString) found = g_string_new(NULL);
    EACH_ITEM (WaitFinding, finding, wait_search_findings(inquiry->waits))
        add_to_progress(found, hypothesis_names[finding->kind], finding->share.value);
    EACH_ITEM (Finding, finding, search_findings(inquiry->search))
        add_to_progress(found, catalog_name(inquiry->catalog, finding->function),
                        finding->share.value * inquiry_cpu_share(inquiry));
    session_show_progress(diagnosis->session, "%s samples, %u open experiments%s",
                          text_count(inquiry->draft->samples->len).text, search_open_experiments(inquiry->search),
                          found->str);
}

static int64_t step(Diagnosis *diagnosis)
{
    Session *session = diagnosis->session;
    if (recorder_is_due(diagnosis->recorder)) {
        session->own_time_kind = COST_BASE;
        diagnosis->sampling_due_ns = recorder_step(diagnosis->recorder);
        inquiry_step(diagnosis->inquiry, session_now_ns(session));
        session_settle(session);
    }
    session->own_time_kind = COST_PROBES;
    int64_t probes_due_ns = diagnosis->confinement ? confinement_step(diagnosis->confinement) : run_probes(diagnosis);
    session_charge_own_time(session, COST_PROBES);
    if (session_wants_progress(session))
        show_progress(diagnosis);
    return MIN(diagnosis->sampling_due_ns, probes_due_ns);
}

static void conclude(const Diagnosis *diagnosis)
{
    Session *session = diagnosis->session;
    recorder_stop(diagnosis->recorder);
    if (diagnosis->meter)
        meter_finish(diagnosis->meter);
    visit_end(session);
    report_counts(diagnosis);
    if (diagnosis->confinement)
        confinement_finish(diagnosis->confinement);
    inquiry_finish(diagnosis->inquiry, session->wall_ns);
    conclusion_add_to_draft(diagnosis->inquiry);
    if (value_string(draft_get(session->draft, "hints"))) {
        unsigned started;
        unsigned pruned;
        search_count_hinted(diagnosis->inquiry->search, &started, &pruned);
        draft_set_integer(session->draft, "hints_started", started);
        draft_set_integer(session->draft, "hints_pruned", pruned);
    }
    uint64_t named_late = scribe_finish(recorder_scribe(diagnosis->recorder));
    if ((double)named_late > TELLING_LATE_NAMES * session->draft->samples->len)
        conclusion_reach_again(session->catalog);
}

static bool prepare(Diagnosis *diagnosis, const RecordOptions *sampling, const DiagnoseOptions *options, GError **error)
{
    Session *session = diagnosis->session;
    diagnosis->recorder = recorder_new(session, sampling, SAMPLING_BUDGET_SHARE, error);
    if (!diagnosis->recorder)
        return false;
    diagnosis->meter = !options->within || options->slower_than_ns ? meter_new(session, &diagnosis->no_meter) : NULL;
    if (options->slower_than_ns && diagnosis->no_meter)
        return fail(error, SONDE_ERROR_FAILED, "--slower-than needs probes: %s", diagnosis->no_meter->message);
    if (diagnosis->meter)
        meter_price_watching(diagnosis->meter);
    Scribe *scribe = recorder_scribe(diagnosis->recorder);
    recorder_seek_holders(diagnosis->recorder);
    if (options->within)
        diagnosis->confinement = confinement_new(session, scribe, diagnosis->inquiry, options->within,
                                                 options->slower_than_ns, diagnosis->meter);
    else
        scribe_listen(scribe, add_evidence, diagnosis->inquiry);
    draft_set_text(session->draft, "strategy", strategy_names[options->strategy]);
    session_begin(session, LOAN_NS);
    return target_start(session->target, error);
}

bool diagnose_run(Session *session, const RecordOptions *sampling, const DiagnoseOptions *options, GError **error)
{
    if (options->hints)
        hints_bind(options->hints, session->draft);
    g_autoptr(Inquiry) inquiry = inquiry_new(session->catalog, options->strategy, options->within != NULL,
                                             options->hints ? hints_look_up : NULL, options->hints);
    Diagnosis diagnosis = {session, inquiry, .gauges = g_ptr_array_new()};
    bool started = prepare(&diagnosis, sampling, options, error);
    if (started) {
        while (session_sleep(session, step(&diagnosis), -1)) {
        }
        conclude(&diagnosis);
    }
    g_clear_pointer(&diagnosis.meter, meter_free);
    g_clear_pointer(&diagnosis.confinement, confinement_free);
    g_clear_pointer(&diagnosis.recorder, recorder_free);
    g_clear_error(&diagnosis.no_meter);
    g_ptr_array_unref(diagnosis.gauges);
    return started;
}
