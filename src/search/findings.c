#include "search/findings.h"

#include "base/scoped.h"

#define TRUNK_SHARE (2 / 3.0)

typedef struct {
    const Evidence *evidence;
    GArray *findings;
    bool *is_explained; /* for each node: the samples that end there */
    bool *is_under;     /* for each node: the function in question is on its stack */
} Choice;

static bool is_over_threshold(const Evidence *evidence, double ns)
{
    return share_verdict(share_of(ns, evidence->all)) == VERDICT_TRUE;
}

static void add_finding(const Choice *choice, FunctionId function, bool is_own_time, double ns)
{
    Finding finding = {function, is_own_time, .share = share_of(ns, choice->evidence->all)};
    g_array_append_val(choice->findings, finding);
}

static bool has_own_bottleneck(const Evidence *evidence, FunctionId id)
{
    return is_over_threshold(evidence, evidence_function(evidence, id)->time.own_ns);
}

static void take_own_time(const Choice *choice, FunctionId id)
{
    const Evidence *evidence = choice->evidence;
    add_finding(choice, id, true, evidence_function(evidence, id)->time.own_ns);
    for (uint32_t node = 1; node < evidence->nodes->len; node++)
        choice->is_explained[node] |= evidence_node(evidence, evidence_owner(evidence, node))->place.function == id;
}

static bool is_trunk(const Evidence *evidence, const FunctionEvidence *function)
{
    double total_ns = function->time.total_ns;
    return !function->is_system && (total_ns > TRUNK_SHARE * evidence->all.ns || function->first_ns > total_ns / 2);
}

static void consider_with_callees(const Choice *choice, FunctionId id)
{
    const Evidence *evidence = choice->evidence;
    double explained_ns = 0;
    for (uint32_t number = 1; number < evidence->nodes->len; number++) {
        const StackNode *node = evidence_node(evidence, number);
        choice->is_under[number] = choice->is_under[node->parent] || node->place.function == id;
        explained_ns += choice->is_under[number] && choice->is_explained[number] ? node->leaf_ns : 0;
    }
    const FunctionEvidence *function = evidence_function(evidence, id);
    bool is_ancestor = !function->is_system && explained_ns >= THRESHOLD * evidence->all.ns;
    if (is_ancestor || !is_over_threshold(evidence, function->time.total_ns - explained_ns))
        return;
    add_finding(choice, id, false, function->time.total_ns);
    for (uint32_t number = 1; number < evidence->nodes->len; number++)
        choice->is_explained[number] |= choice->is_under[number];
}

static double mean_frames_below(const Evidence *evidence, const FunctionId *id)
{
    const FunctionEvidence *function = evidence_function(evidence, *id);
    return function->frame_ns / function->time.total_ns;
}

static int compare_deepest_first(const void *a, const void *b, void *evidence)
{
    return COMPARE(mean_frames_below(evidence, a), mean_frames_below(evidence, b));
}

static int compare_greatest_share(const void *a, const void *b)
{
    return COMPARE(((const Finding *)b)->share.value, ((const Finding *)a)->share.value);
}

GArray *findings_choose(const Evidence *evidence, const GArray *candidates)
{
    g_autofree bool *is_explained = g_new0(bool, evidence->nodes->len);
    g_autofree bool *is_under = g_new0(bool, evidence->nodes->len);
    Choice choice = {evidence, g_array_new(FALSE, FALSE, sizeof(Finding)), is_explained, is_under};
    g_autoptr(GArray) others = g_array_new(FALSE, FALSE, sizeof(FunctionId));
    EACH_ITEM (FunctionId, id, candidates) {
        const FunctionEvidence *function = evidence_function(evidence, *id);
        if (has_own_bottleneck(evidence, *id))
            take_own_time(&choice, *id);
        else if (is_over_threshold(evidence, function->time.total_ns) && !is_trunk(evidence, function))
            g_array_append_val(others, *id);
    }
    g_array_sort_with_data(others, compare_deepest_first, (void *)evidence);
    EACH_ITEM (FunctionId, id, others)
        consider_with_callees(&choice, *id);
    g_array_sort(choice.findings, compare_greatest_share);
    return choice.findings;
}

static void add_portion(GArray *portions, Place place, double ns)
{
    g_array_append_vals(portions, &(Portion){place, ns}, 1);
}

static int compare_places(const void *a, const void *b)
{
    return COMPARE((uintptr_t)place_to_key(((const Portion *)a)->place),
                   (uintptr_t)place_to_key(((const Portion *)b)->place));
}

static int compare_greatest_portion(const void *a, const void *b)
{
    return COMPARE(((const Portion *)b)->ns, ((const Portion *)a)->ns);
}

void portions_merge(GArray *portions)
{
    g_array_sort(portions, compare_places);
    Portion *merged = (Portion *)portions->data;
    guint count = 0;
    EACH_ITEM (Portion, portion, portions) {
        if (count > 0 && compare_places(&merged[count - 1], portion) == 0)
            merged[count - 1].ns += portion->ns;
        else
            merged[count++] = *portion;
    }
    g_array_sort(g_array_set_size(portions, count), compare_greatest_portion);
}

static FunctionId function_of(const Evidence *evidence, uint32_t node)
{
    return evidence_node(evidence, node)->place.function;
}

Breakdown finding_break_down(const Finding *finding, const Evidence *evidence, FunctionTest *is_landmark, void *data)
{
    Breakdown breakdown;
    GArray **lists[] = {&breakdown.callers, &breakdown.callees, &breakdown.offsets, &breakdown.ancestors};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        *lists[i] = g_array_new(FALSE, FALSE, sizeof(Portion));
    for (uint32_t leaf = 1; leaf < evidence->nodes->len; leaf++) {
        double ns = evidence_node(evidence, leaf)->leaf_ns;
        uint32_t below = leaf;
        uint32_t node = ns > 0 ? leaf : PROGRAM;
        for (; node != PROGRAM && function_of(evidence, node) != finding->function;
             node = evidence_node(evidence, node)->parent)
            below = node;
        if (node == PROGRAM || (finding->is_own_time && node != evidence_owner(evidence, leaf)))
            continue;
        add_portion(breakdown.callees, (Place){.function = function_of(evidence, below)}, ns);
        add_portion(breakdown.offsets, evidence_node(evidence, node)->place, ns);
        while (function_of(evidence, node) == finding->function)
            node = evidence_node(evidence, node)->parent;
        add_portion(breakdown.callers, (Place){.function = function_of(evidence, node)}, ns);
        while (node != PROGRAM && !is_landmark(function_of(evidence, node), data))
            node = evidence_node(evidence, node)->parent;
        add_portion(breakdown.ancestors, (Place){.function = function_of(evidence, node)}, ns);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        portions_merge(*lists[i]);
    return breakdown;
}

void breakdown_clear(Breakdown *breakdown)
{
    g_array_unref(breakdown->callers);
    g_array_unref(breakdown->callees);
    g_array_unref(breakdown->offsets);
    g_array_unref(breakdown->ancestors);
}
