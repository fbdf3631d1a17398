#include "digest/phase_labels.h"

#include "base/scoped.h"
#include "profile/draft_rows.h"

/* Of two functions that set a phase apart about as well, the outer says more of what it is for. */
#define DEPTH_HANDICAP 0.002
#define LEAST_LEAD 0.15
#define LARGE_SHARE 0.4
#define SYSTEM_HANDICAP 0.5
#define NAMELESS_HANDICAP 0.8

typedef struct {
    double total_ns;
    double depth_ns; /* its outermost frame's, weighted by time */
    guint counted_sample;
} Presence;

/* By function, over the samples of one phase or, for 0, of all. Index 0 has the sum. */
static Presence *measure_presence(const Draft *draft, const uint32_t *depths, uint32_t phase)
{
    Presence *presence = g_new0(Presence, draft->functions->len + 1);
    for (SampleId id = 1; id <= draft->samples->len; id++) {
        const SampleRow *sample = draft_sample_row(draft, id);
        if (phase && sample->phase != phase)
            continue;
        presence[0].total_ns += (double)sample->weight_ns;
        for (ContextId at = sample->context; at; at = draft_context_key(draft, at)->parent) {
            Presence *function = &presence[draft_context_key(draft, at)->function];
            if (function->counted_sample == id)
                continue;
            function->counted_sample = id;
            function->total_ns += (double)sample->weight_ns;
            function->depth_ns += (double)sample->weight_ns * depths[at];
        }
    }
    return presence;
}

static double handicap(const Draft *draft, FunctionId function)
{
    const FunctionRow *row = draft_function_row(draft, function);
    return (row->is_system ? SYSTEM_HANDICAP : 1) * (strstr(row->name, "+0x") ? NAMELESS_HANDICAP : 1);
}

/* A phase that nothing sets apart, such as a lone one, goes by the innermost function that has much of it. */
static double distinction(const Presence *own, const Presence *all, FunctionId function)
{
    double share = own[function].total_ns / own[0].total_ns;
    double depth = own[function].depth_ns / own[function].total_ns;
    double others_ns = all[0].total_ns - own[0].total_ns;
    double lead = others_ns < 1 ? 0 : share - (all[function].total_ns - own[function].total_ns) / others_ns;
    if (lead >= LEAST_LEAD)
        return lead / (1 + DEPTH_HANDICAP * depth);
    return LEAST_LEAD / 4 * (share > LARGE_SHARE ? 1 + depth / (depth + 1) : share);
}

static FunctionId choose_function(const Draft *draft, const Presence *own, const Presence *all, const bool *is_taken)
{
    FunctionId best = 0;
    double most = -INFINITY;
    for (FunctionId function = 1; function <= draft->functions->len; function++) {
        if (own[function].total_ns == 0 || (is_taken[function] && draft_function_row(draft, function)->module))
            continue;
        double score = distinction(own, all, function) * handicap(draft, function);
        if (score > most) {
            most = score;
            best = function;
        }
    }
    return best;
}

void phases_label(Draft *draft)
{
    if (draft->phases->len == 0)
        return;
    g_autofree uint32_t *depths = g_new0(uint32_t, draft->contexts->len + 1);
    for (ContextId id = 1; id <= draft->contexts->len; id++)
        depths[id] = depths[draft_context_key(draft, id)->parent] + 1;
    g_autofree Presence *all = measure_presence(draft, depths, 0);
    g_autofree bool *is_taken = g_new0(bool, draft->functions->len + 1);
    uint32_t number = 0;
    EACH_ITEM (PhaseRow, phase, draft->phases) {
        g_autofree Presence *own = measure_presence(draft, depths, ++number);
        phase->function = choose_function(draft, own, all, is_taken);
        phase->label =
            phase->function ? draft_function_row(draft, phase->function)->name : draft_intern(draft, "[idle]");
        is_taken[phase->function] = true;
    }
}
