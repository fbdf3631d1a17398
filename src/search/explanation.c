#include "search/explanation.h"

#include "base/scoped.h"
#include "report/words.h"

enum {
    LISTED = 3,
    NAME_WIDTH = 44,
    MAX_INLINED_FRAMES = 32,
};

#define NEARLY_ALL 0.9
#define WORTH_NAMING 0.1 /* of a finding's own time */

typedef struct {
    const Catalog *catalog;
    const Evidence *evidence;
    const Finding *finding;
    double ns; /* of the finding */
    Breakdown breakdown;
    GString *text;
    FindingRow row;
} Explanation;

static bool has_symbol(FunctionId id, void *catalog)
{
    const Function *function = catalog_function(catalog, id);
    return function && function->has_symbol;
}

static void append_name(const Explanation *explanation, FunctionId id)
{
    g_autofree char *name = name_fit(catalog_name(explanation->catalog, id), NAME_WIDTH);
    g_string_append(explanation->text, name);
}

static ShortText share_of_run(const Explanation *explanation, double ns)
{
    return text_percent(ns / explanation->evidence->all.ns);
}

static const Portion *portion_at(const GArray *portions, guint index)
{
    return &g_array_index(portions, Portion, index);
}

/* More digits would claim more than a few short counts can know. */
static double to_two_digits(double value)
{
    double unit = pow(10, floor(log10(value)) - 1);
    return round(value / unit) * unit;
}

static void explain_calls(Explanation *explanation, const CallStudy *study, int64_t wall_ns)
{
    double call_ns = study ? call_study_ns_per_call(study, explanation->finding->is_own_time) : NAN;
    if (!catalog_function(explanation->catalog, explanation->finding->function)) {
        bool is_kernel = catalog_is_stand_in(explanation->catalog, explanation->finding->function, STAND_IN_KERNEL);
        g_string_append(explanation->text,
                        is_kernel ? "starting and ending processes"
                                  : "generated code, as from a JIT compiler, or other code outside any function");
        return;
    }
    if (!study || isnan(call_ns)) {
        g_string_append(explanation->text, study && study->is_impossible
                                               ? "its calls can't be counted"
                                               : "the run ended before its calls could be counted");
        return;
    }
    FindingRow *row = &explanation->row;
    row->ns_per_call = call_ns;
    row->calls_per_s = explanation->ns / call_ns * SECONDS / (double)wall_ns;
    if (isinf(call_ns)) {
        g_string_append_printf(explanation->text, "very few, long calls: none began in %s of its time",
                               text_duration(study->time.total_ns).text);
        return;
    }
    const char *kind = call_ns < CHEAP_CALL_NS   ? "many cheap calls, "
                       : call_ns >= DEAR_CALL_NS ? "few dear calls, "
                                                 : "called ";
    g_string_append_printf(explanation->text, "%sabout %s at %s each", kind,
                           text_rate(to_two_digits(row->calls_per_s)).text, text_duration(to_two_digits(call_ns)).text);
}

static void append_portions(const Explanation *explanation, const GArray *portions)
{
    guint listed = 0;
    for (; listed < MIN(portions->len, LISTED); listed++) {
        const Portion *portion = portion_at(portions, listed);
        if (listed > 0 && portion->ns < WORTH_NAMING * explanation->ns)
            break;
        g_string_append(explanation->text, listed ? ", " : "");
        if (portion->place.function == explanation->finding->function)
            g_string_append(explanation->text, "its own code");
        else if (portion->place.function == PROGRAM)
            g_string_append(explanation->text, "no known function");
        else
            append_name(explanation, portion->place.function);
        if (portions->len > 1)
            g_string_append_printf(explanation->text, " (%s)", share_of_run(explanation, portion->ns).text);
    }
    if (listed < portions->len)
        g_string_append_printf(explanation->text, " and %u more", portions->len - listed);
}

static void explain_callees(const Explanation *explanation)
{
    const GArray *callees = explanation->breakdown.callees;
    const Portion *greatest = portion_at(callees, 0);
    if (greatest->place.function != explanation->finding->function || greatest->ns < NEARLY_ALL * explanation->ns) {
        g_string_append(explanation->text, "\nspent in ");
        append_portions(explanation, callees);
    }
    double total_ns = evidence_function(explanation->evidence, explanation->finding->function)->time.total_ns;
    if (explanation->ns < NEARLY_ALL * total_ns)
        g_string_append_printf(explanation->text, "\nthat is its own time; with its callees it takes %s",
                               share_of_run(explanation, total_ns).text);
}

static void explain_callers(const Explanation *explanation)
{
    const GArray *callers = explanation->breakdown.callers;
    const Portion *greatest = portion_at(callers, 0);
    if (callers->len == 1 && greatest->place.function == PROGRAM)
        return;
    if (callers->len > LISTED && greatest->ns < explanation->ns / LISTED) {
        g_string_append_printf(explanation->text, "\nspread over %u callers, none above %s: the first is ",
                               callers->len, share_of_run(explanation, greatest->ns).text);
        append_name(explanation, greatest->place.function);
    } else {
        g_string_append(explanation->text, "\ncalled from ");
        append_portions(explanation, callers);
    }
    /* In stripped code, the nearest name is the best clue to what it does. */
    const Portion *landmark = portion_at(explanation->breakdown.ancestors, 0);
    if (greatest->place.function != PROGRAM && !has_symbol(greatest->place.function, (void *)explanation->catalog) &&
        landmark->place.function != PROGRAM) {
        g_string_append(explanation->text,
                        landmark->ns < NEARLY_ALL * explanation->ns ? "; most often under " : "; under ");
        append_name(explanation, landmark->place.function);
    }
}

typedef struct {
    SourceFrame inner;
    SourceFrame outer; /* in the function itself */
    double ns;
} HotLine;

static bool is_same_line(const SourceFrame *a, const SourceFrame *b)
{
    return a->line == b->line && g_strcmp0(a->file, b->file) == 0;
}

static void add_to_line(GArray *lines, HotLine new_line)
{
    EACH_ITEM (HotLine, line, lines) {
        if (is_same_line(&line->inner, &new_line.inner) && is_same_line(&line->outer, &new_line.outer)) {
            line->ns += new_line.ns;
            return;
        }
    }
    g_array_append_val(lines, new_line);
}

static HotLine find_hottest_line(const Explanation *explanation)
{
    g_autoptr(GArray) lines = g_array_new(FALSE, FALSE, sizeof(HotLine));
    EACH_ITEM (Portion, portion, explanation->breakdown.offsets) {
        SourceFrame frames[MAX_INLINED_FRAMES];
        size_t count = catalog_source_frames(explanation->catalog, portion->place, frames, G_N_ELEMENTS(frames));
        if (count > 0 && frames[0].file && frames[0].line > 0)
            add_to_line(lines, (HotLine){frames[0], frames[count - 1], portion->ns});
    }
    HotLine hottest = {0};
    EACH_ITEM (HotLine, line, lines)
        hottest = line->ns > hottest.ns ? *line : hottest;
    return hottest;
}

static void append_line(GString *text, const SourceFrame *frame)
{
    g_autofree char *name = g_path_get_basename(frame->file);
    append_printable(text, name);
    g_string_append_printf(text, ":%d", frame->line);
}

static void explain_hottest_line(Explanation *explanation)
{
    GString *text = explanation->text;
    HotLine hottest = find_hottest_line(explanation);
    const Function *function = catalog_function(explanation->catalog, explanation->finding->function);
    if (hottest.ns > 0) {
        explanation->row.file = hottest.inner.file;
        explanation->row.line = hottest.inner.line;
        g_string_append(text, "\nhottest line ");
        append_line(text, &hottest.inner);
        g_string_append_printf(text, " (%s)", share_of_run(explanation, hottest.ns).text);
    } else if (function) {
        const Portion *portion = portion_at(explanation->breakdown.offsets, 0);
        g_string_append(text, "\nhottest instruction ");
        append_printable(text, module_name(function->module));
        g_string_append_printf(text, "+0x%" G_GINT64_MODIFIER "x (%s)",
                               function_entry(function) + portion->place.offset,
                               share_of_run(explanation, portion->ns).text);
    }
    if (hottest.inner.function && hottest.outer.file) {
        g_autofree char *name = name_fit(hottest.inner.function, NAME_WIDTH);
        g_string_append_printf(text, ", in %s, inlined at ", name);
        append_line(text, &hottest.outer);
    }
}

static void add_call_figures(const Session *session, const Explanation *explanation, const CallStudy *study)
{
    CallFigures figures = call_figures_unmeasured();
    figures.calls_seen = (double)study->totals.calls;
    figures.coverage = fmin(study->totals.covered_ns / (double)session->wall_ns, 1);
    if (isfinite(explanation->row.ns_per_call))
        figures.calls = fmax(round(explanation->ns / explanation->row.ns_per_call), figures.calls_seen);
    figures.inlined_too = source_function_is_inlined_too(catalog_function(session->catalog, study->function));
    draft_set_function_calls(session->draft, study->function, &figures);
}

void explanation_add_to_draft(const Session *session, const Evidence *evidence, const Finding *finding,
                              const CallStudy *study)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_auto(Breakdown) breakdown = finding_break_down(finding, evidence, has_symbol, session->catalog);
    FindingRow row = {
        .kind = "cpu",
        .function = finding->function,
        .share = finding->share.value,
        .share_error = share_error(finding->share),
        .calls_per_s = UNMEASURED,
        .ns_per_call = UNMEASURED,
        .found_at_ns = finding->found_at_ns,
    };
    Explanation explanation = {session->catalog, evidence, finding, row.share * evidence->all.ns, breakdown, text, row};
    explain_calls(&explanation, study, session->wall_ns);
    explain_callees(&explanation);
    explain_callers(&explanation);
    explain_hottest_line(&explanation);
    explanation.row.explanation = text->str;
    draft_add_finding(session->draft, &explanation.row);
    if (study && study->totals.covered_ns > 0 && !study->is_impossible)
        add_call_figures(session, &explanation, study);
}
