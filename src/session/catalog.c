#include "session/catalog.h"

#include "arch/x86_64/instruction.h"
#include "base/scoped.h"

enum {
    MAX_INLINED_FRAMES = 32
};

static const char *const stand_in_names[STAND_IN_COUNT] = {"[truncated]", "[unknown]", "[kernel]"};

typedef struct {
    const Function *function;
    const char *name;
} Entry;

struct Catalog {
    Draft *draft;
    GHashTable *module_ids;
    GHashTable *function_ids;
    GArray *entries;         /* by id, less one */
    GHashTable *call_places; /* by the file's bytes at a return address, which are unique across modules */
    GHashTable *wanted_lines;
    FunctionId stand_ins[STAND_IN_COUNT];
};

Catalog *catalog_new(Draft *draft)
{
    Catalog *catalog = g_new(Catalog, 1);
    *catalog = (Catalog){
        .draft = draft,
        .module_ids = g_hash_table_new(NULL, NULL),
        .function_ids = g_hash_table_new(NULL, NULL),
        .entries = g_array_new(FALSE, FALSE, sizeof(Entry)),
        .call_places = g_hash_table_new(NULL, NULL),
        .wanted_lines = g_hash_table_new(place_key_hash, NULL),
    };
    return catalog;
}

void catalog_free(Catalog *catalog)
{
    g_hash_table_unref(catalog->module_ids);
    g_hash_table_unref(catalog->function_ids);
    g_array_unref(catalog->entries);
    g_hash_table_unref(catalog->call_places);
    g_hash_table_unref(catalog->wanted_lines);
    g_free(catalog);
}

ModuleId catalog_module_id(Catalog *catalog, const Module *module)
{
    ModuleId id = GPOINTER_TO_UINT(g_hash_table_lookup(catalog->module_ids, module));
    if (!id) {
        id = draft_add_module(catalog->draft, module_path(module), module_build_id(module));
        g_hash_table_insert(catalog->module_ids, (void *)module, GUINT_TO_POINTER(id));
    }
    return id;
}

static FunctionId add_entry(Catalog *catalog, ModuleId module, Entry entry)
{
    g_array_append_val(catalog->entries, entry);
    return draft_add_function(catalog->draft, module, entry.name, entry.function ? function_entry(entry.function) : 0);
}

FunctionId catalog_function_id(Catalog *catalog, const Function *function)
{
    FunctionId id = GPOINTER_TO_UINT(g_hash_table_lookup(catalog->function_ids, function));
    if (!id) {
        ModuleId module = catalog_module_id(catalog, function->module);
        id = add_entry(catalog, module, (Entry){function, function_name(function)});
        g_hash_table_insert(catalog->function_ids, (void *)function, GUINT_TO_POINTER(id));
    }
    return id;
}

FunctionId catalog_stand_in(Catalog *catalog, StandIn which)
{
    if (!catalog->stand_ins[which])
        catalog->stand_ins[which] = add_entry(catalog, 0, (Entry){.name = stand_in_names[which]});
    return catalog->stand_ins[which];
}

bool catalog_is_stand_in(const Catalog *catalog, FunctionId id, StandIn which)
{
    return id == catalog->stand_ins[which];
}

static uint64_t call_addr_before(const Function *function, uint64_t return_addr)
{
    Range part = function->parts[range_holds(function->parts[1], return_addr - 1)];
    size_t available = 0;
    const uint8_t *bytes = module_bytes(function->module, part.start, &available);
    if (!bytes || return_addr < part.start || return_addr - part.start > available)
        return return_addr;
    return return_addr - instruction_call_length_before(bytes + (return_addr - part.start), return_addr - part.start);
}

static Place find_place(Catalog *catalog, const Frame *frame)
{
    const Function *function = frame->module ? module_function_at(frame->module, frame->addr - frame->is_return) : NULL;
    if (!function)
        return (Place){.function = catalog_stand_in(catalog, STAND_IN_UNKNOWN)};
    uint64_t addr = frame->is_return ? call_addr_before(function, frame->addr) : frame->addr;
    return (Place){catalog_function_id(catalog, function), (int32_t)(addr - function_entry(function))};
}

Place catalog_place(Catalog *catalog, const Frame *frame)
{
    size_t available;
    const uint8_t *key =
        frame->module && frame->is_return ? module_bytes(frame->module, frame->addr - 1, &available) : NULL;
    void *known = key ? g_hash_table_lookup(catalog->call_places, key) : NULL;
    if (known)
        return place_from_key(known);
    Place place = find_place(catalog, frame);
    if (key)
        g_hash_table_insert(catalog->call_places, (void *)key, place_to_key(place));
    return place;
}

const Function *catalog_function(const Catalog *catalog, FunctionId id)
{
    return g_array_index(catalog->entries, Entry, id - 1).function;
}

const char *catalog_name(const Catalog *catalog, FunctionId id)
{
    return g_array_index(catalog->entries, Entry, id - 1).name;
}

void catalog_want_lines(Catalog *catalog, Place place)
{
    g_hash_table_add(catalog->wanted_lines, place_to_key(place));
}

size_t catalog_source_frames(const Catalog *catalog, Place place, SourceFrame *frames, size_t capacity)
{
    const Function *function = catalog_function(catalog, place.function);
    return function ? source_frames_at(function->module, function_entry(function) + place.offset, frames, capacity) : 0;
}

static void add_locations(const Catalog *catalog, Place place)
{
    SourceFrame frames[MAX_INLINED_FRAMES];
    size_t count = catalog_source_frames(catalog, place, frames, G_N_ELEMENTS(frames));
    for (size_t i = 0; i < count; i++)
        draft_add_location(catalog->draft, &(LocationRow){place.function, place.offset, (int)i, frames[i].function,
                                                          frames[i].file, frames[i].line});
}

void catalog_add_sources(Catalog *catalog)
{
    for (FunctionId id = 1; id <= catalog->entries->len; id++) {
        const Function *function = catalog_function(catalog, id);
        SourceFrame definition;
        if (function && source_of_function(function, &definition))
            draft_set_function_source(catalog->draft, id, definition.file, definition.line);
    }
    GHashTableIter places;
    g_hash_table_iter_init(&places, catalog->wanted_lines);
    for (void *key; g_hash_table_iter_next(&places, &key, NULL);)
        add_locations(catalog, place_from_key(key));
}
