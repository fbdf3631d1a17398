#include "report/call_edges.h"

#include "base/keys.h"
#include "base/scoped.h"

typedef struct {
    const Stacks *stacks;
    bool keeps_sites;
    GArray *edges;
    GHashTable *sites, *numbers;
} Finder;

/* Its index in the edges. */
static guint finder_edge(const Finder *finder, StackId caller, int32_t offset, StackId callee)
{
    CallEdge edge = {{stacks_at(finder->stacks, caller)->key.function, finder->keeps_sites ? offset : 0},
                     .callee = stacks_at(finder->stacks, callee)->key.function};
    uint32_t site = finder->keeps_sites ? key_number(finder->sites, place_to_key(edge.site)) : edge.site.function;
    uint32_t number = key_number(finder->numbers, pair_key(site, edge.callee));
    if (number > finder->edges->len)
        g_array_append_val(finder->edges, edge);
    return number - 1;
}

static void edge_add(const Finder *finder, guint index, uint64_t hits, Weight total)
{
    CallEdge *edge = &g_array_index(finder->edges, CallEdge, index);
    edge->hits += hits;
    weight_add(&edge->total, total);
}

/* Recursion is folded there, so no edge lies under its like. */
static void finder_add_counted(const Finder *finder, const Weight *totals)
{
    const Stacks *stacks = finder->stacks;
    for (StackId id = 1; id <= stacks_last(stacks); id++) {
        const PathNode *node = stacks_at(stacks, id);
        if (node->key.parent)
            edge_add(finder, finder_edge(finder, node->key.parent, node->key.site, id), node->hits, totals[id]);
    }
    EACH_ITEM (FoldedCall, call, stacks->counts->folded_calls)
        edge_add(finder, finder_edge(finder, call->context, call->site, call->callee), call->count, (Weight){0});
}

static void finder_add_sampled(const Finder *finder, const Weight *totals)
{
    const Stacks *stacks = finder->stacks;
    g_autofree uint64_t *samples = g_new0(uint64_t, stacks->nodes->len);
    for (StackId id = stacks_last(stacks); id > 0; id--)
        samples[stacks_at(stacks, id)->key.parent] += samples[id] += stacks_at(stacks, id)->hits;
    g_autofree StackId *outermost = g_new0(StackId, stacks->nodes->len); /* the latest, by edge */
    g_auto(TreeOrder) order = stacks_order(stacks);
    for (uint32_t place = 1; place <= stacks_last(stacks); place++) {
        StackId id = order.in_order[place];
        const ContextKey *key = &stacks_at(stacks, id)->key;
        if (!key->parent)
            continue;
        guint index = finder_edge(finder, key->parent, key->site, id);
        if (!outermost[index] || !tree_order_holds(&order, outermost[index], id)) {
            edge_add(finder, index, samples[id], totals[id]);
            outermost[index] = id;
        }
    }
}

static int sites_compare(Place a, Place b)
{
    return COMPARE(a.function, b.function) ?: COMPARE(a.offset, b.offset);
}

static int edges_compare(const void *left, const void *right)
{
    const CallEdge *a = left;
    const CallEdge *b = right;
    return sites_compare(a->site, b->site) ?: COMPARE(b->hits, a->hits) ?: COMPARE(a->callee, b->callee);
}

GArray *call_edges_find(const Stacks *stacks, bool keeps_sites)
{
    g_autoptr(GHashTable) sites = g_hash_table_new(pair_hash, NULL);
    g_autoptr(GHashTable) numbers = g_hash_table_new(pair_hash, NULL);
    Finder finder = {stacks, keeps_sites, g_array_new(FALSE, FALSE, sizeof(CallEdge)), sites, numbers};
    g_autofree Weight *totals = stacks_totals(stacks);
    (stacks->counts ? finder_add_counted : finder_add_sampled)(&finder, totals);
    g_array_sort(finder.edges, edges_compare);
    return finder.edges;
}

SiteEdges call_edges_at(const GArray *edges, Place site)
{
    guint first = 0;
    for (guint end = edges->len; first < end;) {
        guint middle = first + (end - first) / 2;
        if (sites_compare(g_array_index(edges, CallEdge, middle).site, site) < 0)
            first = middle + 1;
        else
            end = middle;
    }
    guint end = first;
    while (end < edges->len && sites_compare(g_array_index(edges, CallEdge, end).site, site) == 0)
        end++;
    return (SiteEdges){end > first ? &g_array_index(edges, CallEdge, first) : NULL, end - first};
}
