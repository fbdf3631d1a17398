#include "base/scoped.h"
#include "profile/draft_rows.h"
#include "report/words.h"
#include "search/explanation.h"
#include "search/prose.h"

typedef struct {
    Prose prose;
    const Catalog *catalog;
    const Evidence *evidence;
    const Finding *finding;
    double ns; /* of the finding, by the evidence */
    Breakdown breakdown;
} Explanation;

static bool has_symbol(FunctionId id, void *catalog)
{
    return catalog_has_name(catalog, id);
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
    const Inquiry *inquiry = explanation->prose.inquiry;
    FunctionId id = explanation->finding->function;
    if (!draft_module_of(inquiry->draft, id)) {
        g_string_append(explanation->prose.text,
                        catalog_is_stand_in(explanation->catalog, id, STAND_IN_KERNEL)
                            ? "starting and ending processes"
                            : "generated code, or other code outside any function\nfor names, have its compiler write "
                              "/tmp/perf-PID.map: node --perf-basic-prof, or jcmd PID Compiler.perfmap");
        return;
    }
    /* A count would take in the calls from elsewhere too; and without the binary there was no probe. */
    if (inquiry->is_confined || !catalog_function(explanation->catalog, id))
        return;
    if (!study || isnan(call_ns)) {
        g_string_append(explanation->prose.text, study && study->is_impossible
                                                     ? "its calls can't be counted"
                                                     : "the run ended before its calls could be counted");
        return;
    }
    FindingRow *row = &explanation->prose.row;
    row->ns_per_call = call_ns;
    row->calls_per_s = explanation->ns / call_ns * SECONDS / (double)wall_ns;
    if (isinf(call_ns)) {
        g_string_append_printf(explanation->prose.text, "very few, long calls: none began in %s of its time",
                               text_duration(study->time.total_ns).text);
        return;
    }
    const char *kind = call_ns < CHEAP_CALL_NS   ? "many cheap calls, "
                       : call_ns >= DEAR_CALL_NS ? "few dear calls, "
                                                 : "called ";
    g_string_append_printf(explanation->prose.text, "%sabout %s at %s each", kind,
                           text_rate(to_two_digits(row->calls_per_s)).text, text_duration(to_two_digits(call_ns)).text);
}

static void append_portions(const Explanation *explanation, const GArray *portions)
{
    guint listed = 0;
    for (; listed < MIN(portions->len, LISTED); listed++) {
        const Portion *portion = portion_at(portions, listed);
        if (listed > 0 && portion->ns < WORTH_NAMING * explanation->ns)
            break;
        g_string_append(explanation->prose.text, listed ? ", " : "");
        if (portion->place.function == explanation->finding->function)
            g_string_append(explanation->prose.text, "its own code");
        else if (portion->place.function == PROGRAM)
            g_string_append(explanation->prose.text, "the root of its stack");
        else
            prose_add_name(&explanation->prose, portion->place.function);
        if (portions->len > 1)
            g_string_append_printf(explanation->prose.text, " (%s)",
                                   prose_share(&explanation->prose, portion->ns).text);
    }
    if (listed < portions->len)
        g_string_append_printf(explanation->prose.text, " and %u more", portions->len - listed);
}

static void explain_callees(const Explanation *explanation)
{
    const GArray *callees = explanation->breakdown.callees;
    const Portion *greatest = portion_at(callees, 0);
    if (greatest->place.function != explanation->finding->function || greatest->ns < NEARLY_ALL * explanation->ns) {
        g_string_append(explanation->prose.text, "\nspent in ");
        append_portions(explanation, callees);
    }
    double total_ns = evidence_function(explanation->evidence, explanation->finding->function)->time.total_ns;
    if (explanation->ns < NEARLY_ALL * total_ns)
        g_string_append_printf(explanation->prose.text, "\nthat is its own time; with its callees it takes %s",
                               prose_share(&explanation->prose, total_ns).text);
}

static void explain_callers(const Explanation *explanation)
{
    const GArray *callers = explanation->breakdown.callers;
    const Portion *greatest = portion_at(callers, 0);
    if (callers->len == 1 && greatest->place.function == PROGRAM)
        return;
    if (callers->len > LISTED && greatest->ns < explanation->ns / LISTED) {
        g_string_append_printf(explanation->prose.text, "\nspread over %u callers, none above %s: the first is ",
                               callers->len, prose_share(&explanation->prose, greatest->ns).text);
        prose_add_name(&explanation->prose, greatest->place.function);
    } else {
        g_string_append(explanation->prose.text, "\ncalled from ");
        append_portions(explanation, callers);
    }
    /* In stripped code, the nearest name is the best clue to what it does. */
    const Portion *landmark = portion_at(explanation->breakdown.ancestors, 0);
    if (greatest->place.function != PROGRAM && !has_symbol(greatest->place.function, (void *)explanation->catalog) &&
        landmark->place.function != PROGRAM) {
        g_string_append(explanation->prose.text,
                        landmark->ns < NEARLY_ALL * explanation->ns ? "; most often under " : "; under ");
        prose_add_name(&explanation->prose, landmark->place.function);
    }
}

typedef struct {
    OwnLines own;
    double ns;
} HotLine;

static void add_to_line(GArray *lines, HotLine new_line)
{
    EACH_ITEM (HotLine, line, lines) {
        if (is_same_line(&line->own.inner, &new_line.own.inner) &&
            is_same_line(&line->own.outer, &new_line.own.outer)) {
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
        OwnLines own = prose_own_lines(&explanation->prose, portion->place);
        if (own.inner.file)
            add_to_line(lines, (HotLine){own, portion->ns});
    }
    HotLine hottest = {0};
    EACH_ITEM (HotLine, line, lines)
        hottest = line->ns > hottest.ns ? *line : hottest;
    return hottest;
}

static void explain_hottest_line(Explanation *explanation)
{
    GString *text = explanation->prose.text;
    HotLine hottest = find_hottest_line(explanation);
    const Draft *draft = explanation->prose.inquiry->draft;
    FunctionId id = explanation->finding->function;
    uint64_t entry_addr = draft_function_row(draft, id)->entry_addr;
    if (hottest.ns > 0) {
        explanation->prose.row.file = hottest.own.inner.file;
        explanation->prose.row.line = hottest.own.inner.line;
        g_string_append(text, "\nhottest line ");
        prose_add_source(&explanation->prose, &hottest.own.inner);
        g_string_append_printf(text, " (%s)", prose_share(&explanation->prose, hottest.ns).text);
    } else if (entry_addr) {
        const Portion *portion = portion_at(explanation->breakdown.offsets, 0);
        g_string_append(text, "\nhottest instruction ");
        append_printable(text, draft_module_of(draft, id)->name);
        g_string_append_printf(text, "+0x%" G_GINT64_MODIFIER "x (%s)", entry_addr + portion->place.offset,
                               prose_share(&explanation->prose, portion->ns).text);
    }
    if (hottest.own.inner.function && !is_same_line(&hottest.own.inner, &hottest.own.outer)) {
        g_autofree char *name = name_fit(hottest.own.inner.function, NAME_WIDTH);
        g_string_append_printf(text, ", in %s, inlined at ", name);
        if (hottest.own.between.file) {
            prose_add_source(&explanation->prose, &hottest.own.between);
            g_string_append(text, " < ");
        }
        prose_add_source(&explanation->prose, &hottest.own.outer);
    }
}

static void add_call_figures(const Explanation *explanation, const CallStudy *study, int64_t wall_ns)
{
    CallFigures figures = call_figures_unmeasured();
    figures.calls_seen = (double)study->totals.calls;
    figures.coverage = fmin(study->totals.covered_ns / (double)wall_ns, 1);
    if (isfinite(explanation->prose.row.ns_per_call))
        figures.calls = fmax(round(explanation->ns / explanation->prose.row.ns_per_call), figures.calls_seen);
    figures.inlined_too = source_function_is_inlined_too(catalog_function(explanation->catalog, study->function));
    draft_set_function_calls(explanation->prose.inquiry->draft, study->function, &figures);
}

/* Its share of the CPU time and the CPU time's share of the whole each have an error of their own. */
static Prose begin_scaled(const Inquiry *inquiry, const Finding *finding)
{
    Prose prose = prose_begin(inquiry, HYPOTHESIS_CPU, finding->share, finding->found_at_ns);
    Share cpu = share_of(picture_ns(&inquiry->picture, HYPOTHESIS_CPU), inquiry->picture.whole);
    prose.row.share *= cpu.value;
    prose.row.share_error = hypot(prose.row.share_error * cpu.value, finding->share.value * share_error(cpu));
    prose.row.function = finding->function;
    prose.whole_ns = inquiry->searched.evidence->all.ns / cpu.value;
    return prose;
}

static double compared_ns(const Inquiry *inquiry, const Finding *finding)
{
    const Evidence *evidence = inquiry->compared.evidence;
    if (finding->function >= evidence->functions->len)
        return 0;
    TimeSpent time = evidence_function(evidence, finding->function)->time;
    return finding->is_own_time ? time.own_ns : time.total_ns;
}

void explain_cpu_finding(const Inquiry *inquiry, const Finding *finding, int64_t wall_ns)
{
    const Evidence *evidence = inquiry->searched.evidence;
    const CallStudy *study = search_study_of(inquiry->search, finding->function);
    g_auto(Breakdown) breakdown = finding_break_down(finding, evidence, has_symbol, inquiry->catalog);
    Explanation explanation = {begin_scaled(inquiry, finding),          inquiry->catalog, evidence, finding,
                               finding->share.value * evidence->all.ns, breakdown};
    explain_calls(&explanation, study, wall_ns);
    explain_callees(&explanation);
    explain_callers(&explanation);
    explain_hottest_line(&explanation);
    prose_explain_loop(&explanation.prose, breakdown.offsets, search_test_of(inquiry->search, finding->function)->id);
    g_autoptr(GArray) charges =
        charges_select(inquiry->picture.charges[HYPOTHESIS_CPU], (Selection){.function = finding->function});
    if (finding->is_own_time)
        prose_explain_machine(&explanation.prose, charges);
    prose_compare(&explanation.prose, explanation.ns, compared_ns(inquiry, finding));
    if (study && study->totals.covered_ns > 0 && !study->is_impossible)
        add_call_figures(&explanation, study, wall_ns);
    prose_end(&explanation.prose);
}
