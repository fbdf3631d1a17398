#include "profile/totals.h"

#include "base/scoped.h"
#include "profile/draft_rows.h"
#include "profile/tree_order.h"

static void tally_add(Tally *tally, const SampleRow *sample)
{
    tally->samples++;
    if (sample->state == THREAD_RUNNING)
        tally->self_ns += sample->weight_ns;
    else
        tally->wait_ns += sample->weight_ns;
}

static void totals_add_samples(Totals *totals, const Draft *draft)
{
    EACH_ITEM (SampleRow, sample, draft->samples) {
        tally_add(&totals->contexts[sample->context], sample);
        tally_add(&totals->functions[draft_context_key(draft, sample->context)->function], sample);
        totals->waits_sampled |= sample->state != THREAD_RUNNING || draft_thread_of(draft, sample->context)->name;
    }
}

/* Children have higher ids than their parents, so one backward pass finishes each subtree before it is needed. */
static void totals_add_subtrees(Totals *totals, const Draft *draft)
{
    for (ContextId id = draft->contexts->len; id > 0; id--) {
        Tally *tally = &totals->contexts[id];
        tally->total_ns += tally->self_ns;
        totals->contexts[draft_context_key(draft, id)->parent].total_ns += tally->total_ns;
    }
}

static ContextId parent_of(ContextId context, const void *draft)
{
    return draft_context_key(draft, context)->parent;
}

/* A function's total is the sum over its outermost contexts. In depth-first order, any other lies under the latest. */
static void totals_add_outermost(Totals *totals, const Draft *draft)
{
    g_auto(TreeOrder) order = tree_order_make(draft->contexts->len, parent_of, draft);
    g_autofree ContextId *outermost = g_new0(ContextId, draft->functions->len + 1);
    for (uint32_t place = 1; place <= draft->contexts->len; place++) {
        ContextId id = order.in_order[place];
        FunctionId function = draft_context_key(draft, id)->function;
        if (!outermost[function] || !tree_order_holds(&order, outermost[function], id)) {
            totals->functions[function].total_ns += totals->contexts[id].total_ns;
            outermost[function] = id;
        }
    }
}

Totals totals_compute(const Draft *draft)
{
    Totals totals = {
        .contexts = g_new0(Tally, draft->contexts->len + 1),
        .functions = g_new0(Tally, draft->functions->len + 1),
        .sampled = draft->samples->len > 0,
    };
    totals_add_samples(&totals, draft);
    totals_add_subtrees(&totals, draft);
    totals_add_outermost(&totals, draft);
    return totals;
}

void totals_clear(Totals *totals)
{
    g_free(totals->contexts);
    g_free(totals->functions);
}
