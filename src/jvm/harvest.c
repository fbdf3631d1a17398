#include "jvm/harvest.h"

#include "base/scoped.h"
#include "jvm/settings.h"
#include "jvm/tree_reader.h"
#include "translate/shared_store.h"

typedef struct {
    const JvmTree *tree;
    uint32_t context_count; /* as of before the classes were read, so that all their methods are known */
    const Machine *machine;
} Snapshot;

uint64_t jvm_context_count(void)
{
    return MIN(JVM_HEADER->context_count, JVM_HEADER->max_contexts);
}

/* The newest come first. */
static GArray *take_snapshots(void)
{
    GArray *snapshots = g_array_new(FALSE, FALSE, sizeof(Snapshot));
    EACH_IN_STORE (Machine, machine, JVM_HEADER->machines) {
        EACH_IN_STORE (JvmTree, tree, machine->threads) {
            uint32_t count = __atomic_load_n(&tree->context_count, __ATOMIC_ACQUIRE);
            Snapshot snapshot = {tree, (uint32_t)MIN(count, store_most_items(sizeof(JvmContext))), machine};
            if (count > 0)
                g_array_append_val(snapshots, snapshot);
        }
    }
    return snapshots;
}

static void describe_machine(Draft *draft, const Machine *machine)
{
    g_autofree char *name = g_strndup(machine->name, sizeof machine->name);
    draft_set_text(draft, "jvm", name);
    if (machine->has_virtual_threads)
        draft_set_integer(draft, "virtual_threads", true);
}

/* Returns a Library by Machine. */
static GHashTable *read_libraries(Draft *draft, JavaFunctions *functions)
{
    GHashTable *libraries = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)library_free);
    EACH_IN_STORE (Machine, machine, JVM_HEADER->machines) {
        if (!machine->is_counting || g_hash_table_contains(libraries, machine))
            continue;
        describe_machine(draft, machine);
        Library *library = library_read(machine, draft);
        g_hash_table_insert(libraries, (void *)machine, library);
        EACH_IN_STORE (Cut, cut, machine->cuts)
            java_functions_add_cut(functions, library, cut->method, cut->offset);
    }
    return libraries;
}

unsigned jvm_harvest(Catalog *catalog, ThreadListener *listener, void *data)
{
    Draft *draft = catalog_draft(catalog);
    g_autoptr(GArray) snapshots = take_snapshots();
    FunctionId folded_root = JVM_HEADER->has_reached_limit ? catalog_stand_in(catalog, STAND_IN_FOLDED) : 0;
    g_autoptr(JavaFunctions) functions = java_functions_new(draft);
    g_autoptr(GHashTable) libraries = read_libraries(draft, functions);
    bool is_whole = true;
    for (guint i = snapshots->len; i-- > 0;) {
        const Snapshot *snapshot = &g_array_index(snapshots, Snapshot, i);
        TreeSource source = {draft, functions, g_hash_table_lookup(libraries, snapshot->machine), folded_root,
                             snapshot->machine->process};
        listener(source.process, snapshot->tree->thread, data);
        is_whole &= source.library && tree_read(&source, snapshot->tree, snapshot->context_count);
    }
    java_functions_add_sites(functions);
    jvm_settings_note_unmatched(draft);
    if (folded_root)
        draft_set_integer(draft, "contexts_limited", true);
    if (JVM_HEADER->has_filled_store)
        draft_add_skipped(draft, "the rest of the run", "the counts filled their 32 GB; lower --max-contexts");
    if (!is_whole)
        draft_add_skipped(draft, "some contexts", "the program wrote over the memory that held them");
    return g_hash_table_size(libraries);
}
