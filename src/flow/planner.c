#include "flow/planner.h"

#include "base/scoped.h"
#include "binary/flow_graph.h"
#include "session/catalog.h"
#include "translate/store_client.h"

#include <string.h>

struct Planner {
    Patterns *chosen;
    FlowReader *reader;
    GHashTable *plans;
    GHashTable *published;
    StoreShare share;
};

static const struct {
    const char *name;
    CodeKind kind;
} allocators[] = {
    {"malloc", CODE_MALLOC},
    {"valloc", CODE_MALLOC},
    {"pvalloc", CODE_MALLOC},
    {"operator new", CODE_MALLOC},
    {"operator new[]", CODE_MALLOC},
    {"calloc", CODE_CALLOC},
    {"memalign", CODE_MEMALIGN},
    {"aligned_alloc", CODE_MEMALIGN},
    {"realloc", CODE_REALLOC},
    {"posix_memalign", CODE_POSIX_MEMALIGN},
    {"free", CODE_FREE},
    {"operator delete", CODE_FREE},
    {"operator delete[]", CODE_FREE},
};

Planner *planner_new(Patterns *chosen)
{
    Planner *planner = g_new(Planner, 1);
    *planner = (Planner){chosen, flow_reader_new(), g_hash_table_new_full(NULL, NULL, NULL, g_free),
                         .published = g_hash_table_new(NULL, NULL)};
    return planner;
}

void planner_free(Planner *planner)
{
    flow_reader_free(planner->reader);
    g_hash_table_unref(planner->plans);
    g_hash_table_unref(planner->published);
    g_free(planner);
}

static void classify_name(G_GNUC_UNUSED const Function *function, const char *name, const char *bare_name, void *data)
{
    CodeKind *kind = data;
    bool is_placement = g_str_has_suffix(name, ", void*)");
    for (size_t i = 0; i < G_N_ELEMENTS(allocators) && !is_placement; i++)
        if (g_str_equal(bare_name, allocators[i].name))
            *kind = allocators[i].kind;
    /* Templates of the standard library are compiled into the program. */
    if (*kind == CODE_OWN && (g_str_has_prefix(bare_name, "std::") || g_str_has_prefix(bare_name, "__gnu_cxx::")))
        *kind = CODE_SYSTEM;
}

static CodeKind kind_of(const Function *function)
{
    const char *module = module_name(function->module);
    CodeKind kind = function_is_system(function) ? CODE_SYSTEM : CODE_OWN;
    if (function->is_plt || g_str_has_prefix(module, "ld-linux") || g_str_has_prefix(module, "ld-2."))
        return CODE_SILENT;
    function_visit_names(function, classify_name, &kind);
    return kind;
}

static size_t plan_bytes(size_t block_count, size_t loop_count)
{
    return sizeof(Plan) + block_count * sizeof(PlannedBlock) + loop_count * sizeof(PlannedLoop);
}

static Plan *plan_function(Planner *planner, const Function *function)
{
    CodeKind kind = kind_of(function);
    if (kind != CODE_OWN)
        return g_memdup2(&(Plan){.kind = kind}, sizeof(Plan));
    g_auto(FlowGraph) graph = flow_graph_read(planner->reader, function);
    uint64_t entry_addr = function_entry(function);
    Plan *plan = g_malloc0(plan_bytes(graph.blocks->len, graph.loops->len));
    EACH_ITEM (FlowBlock, block, graph.blocks)
        plan->blocks[plan->block_count++] =
            (PlannedBlock){(int32_t)(block->addrs.start - entry_addr), block->loop, block->is_head, block->is_test};
    EACH_ITEM (FlowLoop, loop, graph.loops)
        plan_loops(plan)[plan->loop_count++] = (PlannedLoop){loop->parent, (int32_t)(loop->head_addr - entry_addr)};
    return plan;
}

StoreRef planner_advise(const Function *function, void *data)
{
    Planner *planner = data;
    if (!g_hash_table_contains(planner->plans, function)) {
        Plan *plan = plan_function(planner, function);
        plan->is_chosen = planner->chosen && patterns_enter_module(planner->chosen, function->module) &&
                          patterns_match(planner->chosen, function);
        size_t bytes = plan_bytes(plan->block_count, plan->loop_count);
        void *shared = store_share_take(&planner->share, bytes);
        g_hash_table_insert(planner->plans, (void *)function, plan);
        g_hash_table_insert(planner->published, (void *)function,
                            GUINT_TO_POINTER(shared ? store_ref(memcpy(shared, plan, bytes)) : 0));
    }
    return GPOINTER_TO_UINT(g_hash_table_lookup(planner->published, function));
}

const Plan *planner_plan(const Planner *planner, const Function *function)
{
    return g_hash_table_lookup(planner->plans, function);
}

const PlannedBlock *plan_block_at(const Plan *plan, int32_t offset)
{
    size_t count = plan_count_up_to(plan, offset);
    return count > 0 ? &plan->blocks[count - 1] : NULL;
}
