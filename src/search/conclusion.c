#include "search/conclusion.h"

#include "base/scoped.h"
#include "report/words.h"
#include "search/explanation.h"

/* With fewer, a function at twice the threshold could have gone unnoticed. */
#define LEAST_SAMPLES_FOR_FLAT 100
#define MOSTLY_WAITING_SHARE 0.5
#define LEAST_WAIT_NS (100 * MILLISECONDS)

static void begin_note(GString *notes)
{
    g_string_append(notes, notes->len ? "\n" : "");
}

static void note_waiting(const Session *session, GString *notes)
{
    TargetUsage usage = target_usage(session->target);
    int64_t cpu_ns = usage.user_ns + usage.system_ns;
    double share = (double)cpu_ns / (double)session->wall_ns;
    if (share >= MOSTLY_WAITING_SHARE || session->wall_ns - cpu_ns < LEAST_WAIT_NS)
        return;
    begin_note(notes);
    g_string_append_printf(notes, "The program was off the CPU for %s of the run. This search explains only CPU time.",
                           text_percent(1 - share).text);
}

static bool is_finding(const GArray *findings, FunctionId function)
{
    EACH_ITEM (Finding, finding, findings)
        if (finding->function == function)
            return true;
    return false;
}

static void note_near_miss(const Session *session, const Evidence *evidence, const GArray *findings, GString *notes)
{
    FunctionId nearest = PROGRAM;
    for (FunctionId id = 1; id < evidence->functions->len; id++)
        if (evidence_function(evidence, id)->time.own_ns > evidence_function(evidence, nearest)->time.own_ns &&
            !is_finding(findings, id))
            nearest = id;
    Share share = share_of(evidence_function(evidence, nearest)->time.own_ns, evidence->all);
    if (share.value < THRESHOLD)
        return;
    g_autofree char *name = name_fit(catalog_name(session->catalog, nearest), NAME_WIDTH_IN_LINE);
    begin_note(notes);
    g_string_append_printf(
        notes, "%s took %s ±%.0f, but %s.", name, text_percent(share.value).text, share_error(share) * 100,
        share_verdict(share) == VERDICT_TRUE ? "its callers are too small to lead there; use --strategy deep"
                                             : "it needs a longer run to tell whether that is chance");
}

static void note_missing_names(const Session *session, const GArray *findings, GString *notes)
{
    EACH_ITEM (Finding, finding, findings) {
        const Function *function = catalog_function(session->catalog, finding->function);
        if (function && !function->has_symbol && !function->is_plt) {
            begin_note(notes);
            append_printable(notes, module_name(function->module));
            g_string_append(notes, " is stripped, so some functions go by their addresses. Install its debug symbols "
                                   "for names and lines.");
            return;
        }
    }
}

void conclusion_add_to_draft(const Session *session, const Evidence *evidence, const Search *search)
{
    const GArray *findings = search_findings(search);
    EACH_ITEM (Finding, finding, findings)
        explanation_add_to_draft(session, evidence, finding, search_study_of(search, finding->function));
    history_add_to_draft(search_history(search), session->draft, session->wall_ns);

    bool is_too_short = findings->len == 0 && share_of(0, evidence->all).samples < LEAST_SAMPLES_FOR_FLAT;
    draft_set_real(session->draft, "threshold", THRESHOLD);
    draft_set_text(session->draft, "conclusion", findings->len ? "bottlenecks" : is_too_short ? "too_short" : "flat");
    g_autoptr(GString) notes = g_string_new(NULL);
    note_waiting(session, notes);
    if (!is_too_short)
        note_near_miss(session, evidence, findings, notes);
    note_missing_names(session, findings, notes);
    if (notes->len > 0)
        draft_set_text(session->draft, "conclusion_note", notes->str);
}
