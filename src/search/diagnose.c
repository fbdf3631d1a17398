#include "search/diagnose.h"

#include "base/scoped.h"
#include "probe/meter.h"
#include "report/words.h"
#include "search/conclusion.h"

#define SAMPLING_BUDGET_SHARE 0.6
/* Less than the promise allows, so that even a short run stays near its budget. */
#define LOAN_NS (0.5 * MILLISECONDS)
#define BETWEEN_CHORES_NS (50 * MICROSECONDS)

const char *const strategy_names[] = {[STRATEGY_DEEP] = "deep", [STRATEGY_CALLGRAPH] = "callgraph", NULL};

static const char *const system_libraries[] = {
    "libc.so*",       "libc-2.*",      "libc.musl*", "ld-linux*",     "ld-musl*",     "ld-2.*", "libm.so*",
    "libpthread.so*", "libstdc++.so*", "libc++.so*", "libc++abi.so*", "libgcc_s.so*", "[vdso]",
};

typedef struct {
    Session *session;
    Evidence *evidence;
    Search *search;
    Recorder *recorder;
    Meter *meter; /* NULL where there can be no probes */
    GError *no_meter;
    GPtrArray *gauges; /* beside the studies that have been taken up; NULL for one that is impossible */
    uint64_t samples_searched;
} Diagnosis;

static bool is_system(FunctionId id, void *catalog)
{
    const Function *function = catalog_function(catalog, id);
    if (!function)
        return !catalog_is_stand_in(catalog, id, STAND_IN_UNKNOWN);
    for (size_t i = 0; i < G_N_ELEMENTS(system_libraries); i++)
        if (g_pattern_match_simple(system_libraries[i], module_name(function->module)))
            return true;
    return function->is_plt || function_holds(function, module_entry_addr(function->module));
}

static void add_evidence(const Place *places, size_t depth, double weight_ns, void *evidence)
{
    evidence_add(evidence, places, depth, weight_ns);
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
        CallStudy *study = g_ptr_array_index(search_studies(diagnosis->search), i);
        if (!gauge || study->is_impossible)
            continue;
        const Probe *probe = gauge->probe;
        if (probe->refusal && !probe->was_installed)
            give_up_study(diagnosis, study, probe->refusal);
        else if (probe->was_installed)
            study->totals =
                (ProbeTotals){gauge->estimate.counted, gauge->estimate.covered_ns, gauge->cost_ns, gauge->predicted_ns};
    }
}

/* Returns when to come back. */
static int64_t run_probes(const Diagnosis *diagnosis)
{
    Session *session = diagnosis->session;
    const GPtrArray *studies = search_studies(diagnosis->search);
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

static void show_progress(const Diagnosis *diagnosis)
{
    g_autoptr(GString) found = g_string_new(NULL);
    EACH_ITEM (Finding, finding, search_findings(diagnosis->search)) {
        g_autofree char *name = name_fit(catalog_name(diagnosis->session->catalog, finding->function), MODULE_WIDTH);
        g_string_append_printf(found, "%s%s %s", found->len ? ", " : "; so far: ", name,
                               text_percent(finding->share.value).text);
    }
    session_show_progress(diagnosis->session, "%s samples, %u open experiments%s",
                          text_count(diagnosis->evidence->samples).text, search_open_experiments(diagnosis->search),
                          found->str);
}

static int64_t step(Diagnosis *diagnosis)
{
    Session *session = diagnosis->session;
    int64_t sampling_due_ns = recorder_step(diagnosis->recorder);
    if (diagnosis->evidence->samples > diagnosis->samples_searched)
        search_step(diagnosis->search, session_now_ns(session));
    diagnosis->samples_searched = diagnosis->evidence->samples;
    session_settle(session);
    int64_t probes_due_ns = run_probes(diagnosis);
    session_charge_own_time(session, COST_PROBES);
    if (session_wants_progress(session))
        show_progress(diagnosis);
    return MIN(sampling_due_ns, probes_due_ns);
}

static void conclude(const Diagnosis *diagnosis)
{
    recorder_finish(diagnosis->recorder);
    if (diagnosis->meter)
        meter_finish(diagnosis->meter);
    report_counts(diagnosis);
    search_finish(diagnosis->search, diagnosis->session->wall_ns);
    conclusion_add_to_draft(diagnosis->session, diagnosis->evidence, diagnosis->search);
}

bool diagnose_run(Session *session, const RecordOptions *sampling, Strategy strategy, GError **error)
{
    g_autoptr(Recorder) recorder = recorder_new(session, sampling, SAMPLING_BUDGET_SHARE, error);
    if (!recorder)
        return false;
    Diagnosis diagnosis = {session, evidence_new(is_system, session->catalog), .recorder = recorder,
                           .gauges = g_ptr_array_new()};
    diagnosis.search = search_new(strategy, diagnosis.evidence);
    diagnosis.meter = meter_new(session, &diagnosis.no_meter);
    recorder_listen(recorder, add_evidence, diagnosis.evidence);
    draft_set_text(session->draft, "strategy", strategy_names[strategy]);

    session_begin(session, LOAN_NS);
    bool started = target_start(session->target, error);
    if (started) {
        while (session_sleep(session, step(&diagnosis), -1)) {
        }
        conclude(&diagnosis);
    }
    g_clear_pointer(&diagnosis.meter, meter_free);
    g_clear_error(&diagnosis.no_meter);
    g_ptr_array_unref(diagnosis.gauges);
    search_free(diagnosis.search);
    evidence_free(diagnosis.evidence);
    return started;
}
