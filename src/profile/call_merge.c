#include "profile/call_merge.h"

#include "base/join.h"
#include "profile/draft_rows.h"

struct CallMerger {
    Draft *draft;
    /* Of double, by id. */
    GArray *module_runs;   /* that had the module */
    GArray *function_runs; /* that probed the function */
    GArray *covered_calls; /* the function's, in the runs that timed any */
};

CallMerger *call_merger_new(Draft *draft)
{
    CallMerger merger = {draft, g_array_new(FALSE, TRUE, sizeof(double)), g_array_new(FALSE, TRUE, sizeof(double)),
                         g_array_new(FALSE, TRUE, sizeof(double))};
    return g_memdup2(&merger, sizeof merger);
}

void call_merger_free(CallMerger *merger)
{
    g_array_unref(merger->module_runs);
    g_array_unref(merger->function_runs);
    g_array_unref(merger->covered_calls);
    g_free(merger);
}

static double *sum_at(GArray *sums, uint32_t id)
{
    return &g_array_index(g_array_set_size(sums, MAX(sums->len, id + 1)), double, id);
}

static double add_measured(double a, double b)
{
    return isnan(a) ? b : isnan(b) ? a : a + b;
}

static bool is_timed(const CallFigures *figures)
{
    return figures->calls_timed > 0;
}

/* The quantiles come from the histograms, at the end. */
static CallFigures add_times(const CallFigures *sum, double covered_calls, const CallFigures *part)
{
    if (!is_timed(sum) || !is_timed(part))
        return is_timed(sum) ? *sum : *part;
    CallFigures both = call_figures_unmeasured();
    both.calls_timed = sum->calls_timed + part->calls_timed;
    both.total_ns = sum->total_ns + part->total_ns;
    both.mean_ns = sum->mean_ns + (part->mean_ns - sum->mean_ns) * part->calls / fmax(covered_calls + part->calls, 1);
    both.min_ns = fmin(sum->min_ns, part->min_ns);
    both.max_ns = fmax(sum->max_ns, part->max_ns);
    return both;
}

static CallFigures add_figures(const CallFigures *sum, double covered_calls, const CallFigures *part)
{
    CallFigures both = add_times(sum, covered_calls, part);
    both.calls = add_measured(sum->calls, part->calls);
    both.exact = sum->exact && part->exact;
    both.inlined_too = sum->inlined_too || part->inlined_too;
    both.calls_seen = add_measured(sum->calls_seen, part->calls_seen);
    both.coverage = fmin(sum->coverage, part->coverage);
    return both;
}

static void add_function(const CallMerger *merger, FunctionId id, const CallFigures *part, double runs)
{
    const CallFigures *sum = draft_function_row(merger->draft, id)->figures;
    double *covered_calls = sum_at(merger->covered_calls, id);
    CallFigures both = sum ? add_figures(sum, *covered_calls, part) : *part;
    draft_set_function_calls(merger->draft, id, &both);
    *covered_calls += is_timed(part) ? part->calls : 0;
    *sum_at(merger->function_runs, id) += runs;
}

void call_merger_add(CallMerger *merger, const Draft *part, double runs, const ModuleId *modules,
                     const FunctionId *functions)
{
    for (ModuleId id = 1; id <= part->modules->len; id++)
        *sum_at(merger->module_runs, modules[id]) += runs;
    for (FunctionId id = 1; id <= part->functions->len; id++)
        if (draft_function_row(part, id)->figures)
            add_function(merger, functions[id], draft_function_row(part, id)->figures, runs);
    EACH_ITEM (LatencyRow, bar, part->latencies)
        draft_add_latency(merger->draft, functions[bar->function], bar->from_ns, bar->to_ns, bar->calls);
}

/* A function that only some of the runs of its module probed is like one that was probed for part of a run. */
static void scale_calls(const CallMerger *merger, FunctionId id)
{
    const FunctionRow *row = draft_function_row(merger->draft, id);
    double share = *sum_at(merger->function_runs, id) / *sum_at(merger->module_runs, row->module);
    if (share < 1) {
        row->figures->exact = false;
        row->figures->coverage *= share;
        row->figures->calls /= share;
    }
}

/* The calls of the runs that timed a function stand for all. */
static double time_scale(const CallMerger *merger, FunctionId id)
{
    double covered_calls = *sum_at(merger->covered_calls, id);
    return covered_calls > 0 ? draft_function_row(merger->draft, id)->figures->calls / covered_calls : 1;
}

static int compare_bars(const void *a, const void *b)
{
    const LatencyRow *left = a;
    const LatencyRow *right = b;
    return COMPARE(left->function, right->function) ?: COMPARE(left->from_ns, right->from_ns);
}

static void find_quantiles(const Draft *draft)
{
    g_autofree double *all = g_new0(double, draft->functions->len + 1);
    g_autofree double *below = g_new0(double, draft->functions->len + 1);
    EACH_ITEM (LatencyRow, bar, draft->latencies)
        all[bar->function] += bar->calls;
    EACH_ITEM (LatencyRow, bar, draft->latencies) {
        CallFigures *figures = draft_function_row(draft, bar->function)->figures;
        double share = (below[bar->function] += bar->calls) / all[bar->function];
        if (!figures)
            continue;
        double ns = fmin(fmax((bar->from_ns + bar->to_ns) / 2, figures->min_ns), figures->max_ns);
        figures->p50_ns = isnan(figures->p50_ns) && share >= 0.5 ? ns : figures->p50_ns;
        figures->p90_ns = isnan(figures->p90_ns) && share >= 0.9 ? ns : figures->p90_ns;
        figures->p99_ns = isnan(figures->p99_ns) && share >= 0.99 ? ns : figures->p99_ns;
    }
}

void call_merger_finish(CallMerger *merger)
{
    Draft *draft = merger->draft;
    for (FunctionId id = 1; id <= draft->functions->len; id++) {
        CallFigures *figures = draft_function_row(draft, id)->figures;
        if (figures) {
            scale_calls(merger, id);
            figures->total_ns *= time_scale(merger, id);
        }
    }
    JOIN_ALIKE(LatencyRow, draft->latencies, compare_bars, calls);
    EACH_ITEM (LatencyRow, bar, draft->latencies)
        bar->calls *= time_scale(merger, bar->function);
    find_quantiles(draft);
}
