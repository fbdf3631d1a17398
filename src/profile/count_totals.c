/* A function's total is the sum of its outermost contexts' subtrees, unless a call out of one of those was folded.
 *
 * In A -> B -> A, the inner A's work is in the context of the outer one, and so not in B's subtree. If that edge makes
 * a quarter of A's calls, B is taken to hold a quarter of the work in A's subtree that it doesn't hold already. All the
 * contexts of B that fold into one subtree are reckoned together, so that B never gets more than the whole of A.
 *
 * Work past the limit on contexts is first shared out among its callers: see overflow.h. */
#include "profile/count_totals.h"

#include "base/scoped.h"
#include "profile/draft_rows.h"
#include "profile/overflow.h"
#include "profile/tree_order.h"

/* The recursive calls that leave a subtree. */
typedef struct {
    ContextId outermost; /* of their callees; 0 if there are none */
    double share;        /* the sum of their shares of their callees' calls */
    double work;         /* the same, with each share weighted by its callee's work */
} Escapes;

typedef struct {
    const Counts *counts;
    const Overflow *overflow;
    const uint64_t *subtree_totals;
    TreeOrder order;
    Escapes *escapes; /* by context */
} Tree;

/* One function's outermost contexts, from `first` on in their list, that lie in one subtree and fold to its top. */
typedef struct {
    ContextId top;
    guint first;
} Region;

uint64_t *counts_calls_by_context(const Counts *counts)
{
    uint64_t *calls = g_new0(uint64_t, counts->contexts->len + 1);
    for (ContextId id = 1; id <= counts->contexts->len; id++)
        calls[id] = counts_context(counts, id)->entries;
    EACH_ITEM (FoldedCall, call, counts->folded_calls)
        calls[call->callee] += call->count;
    return calls;
}

/* Children have higher ids than their parents, so one backward pass finishes each subtree before it is needed. */
uint64_t *counts_subtree_totals(const Counts *counts)
{
    uint64_t *totals = g_new0(uint64_t, counts->contexts->len + 1);
    for (ContextId id = counts->contexts->len; id > 0; id--) {
        const ContextRow *row = counts_context(counts, id);
        totals[id] += row->self_instructions;
        totals[row->key.parent] += totals[id];
    }
    return totals;
}

static ContextId parent_of(ContextId context, const void *counts)
{
    return counts_context(counts, context)->key.parent;
}

static double work_of(const Tree *tree, ContextId context)
{
    return (double)tree->subtree_totals[context] + overflow_adopted(tree->overflow, context);
}

static void escapes_add(Escapes *escapes, const Escapes *more)
{
    escapes->outermost = MIN(escapes->outermost ?: more->outermost, more->outermost);
    escapes->share += more->share;
    escapes->work += more->work;
}

/* A call is added at its caller and taken out at its callee, so a subtree's sum holds those that leave it. */
static void tree_find_escapes(Tree *tree)
{
    const Counts *counts = tree->counts;
    g_autofree uint64_t *calls = counts_calls_by_context(counts);
    Escapes *escapes = tree->escapes = g_new0(Escapes, counts->contexts->len + 1);
    EACH_ITEM (FoldedCall, call, counts->folded_calls) {
        if (call->callee == call->context || !tree_order_holds(&tree->order, call->callee, call->context))
            continue;
        /* On the way down to a fork, the first call was counted in another tree. */
        double all = (double)calls[call->callee] + (counts_context(counts, call->callee)->entries == 0);
        double share = (double)call->count / MAX(all, 1);
        Escapes escape = {call->callee, share, share * work_of(tree, call->callee)};
        escapes_add(&escapes[call->context], &escape);
        escapes[call->callee].share -= escape.share;
        escapes[call->callee].work -= escape.work;
    }
    for (ContextId id = counts->contexts->len; id > 0; id--) {
        if (escapes[id].outermost == id)
            escapes[id] = (Escapes){0};
        else if (escapes[id].outermost)
            escapes_add(&escapes[parent_of(id, counts)], &escapes[id]);
    }
}

/* The work in a region that its contexts' subtrees lack, and that ran under them all the same. */
static double region_hidden_work(const Tree *tree, ContextId top, const ContextId *contexts, guint count)
{
    double rest = work_of(tree, top);
    double share = 0;
    for (guint i = 0; i < count; i++) {
        const Escapes *escapes = &tree->escapes[contexts[i]];
        double own = work_of(tree, contexts[i]);
        rest -= own;
        if (work_of(tree, top) > own)
            share += (escapes->work - escapes->share * own) / (work_of(tree, top) - own);
    }
    return CLAMP(share, 0, 1) * MAX(rest, 0);
}

/* Subtrees nest or lie apart, so in depth-first order a region can only swallow the latest ones. */
static void regions_add(GArray *regions, const Tree *tree, ContextId context, guint index)
{
    Region region = {tree->escapes[context].outermost ?: context, index};
    while (regions->len > 0) {
        Region last = g_array_index(regions, Region, regions->len - 1);
        if (tree_order_holds(&tree->order, last.top, region.top))
            return;
        if (!tree_order_holds(&tree->order, region.top, last.top))
            break;
        region.first = last.first;
        g_array_set_size(regions, regions->len - 1);
    }
    g_array_append_val(regions, region);
}

static double hidden_work(const Tree *tree, const ContextId *outermost, guint count)
{
    g_autoptr(GArray) regions = ROWS_OF(Region);
    for (guint i = 0; i < count; i++)
        regions_add(regions, tree, outermost[i], i);
    double hidden = 0;
    for (guint i = regions->len, end = count; i-- > 0; end = g_array_index(regions, Region, i).first) {
        Region region = g_array_index(regions, Region, i);
        hidden += region_hidden_work(tree, region.top, outermost + region.first, end - region.first);
    }
    return hidden;
}

/* `places` are those of its contexts in the depth-first order. */
static void function_add_total(FunctionCounts *function, FunctionId id, const Tree *tree, Group places)
{
    g_autofree ContextId *outermost = g_new(ContextId, places.count + 1);
    guint count = 0;
    double adopted = 0;
    bool recurs = false;
    for (uint32_t i = 0; i < places.count; i++) {
        ContextId context = tree->order.in_order[places.members[i]];
        if (count > 0 && tree_order_holds(&tree->order, outermost[count - 1], context))
            continue;
        outermost[count++] = context;
        function->total_instructions += tree->subtree_totals[context];
        adopted += overflow_adopted(tree->overflow, context);
        recurs |= tree->escapes[context].outermost != 0;
        function->is_estimate |= overflow_is_called_under(tree->overflow, context);
    }
    function->is_estimate |= recurs;
    double extra = adopted - overflow_counted_twice(tree->overflow, id);
    extra += recurs ? hidden_work(tree, outermost, count) : 0;
    uint64_t room = tree->subtree_totals[0] - function->total_instructions;
    if (extra > 0)
        function->total_instructions += extra + 0.5 < (double)room ? (uint64_t)(extra + 0.5) : room;
}

static uint32_t function_at_place(uint32_t place, const void *data)
{
    const Tree *tree = data;
    return counts_context(tree->counts, tree->order.in_order[place])->key.function;
}

static void totals_add_inclusive(const CountTotals *totals, const Draft *draft)
{
    g_autofree uint64_t *subtree_totals = counts_subtree_totals(draft->counts);
    g_autoptr(Overflow) overflow = overflow_share_out(draft, subtree_totals);
    g_auto(TreeOrder) order = tree_order_make(draft->counts->contexts->len, parent_of, draft->counts);
    Tree tree = {draft->counts, overflow, subtree_totals, .order = order};
    tree_find_escapes(&tree);
    g_auto(Grouping) places =
        grouping_make(draft->counts->contexts->len, draft->functions->len, function_at_place, &tree);
    for (FunctionId id = 1; id <= draft->functions->len; id++)
        function_add_total(&totals->functions[id], id, &tree, grouping_find(&places, id));
    g_free(tree.escapes);
}

CountTotals count_totals_compute(const Draft *draft)
{
    const Counts *counts = draft->counts;
    CountTotals totals = {.functions = g_new0(FunctionCounts, draft->functions->len + 1)};
    EACH_ITEM (ContextRow, row, counts->contexts) {
        totals.functions[row->key.function].calls += row->entries;
        totals.functions[row->key.function].self_instructions += row->self_instructions;
        totals.calls += row->entries;
        totals.instructions += row->self_instructions;
    }
    EACH_ITEM (FoldedCall, call, counts->folded_calls) {
        totals.functions[counts_context(counts, call->callee)->key.function].calls += call->count;
        totals.folded_calls += call->count;
    }
    totals.calls += totals.folded_calls;
    totals_add_inclusive(&totals, draft);
    return totals;
}

void count_totals_clear(CountTotals *totals)
{
    g_free(totals->functions);
}
