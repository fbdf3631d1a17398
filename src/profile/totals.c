#include "profile/totals.h"

#include "profile/draft_rows.h"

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
    for (guint i = 0; i < draft->samples->len; i++) {
        const SampleRow *sample = &g_array_index(draft->samples, SampleRow, i);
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

/* A function's total is the sum over its outermost contexts: those that a depth-first walk enters while the function
 * is not on the path. The walk uses up the lists of children, and so needs no stack. */
static void totals_add_outermost(Totals *totals, const Draft *draft)
{
    g_autofree ContextId *next_child = g_new0(ContextId, draft->contexts->len + 1);
    g_autofree ContextId *next_sibling = g_new0(ContextId, draft->contexts->len + 1);
    g_autofree uint32_t *times_on_path = g_new0(uint32_t, draft->functions->len + 1);
    for (ContextId id = 1; id <= draft->contexts->len; id++) {
        ContextId parent = draft_context_key(draft, id)->parent;
        next_sibling[id] = next_child[parent];
        next_child[parent] = id;
    }
    for (ContextId at = 0; at || next_child[at];) {
        ContextId child = next_child[at];
        const ContextKey *key = draft_context_key(draft, child ? child : at);
        if (child) {
            next_child[at] = next_sibling[child];
            if (times_on_path[key->function]++ == 0)
                totals->functions[key->function].total_ns += totals->contexts[child].total_ns;
            at = child;
        } else {
            times_on_path[key->function]--;
            at = key->parent;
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
