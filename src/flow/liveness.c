#include "flow/liveness.h"

#include "base/scoped.h"

#define CALLS_MAY_CLOBBER ((LOCATION_BIT(LOCATION_FLOAT_STACK + 1) - 1) & ~LOCATIONS_KEPT_BY_CALLS)

bool node_decode(const Node *node, GArray *operations)
{
    if (!node->routine->function)
        return false;
    uint64_t addr = routine_addr(node->routine, node->offset);
    size_t available = 0;
    const uint8_t *bytes = module_bytes(node->routine->function->module, addr, &available);
    Operation operation;
    for (size_t at = 0; at < node->size; at += operation.length) {
        if (!bytes || at >= available || !operation_decode(bytes + at, available - at, addr + at, &operation))
            return false;
        g_array_append_val(operations, operation);
    }
    return node->size > 0;
}

/* The dynamic linker saves every register, and needs none. */
static bool is_linker(const Routine *routine)
{
    return routine->plan->kind == CODE_SILENT && routine->function && !routine->function->is_plt;
}

static unsigned count_format_arguments(uint64_t addr, const void *module)
{
    size_t available = 0;
    const uint8_t *text = module_bytes((Module *)module, addr, &available);
    unsigned conversions = 0, widths = 0;
    for (size_t i = 0; text && i < available && text[i]; i++) {
        conversions += text[i] == '%';
        widths += text[i] == '*';
    }
    return conversions ? conversions + widths : 0;
}

static void summarise(Node *node, GArray *operations)
{
    g_array_set_size(operations, 0);
    if (is_linker(node->routine) || !node_decode(node, operations)) {
        node->uses = is_linker(node->routine) ? 0 : LOCATIONS_OF_ARGUMENTS;
        node->sets = CALLS_MAY_CLOBBER;
    }
    EACH_ITEM (Operation, operation, operations) {
        node->uses |= operation_reads(operation) & ~node->sets;
        node->sets |= operation_writes(operation);
        node->flow = operation->flow;
        node->calls_kernel |= operation->calls_kernel;
    }
    if (node->calls && operations->len > 0)
        node->variadic_arguments =
            operations_variadic_arguments((const Operation *)(void *)operations->data, operations->len,
                                          count_format_arguments, node->routine->function->module);
    node->routine->clobbered |= node->sets & CALLS_MAY_CLOBBER;
}

LocationSet liveness_clobbered(const Node *node)
{
    LocationSet clobbered = 0;
    for (const Arc *call = node->calls; call; call = call->next_out)
        clobbered |= call->to->routine->clobbered;
    return clobbered;
}

/* Returns whether it grew. */
static bool widen(LocationSet *set, LocationSet more)
{
    bool grows = more & ~*set;
    *set |= more;
    return grows;
}

static bool spread_clobbered(Node *node)
{
    return widen(&node->routine->clobbered, liveness_clobbered(node));
}

/* Calls are followed through linkage, since the dynamic linker leads to many callees. Returns whether any results grew.
 */
static bool visit_callees(const Node *node, LocationSet used_after, LocationSet *arguments)
{
    bool has_grown = false;
    for (const Arc *call = node->calls; call; call = call->next_out) {
        const Node *entry = call->to->bound ?: call->to;
        Routine *callee = entry->routine;
        bool is_unknown = callee->function && callee->function->is_plt;
        *arguments |= is_unknown ? node->sets & LOCATIONS_OF_ARGUMENTS
                                 : entry->needed | (entry->live & used_after & LOCATIONS_PASSED_THROUGH);
        has_grown |= widen(&callee->results, used_after & callee->clobbered & LOCATIONS_OF_RESULTS);
    }
    return has_grown;
}

static bool spread_live(Node *node)
{
    bool is_call = node->flow == FLOW_CALL || node->flow == FLOW_CALL_INDIRECT;
    LocationSet live = node->flow == FLOW_RETURN || (node->calls && !is_call) ? node->routine->results : 0;
    LocationSet needed = 0;
    for (const Arc *arc = node->out; arc; arc = arc->next_out) {
        live |= arc->to->live;
        needed |= arc->to->needed;
    }
    LocationSet arguments = 0;
    bool has_grown = visit_callees(node, live, &arguments);
    bool is_variadic = arguments & LOCATIONS_OF_VARIADIC_COUNT && node->variadic_arguments;
    node->arguments = arguments & (is_variadic ? node->variadic_arguments : LOCATIONS_OF_ARGUMENTS);
    LocationSet kept = ~(is_call || !node->out ? liveness_clobbered(node) : 0);
    has_grown |= widen(&node->needed, node->uses | (((needed & kept) | node->arguments) & ~node->sets));
    return widen(&node->live, node->needed | (live & kept & ~node->sets)) || has_grown;
}

/* Returns whether anything grew. Backwards, since most arcs lead forwards. */
static bool spread_in_routine(const Routine *routine, bool (*spread)(Node *))
{
    bool has_grown = false;
    for (guint i = routine ? routine->nodes->len : 0; i-- > 0;)
        has_grown |= spread(g_ptr_array_index(routine->nodes, i));
    return has_grown;
}

/* Backwards too, since callees are met after their callers. */
static void repeat_until_steady(const Observed *observed, bool (*spread)(Node *))
{
    for (bool has_grown = true; has_grown;) {
        has_grown = false;
        for (FunctionId id = observed->routines->len; id-- > 0;)
            while (spread_in_routine(observed_routine(observed, id), spread))
                has_grown = true;
    }
}

void liveness_compute(const Observed *observed)
{
    g_autoptr(GArray) operations = g_array_new(FALSE, FALSE, sizeof(Operation));
    EACH_ROUTINE (routine, observed)
        EACH_POINTER (Node, node, routine->nodes)
            summarise(node, operations);
    repeat_until_steady(observed, spread_clobbered);
    repeat_until_steady(observed, spread_live);
}
