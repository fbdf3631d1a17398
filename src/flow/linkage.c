/* Only a second call goes straight to its function. Every first call goes by the dynamic linker, so there the function
 * is found by its name. */
#include "flow/linkage.h"

#include "base/scoped.h"
#include "binary/demangle.h"
#include "binary/imports.h"
#include "flow/graph.h"
#include "flow/liveness.h"

#include <string.h>

typedef struct {
    GHashTable *by_name;
    Node *entry;
} Binding;

static void add_name(G_GNUC_UNUSED const Function *function, const char *name, G_GNUC_UNUSED const char *bare_name,
                     void *data)
{
    const Binding *binding = data;
    g_hash_table_insert(binding->by_name, g_strdup(name), binding->entry);
}

static void note_targets(Node *node, GHashTable *by_name)
{
    for (const Arc *call = node->calls; call; call = call->next_out) {
        const Routine *callee = call->to->routine;
        if (!callee->function || callee->function->is_plt)
            continue;
        function_visit_names(callee->function, add_name, &(Binding){by_name, call->to});
        node->bound = node->routine->function->is_plt ? call->to : NULL;
    }
}

static const char *import_of(const Node *entry, const GArray *imports)
{
    g_autoptr(GArray) operations = g_array_new(FALSE, FALSE, sizeof(Operation));
    if (!entry->ends_indirectly || !node_decode(entry, operations))
        return NULL;
    const Operation *jump = &g_array_index(operations, Operation, operations->len - 1);
    EACH_ITEM (Import, import, imports)
        if (import->slot_addr == (uint64_t)jump->address.offset)
            return import->name;
    return NULL;
}

static void bind_entries(const Routine *table, GHashTable *by_name)
{
    g_autoptr(GArray) imports = imports_load(table->function->module);
    EACH_POINTER (Node, node, table->nodes) {
        node->import = import_of(node, imports);
        g_autofree char *name = node->import && !node->bound ? demangle(node->import) : NULL;
        if (name)
            node->bound = g_hash_table_lookup(by_name, name);
    }
}

void linkage_bind(const Observed *observed)
{
    g_autoptr(GHashTable) by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    EACH_ROUTINE (routine, observed)
        if (routine->function && routine->plan->kind == CODE_SILENT)
            EACH_POINTER (Node, node, routine->nodes)
                note_targets(node, by_name);
    EACH_ROUTINE (routine, observed)
        if (routine->function && routine->function->is_plt)
            bind_entries(routine, by_name);
}

const char *linkage_system_name(const Node *node)
{
    const Routine *callee = graph_callee(node);
    if (!callee || !callee->function || callee->plan->kind == CODE_OWN)
        return "";
    const char *name = node->calls->to->import ?: function_name(callee->function);
    return name + strspn(name, "_");
}
