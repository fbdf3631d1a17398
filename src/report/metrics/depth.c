/* How deep the calls go, and how many of them are recursive. */
#include "base/scoped.h"
#include "report/metrics/parts.h"

/* Past the limit on contexts, a depth is not known. */
json_t *measure_depth(const MetricScope *scope)
{
    const Stacks *stacks = scope->ground->stacks;
    g_autofree uint64_t *depths = stacks_depths(stacks, scope->holds);
    g_autofree uint64_t *by_depth = g_new0(uint64_t, stacks->nodes->len);
    uint64_t deepest = 0;
    uint64_t whole = 0;
    double weighted = 0;
    for (StackId id = 1; id <= stacks_last(stacks); id++) {
        const PathNode *node = stacks_at(stacks, id);
        if (!scope->holds[node->key.function] || node->self.work == 0 ||
            stacks_is_past_limit(stacks, scope->ground->functions, id))
            continue;
        by_depth[depths[id]] += node->self.work;
        deepest = MAX(deepest, depths[id]);
        whole += node->self.work;
        weighted += (double)depths[id] * (double)node->self.work;
    }
    uint64_t median = 0;
    for (uint64_t below = 0; median < deepest && below < whole - below;)
        below += by_depth[++median];
    return json_pack("{sososo}", "mean", document_real(weighted / (double)whole), "median", document_count(median),
                     "max", document_count(deepest));
}

/* The tree folds each recursive call into the ancestor that is in the same function. */
static GArray *recursive_calls_by_function(const MetricScope *scope)
{
    const Stacks *stacks = scope->ground->stacks;
    g_autofree uint64_t *calls = g_new0(uint64_t, scope->ground->functions->rows->len);
    EACH_ITEM (FoldedCall, call, stacks->counts->folded_calls)
        if (stacks_call_recurs(stacks, scope->ground->functions, call))
            calls[stacks_at(stacks, call->callee)->key.function] += call->count;
    GArray *tallied = g_array_new(FALSE, FALSE, sizeof(Tallied));
    for (FunctionId id = 1; id <= function_table_last(scope->ground->functions); id++)
        if (scope->holds[id] && calls[id] > 0)
            tallied_add(tallied, (Place){.function = id}, NULL, calls[id]);
    return tallied;
}

json_t *measure_recursion(const MetricScope *scope)
{
    g_autoptr(GArray) functions = recursive_calls_by_function(scope);
    uint64_t calls = 0;
    EACH_ITEM (Tallied, function, functions)
        calls += function->count;
    json_t *top = json_array();
    for (guint i = 0, listed = tallied_rank(functions, scope->limit); i < listed; i++) {
        json_t *row = place_row(scope->ground, g_array_index(functions, Tallied, i).place);
        json_object_del(row, "offset");
        json_object_set_new(row, "calls", document_count(g_array_index(functions, Tallied, i).count));
        json_array_append_new(top, row);
    }
    return json_pack("{sosososo}", "calls", document_count(calls), "share",
                     document_real((double)calls / (double)scope->calls), "functions", document_count(functions->len),
                     "top", top);
}
