#include "search/conclusion.h"

#include "base/clock.h"
#include "base/scoped.h"
#include "base/text.h"
#include "profile/draft_rows.h"
#include "report/words.h"
#include "search/explanation.h"

/* With fewer, a function at twice the threshold could have gone unnoticed. */
#define LEAST_SAMPLES_FOR_FLAT 100

/* Less work than this, as a share of one thread's time, says nothing about why a program is slow. */
#define IDLE_SHARE 0.02
#define LEAST_IDLE_NS (100 * MILLISECONDS)

/* A saved row of a long wait no longer says how often it was looked at. */
#define SAVED_GRAIN_NS (10 * MILLISECONDS)

static void begin_note(GString *notes)
{
    g_string_append(notes, notes->len ? "\n" : "");
}

static bool is_finding(const Draft *draft, FunctionId function)
{
    EACH_ITEM (FindingRow, finding, draft->findings)
        if (finding->function == function)
            return true;
    return false;
}

static void note_near_miss(const Inquiry *inquiry, GString *notes)
{
    const Evidence *evidence = inquiry->searched.evidence;
    FunctionId nearest = PROGRAM;
    for (FunctionId id = 1; id < evidence->functions->len; id++)
        if (evidence_function(evidence, id)->time.own_ns > evidence_function(evidence, nearest)->time.own_ns &&
            !is_finding(inquiry->draft, id))
            nearest = id;
    Share share = share_of(evidence_function(evidence, nearest)->time.own_ns, evidence->all);
    double scale = inquiry_cpu_share(inquiry);
    if (share.value * scale < THRESHOLD)
        return;
    g_autofree char *name = name_fit(catalog_name(inquiry->catalog, nearest), NAME_WIDTH_IN_LINE);
    begin_note(notes);
    g_string_append_printf(notes, "%s took %s ±%.0f, but %s.", name, text_percent(share.value * scale).text,
                           share_error(share) * scale * 100,
                           share_verdict(share) == VERDICT_TRUE
                               ? "its callers are too small to lead there; use --strategy deep"
                               : "it needs a longer run to tell whether that is chance");
}

static void note_kernel_time(const Picture *picture, GString *notes)
{
    double share = share_of(picture->kernel_ns, picture->whole).value;
    if (share < THRESHOLD)
        return;
    begin_note(notes);
    g_string_append_printf(notes, "About %s was in the kernel, and so in no finding; use --sampler ptrace to see it.",
                           text_percent(share).text);
}

static void note_missing_names(const Inquiry *inquiry, GString *notes)
{
    EACH_ITEM (FindingRow, finding, inquiry->draft->findings) {
        const ModuleRow *module = draft_module_of(inquiry->draft, finding->function);
        if (module && !catalog_has_name(inquiry->catalog, finding->function)) {
            begin_note(notes);
            append_printable(notes, module->name);
            g_string_append(notes, " is stripped, so some functions go by their addresses. Install its debug symbols, "
                                   "or use sonde symbolize, for names and lines.");
            return;
        }
    }
}

static int compare_greatest_share(const void *a, const void *b)
{
    return COMPARE(((const FindingRow *)b)->share, ((const FindingRow *)a)->share);
}

static void add_findings(const Inquiry *inquiry, int64_t wall_ns)
{
    g_auto(Picture) compared = picture_take(&inquiry->compared.tolls, true);
    EACH_ITEM (Finding, finding, search_findings(inquiry->search))
        explain_cpu_finding(inquiry, finding, wall_ns);
    EACH_ITEM (WaitFinding, finding, wait_search_findings(inquiry->waits))
        explain_wait_finding(inquiry, finding, &compared);
    g_array_sort(inquiry->draft->findings, compare_greatest_share);
}

static void add_shares(const Inquiry *inquiry)
{
    const Picture *picture = &inquiry->picture;
    for (Hypothesis kind = HYPOTHESIS_CPU; kind < HYPOTHESIS_COUNT; kind++) {
        g_autofree char *key = g_strconcat("share_", hypothesis_names[kind], NULL);
        double ns = picture_ns(picture, kind) + (kind == HYPOTHESIS_CPU ? picture->kernel_ns : 0);
        draft_set_real(inquiry->draft, key, ns / picture->whole.ns);
    }
    unsigned idle_threads = 0;
    EACH_POINTER (ThreadRow, thread, inquiry->draft->threads)
        idle_threads += thread->is_idle;
    draft_set_integer(inquiry->draft, "searched_ns", llround(picture->whole.ns));
    draft_set_integer(inquiry->draft, "idle_ns", llround(picture->idle_ns));
    draft_set_integer(inquiry->draft, "threads_idle", idle_threads);
}

void conclusion_add_to_draft(const Inquiry *inquiry)
{
    Draft *draft = inquiry->draft;
    const Picture *picture = &inquiry->picture;
    int64_t wall_ns = (int64_t)fmax(value_number(draft_get(draft, "wall_ns")), 1);
    g_array_set_size(draft->findings, 0);
    g_array_set_size(draft->experiments, 0);
    g_array_set_size(draft->refinements, 0);
    bool is_idle = picture->idle_ns >= LEAST_IDLE_NS && picture->whole.ns < IDLE_SHARE * (double)wall_ns;
    if (!is_idle)
        add_findings(inquiry, wall_ns);
    history_add_to_draft(search_history(inquiry->search), draft, wall_ns);
    add_shares(inquiry);

    bool is_too_short = share_of(0, picture->whole).samples < LEAST_SAMPLES_FOR_FLAT;
    draft_set_real(draft, "threshold", THRESHOLD);
    draft_set_text(draft, "conclusion",
                   draft->findings->len ? "bottlenecks"
                   : is_idle            ? "idle"
                   : is_too_short       ? "too_short"
                                        : "flat");
    g_autoptr(GString) notes = g_string_new(NULL);
    if (!is_idle && (draft->findings->len || !is_too_short))
        note_near_miss(inquiry, notes);
    if (!is_idle)
        note_kernel_time(picture, notes);
    note_missing_names(inquiry, notes);
    draft_set_text(draft, "conclusion_note", notes->len ? notes->str : NULL);
}

static bool is_in_kernel(const Catalog *catalog, const SampleRow *sample)
{
    FunctionId function = draft_context_key(catalog_draft(catalog), sample->context)->function;
    return catalog_is_stand_in(catalog, function, STAND_IN_KERNEL);
}

void conclusion_reach_again(Catalog *catalog)
{
    const Draft *draft = catalog_draft(catalog);
    bool is_confined = value_string(draft_get(draft, "within")) != NULL;
    g_autoptr(Inquiry) inquiry = inquiry_new(catalog, STRATEGY_DEEP, is_confined, NULL, NULL);
    EACH_ITEM (SampleRow, sample, draft->samples)
        if (sample->cause != CAUSE_UNSEEN || is_in_kernel(catalog, sample))
            inquiry_add(inquiry, sample, MIN(sample->weight_ns, SAVED_GRAIN_NS));
    inquiry_finish(inquiry, (int64_t)fmax(value_number(draft_get(draft, "wall_ns")), 1));
    conclusion_add_to_draft(inquiry);
}
