/* How many functions each indirect or virtual call site reached. */
#include "base/keys.h"
#include "base/scoped.h"
#include "report/metrics/parts.h"

#include <string.h>

enum {
    MANY_TARGETS = 3,
    CALLEES_LISTED = 8,
};

/* What a JVM calls by itself at a site, to link it or to throw from it. */
static bool is_upcall(const char *callee)
{
    static const char *const prefixes[] = {
        "java.lang.ClassLoader.loadClass(Ljava/lang/String;)",
        "java.lang.ClassLoader.checkPackageAccess(",
        "java.lang.ClassLoader.addClass(",
        "java.lang.ClassLoader.findNative(",
        "java.lang.invoke.MethodHandleNatives.",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
        if (g_str_has_prefix(callee, prefixes[i]))
            return true;
    return strstr(callee, ".<init>(") || strstr(callee, ".<clinit>(");
}

/* A call through a slot of the loader's passes a stub, or the lazy binder, on its way. */
static bool is_target(const Ground *ground, const CallEdge *edge)
{
    const FunctionFacts *callee = function_table_at(ground->functions, edge->callee);
    return edge->hits > 0 && !(callee->is_bytecode ? is_upcall(callee->name) : function_is_stub(callee));
}

typedef struct {
    uint64_t targets, calls;
} Reach;

static Reach reach_of(const Ground *ground, Place site)
{
    SiteEdges all = call_edges_at(ground->edges, site);
    Reach reach = {0};
    for (guint i = 0; i < all.count; i++)
        if (is_target(ground, &all.edges[i]))
            reach = (Reach){reach.targets + 1, reach.calls + all.edges[i].hits};
    return reach;
}

/* Without a PLT, a plain call of another module's function goes through a slot too. */
static bool is_import(const Ground *ground, const Step *step, Reach reach)
{
    FunctionId callee = call_edges_at(ground->edges, step->place).edges->callee;
    return step->kind.has_fixed_operand && reach.targets == 1 &&
           function_table_at(ground->functions, callee)->module_id !=
               function_table_at(ground->functions, step->place.function)->module_id;
}

static json_t *site_row(const Ground *ground, const Tallied *site)
{
    SiteEdges all = call_edges_at(ground->edges, site->place);
    json_t *callees = json_array();
    for (const CallEdge *edge = all.edges; edge < all.edges + all.count; edge++)
        if (is_target(ground, edge) && json_array_size(callees) < CALLEES_LISTED)
            json_array_append_new(callees,
                                  json_pack("{sososo}", "function_id", document_count(edge->callee), "function",
                                            document_string(function_table_at(ground->functions, edge->callee)->name),
                                            "calls", document_count(edge->hits)));
    json_t *row = place_row(ground, site->place);
    json_object_set_new(row, "calls", document_count(site->count));
    json_object_set_new(row, "targets", document_count(reach_of(ground, site->place).targets));
    json_object_set_new(row, "callees", callees);
    return row;
}

json_t *measure_dispatch(const MetricScope *scope)
{
    const Ground *ground = scope->ground;
    g_autoptr(GHashTable) seen = g_hash_table_new(pair_hash, NULL);
    g_autoptr(GArray) varied = g_array_new(FALSE, FALSE, sizeof(Tallied));
    uint64_t sites[MANY_TARGETS + 1] = {0}; /* these two have their sums at 0 */
    uint64_t calls[MANY_TARGETS + 1] = {0};
    EACH_ITEM (Step, step, ground->steps) {
        if (!step->kind.is_indirect || !scope->holds[step->place.function] ||
            function_is_stub(function_table_at(ground->functions, step->place.function)) ||
            !g_hash_table_add(seen, place_to_key(step->place)))
            continue;
        Reach reach = reach_of(ground, step->place);
        if (reach.targets == 0 || is_import(ground, step, reach))
            continue;
        sites[0]++;
        calls[0] += reach.calls;
        sites[MIN(reach.targets, MANY_TARGETS)]++;
        calls[MIN(reach.targets, MANY_TARGETS)] += reach.calls;
        if (reach.targets > 1)
            tallied_add(varied, step->place, NULL, reach.calls);
    }
    json_t *by_targets = json_array();
    for (int targets = 1; targets <= MANY_TARGETS; targets++)
        json_array_append_new(by_targets,
                              json_pack("{sisoso}", "targets", targets, "sites", document_count(sites[targets]),
                                        "calls", document_count(calls[targets])));
    rows_add_shares(by_targets, "share", "calls", (double)calls[0]);
    json_t *top = json_array();
    for (guint i = 0, listed = tallied_rank(varied, scope->limit); i < listed; i++)
        json_array_append_new(top, site_row(ground, &g_array_index(varied, Tallied, i)));
    return json_pack("{sosososo}", "sites", document_count(sites[0]), "calls", document_count(calls[0]), "by_targets",
                     by_targets, "top", top);
}
