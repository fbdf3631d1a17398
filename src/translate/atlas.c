#include "translate/atlas.h"

#include "base/scoped.h"
#include "target/address_space.h"
#include "target/procfs.h"

struct Atlas {
    ModuleCache *cache;
    GPtrArray *modules;
    GHashTable *tables; /* each module's StoreRef */
};

Atlas *atlas_new(ModuleCache *modules)
{
    Atlas *atlas = g_new(Atlas, 1);
    *atlas = (Atlas){modules, g_ptr_array_new(), g_hash_table_new(NULL, NULL)};
    return atlas;
}

void atlas_free(Atlas *atlas)
{
    g_ptr_array_unref(atlas->modules);
    g_hash_table_unref(atlas->tables);
    g_free(atlas);
}

static int compare_pieces(const void *a, const void *b)
{
    return COMPARE(((const CodePiece *)a)->start_addr, ((const CodePiece *)b)->start_addr);
}

static void table_add_function(PieceTable *table, const Function *function, size_t index)
{
    uint64_t function_bytes = range_size(function->parts[0]) + range_size(function->parts[1]);
    for (const Range *part = function->parts; part < function->parts + FUNCTION_MAX_PARTS; part++)
        if (range_size(*part) > 0)
            table->pieces[table->count++] = (CodePiece){.start_addr = part->start,
                                                        .entry_addr = function_entry(function),
                                                        .bytes = (uint32_t)range_size(*part),
                                                        .function_bytes = (uint32_t)function_bytes,
                                                        .function = (uint32_t)index,
                                                        .is_plt = function->is_plt};
}

static StoreRef publish_table(Atlas *atlas, Module *module)
{
    size_t count;
    const Function *functions = module_functions(module, &count);
    PieceTable *table = store_take_pages(sizeof *table + FUNCTION_MAX_PARTS * count * sizeof(CodePiece));
    if (!table)
        return 0;
    g_ptr_array_add(atlas->modules, module);
    table->module = atlas->modules->len;
    for (size_t i = 0; i < count; i++)
        table_add_function(table, &functions[i], i);
    qsort(table->pieces, table->count, sizeof(CodePiece), compare_pieces);
    g_hash_table_insert(atlas->tables, module, GUINT_TO_POINTER(store_ref(table)));
    return store_ref(table);
}

/* A private mapping of a program or library is taken to stay as it is. Any other file may be written behind it. */
static CodeMapping describe_entry(Atlas *atlas, pid_t tid, const MapEntry *entry)
{
    CodeMapping mapping = {entry->addrs.start, entry->addrs.end, .is_executable = entry->is_executable};
    bool may_be_module = entry->is_executable && !entry->is_shared;
    Module *module = may_be_module ? module_cache_get(atlas->cache, tid, &entry->file) : NULL;
    uint64_t module_addr;
    if (module && module_addr_of_code_offset(module, entry->file_offset, &module_addr)) {
        mapping.bias = entry->addrs.start - module_addr;
        mapping.pieces = GPOINTER_TO_UINT(g_hash_table_lookup(atlas->tables, module)) ?: publish_table(atlas, module);
    }
    mapping.is_volatile = !mapping.pieces || entry->is_writable;
    return mapping;
}

CodeMapping atlas_describe(Atlas *atlas, pid_t tid, uint64_t addr)
{
    g_autofree char *map = procfs_read(tid, tid, "maps");
    if (!map || !*map)
        return (CodeMapping){0};
    MapEntry entry;
    for (char *rest = map; map_entry_parse(&rest, &entry);)
        if (range_holds(entry.addrs, addr))
            return describe_entry(atlas, tid, &entry);
    return (CodeMapping){.end_addr = UINT64_MAX};
}

Module *atlas_module(const Atlas *atlas, uint32_t number)
{
    return number >= 1 && number <= atlas->modules->len ? g_ptr_array_index(atlas->modules, number - 1) : NULL;
}

const Function *atlas_function(const Atlas *atlas, uint32_t module, uint32_t function)
{
    size_t count = 0;
    const Function *functions =
        atlas_module(atlas, module) ? module_functions(atlas_module(atlas, module), &count) : NULL;
    return function < count ? &functions[function] : NULL;
}

FunctionId atlas_function_id(const Atlas *atlas, Catalog *catalog, uint32_t module, uint32_t function)
{
    if (!atlas_module(atlas, module))
        return catalog_generated_function_id(catalog, "[jit]");
    const Function *found = atlas_function(atlas, module, function);
    return found ? catalog_function_id(catalog, found)
                 : catalog_unbounded_code_id(catalog, atlas_module(atlas, module));
}
