#include "session/catalog.h"

#include "arch/instruction.h"
#include "base/scoped.h"
#include "profile/draft_rows.h"

static const char *const stand_in_names[STAND_IN_COUNT] = {"[truncated]", "[unknown]", "[kernel]", "[unsampled]",
                                                           FOLDED_ROOT_NAME};

/* How their names start. */
static const char *const system_libraries[] = {
    "libc.so", "libc-2.",        "libc.musl",    "ld-linux",  "ld-musl",      "ld-2.",
    "libm.so", "libpthread.so",  "libstdc++.so", "libc++.so", "libc++abi.so", "libgcc_s.so",
    "[vdso]",  "libgfortran.so", "libgomp.so",   "libomp.so", "libiomp5.so",
};

struct Catalog {
    Draft *draft;
    GHashTable *module_ids;
    GHashTable *function_ids;
    GHashTable *generated_ids; /* by interned name */
    ModuleId generated_module;
    GPtrArray *functions;    /* by id, less one */
    GHashTable *call_places; /* by the file's bytes at a return address, which are unique across modules */
    GHashTable *wanted_lines;
    GHashTable *known_lines; /* those that the draft came with: each place's first LocationRow, plus one */
    FunctionId stand_ins[STAND_IN_COUNT];
};

static void take_over_rows(Catalog *catalog)
{
    const Draft *draft = catalog->draft;
    g_ptr_array_set_size(catalog->functions, (int)draft->functions->len);
    for (FunctionId id = 1; id <= draft->functions->len; id++)
        for (StandIn which = 0; which < STAND_IN_COUNT; which++)
            if (!draft_module_of(draft, id) && g_str_equal(catalog_name(catalog, id), stand_in_names[which]))
                catalog->stand_ins[which] = id;
    for (guint i = draft->locations->len; i > 0; i--) {
        const LocationRow *row = &g_array_index(draft->locations, LocationRow, i - 1);
        g_hash_table_insert(catalog->known_lines, place_to_key((Place){row->function, row->offset}),
                            GUINT_TO_POINTER(i));
    }
}

Catalog *catalog_new(Draft *draft)
{
    Catalog *catalog = g_new(Catalog, 1);
    *catalog = (Catalog){
        .draft = draft,
        .module_ids = g_hash_table_new(NULL, NULL),
        .function_ids = g_hash_table_new(NULL, NULL),
        .generated_ids = g_hash_table_new(NULL, NULL),
        .functions = g_ptr_array_new(),
        .call_places = g_hash_table_new(NULL, NULL),
        .wanted_lines = g_hash_table_new(pair_hash, NULL),
        .known_lines = g_hash_table_new(pair_hash, NULL),
    };
    take_over_rows(catalog);
    return catalog;
}

void catalog_free(Catalog *catalog)
{
    g_hash_table_unref(catalog->module_ids);
    g_hash_table_unref(catalog->function_ids);
    g_hash_table_unref(catalog->generated_ids);
    g_hash_table_unref(catalog->known_lines);
    g_ptr_array_unref(catalog->functions);
    g_hash_table_unref(catalog->call_places);
    g_hash_table_unref(catalog->wanted_lines);
    g_free(catalog);
}

Draft *catalog_draft(const Catalog *catalog)
{
    return catalog->draft;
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

bool module_is_system(const Module *module)
{
    for (size_t i = 0; i < G_N_ELEMENTS(system_libraries); i++)
        if (g_str_has_prefix(module_name(module), system_libraries[i]))
            return true;
    return false;
}

bool function_is_system(const Function *function)
{
    /* What calls `main` and a thread's function, where libc is linked into the program. */
    static const char *const starters[] = {"__libc_start_main",
                                           "__libc_start_call_main",
                                           "libc_start_main_stage2",
                                           "start_thread",
                                           "clone3",
                                           "__clone3",
                                           "__clone",
                                           NULL};
    return module_is_system(function->module) || function->is_plt ||
           function_holds(function, module_entry_addr(function->module)) ||
           g_strv_contains(starters, function_name(function));
}

static FunctionId add_function(Catalog *catalog, ModuleId module, const char *name, const Function *function)
{
    g_ptr_array_add(catalog->functions, (void *)function);
    return draft_add_function(catalog->draft, module, name, function ? function_entry(function) : 0);
}

FunctionId catalog_function_id(Catalog *catalog, const Function *function)
{
    FunctionId id = GPOINTER_TO_UINT(g_hash_table_lookup(catalog->function_ids, function));
    if (!id) {
        id = add_function(catalog, catalog_module_id(catalog, function->module), function_name(function), function);
        g_hash_table_insert(catalog->function_ids, (void *)function, GUINT_TO_POINTER(id));
        if (function_is_system(function))
            draft_mark_system_function(catalog->draft, id);
    }
    return id;
}

/* By name alone, so that a function is the same however often it is compiled. */
FunctionId catalog_generated_function_id(Catalog *catalog, const char *name)
{
    void *key = (void *)draft_intern(catalog->draft, name);
    FunctionId id = GPOINTER_TO_UINT(g_hash_table_lookup(catalog->generated_ids, key));
    if (!id) {
        catalog->generated_module =
            catalog->generated_module ?: draft_add_module(catalog->draft, GENERATED_MODULE, NULL);
        id = add_function(catalog, catalog->generated_module, name, NULL);
        g_hash_table_insert(catalog->generated_ids, key, GUINT_TO_POINTER(id));
    }
    return id;
}

FunctionId catalog_stand_in(Catalog *catalog, StandIn which)
{
    if (catalog->stand_ins[which])
        return catalog->stand_ins[which];
    FunctionId id = catalog->stand_ins[which] = add_function(catalog, 0, stand_in_names[which], NULL);
    if (which != STAND_IN_UNKNOWN)
        draft_mark_system_function(catalog->draft, id);
    return id;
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

int32_t frame_offset(const Frame *frame, const Function *function)
{
    return (int32_t)((frame->is_return ? call_addr_before(function, frame->addr) : frame->addr) -
                     function_entry(function));
}

const char *stand_in_name(StandIn which)
{
    return stand_in_names[which];
}

FunctionId catalog_unbounded_code_id(Catalog *catalog, const Module *module)
{
    FunctionId id = GPOINTER_TO_UINT(g_hash_table_lookup(catalog->function_ids, module));
    if (!id) {
        id = add_function(catalog, catalog_module_id(catalog, module), stand_in_names[STAND_IN_UNKNOWN], NULL);
        if (module_is_system(module))
            draft_mark_system_function(catalog->draft, id);
        g_hash_table_insert(catalog->function_ids, (void *)module, GUINT_TO_POINTER(id));
    }
    return id;
}

/* A system library without unwind entries, such as musl, has much code that nothing bounds. That is still the system's.
 */
static FunctionId unknown_code_of(Catalog *catalog, const Module *module)
{
    return module && module_is_system(module) ? catalog_unbounded_code_id(catalog, module)
                                              : catalog_stand_in(catalog, STAND_IN_UNKNOWN);
}

static Place find_place(Catalog *catalog, const Frame *frame)
{
    const Function *function = frame->module ? module_function_at(frame->module, frame->addr - frame->is_return) : NULL;
    if (!function)
        return (Place){.function = unknown_code_of(catalog, frame->module)};
    return (Place){catalog_function_id(catalog, function), frame_offset(frame, function)};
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
    return g_ptr_array_index(catalog->functions, id - 1);
}

const char *catalog_name(const Catalog *catalog, FunctionId id)
{
    return draft_function_row(catalog->draft, id)->name;
}

bool catalog_has_name(const Catalog *catalog, FunctionId id)
{
    const ModuleRow *module = draft_module_of(catalog->draft, id);
    const char *name = catalog_name(catalog, id);
    return module && !g_str_equal(name, stand_in_names[STAND_IN_UNKNOWN]) &&
           !(g_str_has_prefix(name, module->name) && g_str_has_prefix(name + strlen(module->name), "+0x"));
}

void catalog_want_lines(Catalog *catalog, Place place)
{
    g_hash_table_add(catalog->wanted_lines, place_to_key(place));
}

size_t catalog_source_frames(const Catalog *catalog, Place place, SourceFrame *frames, size_t capacity)
{
    const Function *function = catalog_function(catalog, place.function);
    if (function)
        return source_frames_at(function->module, function_entry(function) + place.offset, frames, capacity);
    const GArray *rows = catalog->draft->locations;
    size_t count = 0;
    for (guint number = GPOINTER_TO_UINT(g_hash_table_lookup(catalog->known_lines, place_to_key(place)));
         number > 0 && number <= rows->len && count < capacity; number++) {
        const LocationRow *row = &g_array_index(rows, LocationRow, number - 1);
        if (row->depth != (int)count)
            break;
        frames[count++] = (SourceFrame){row->inlined, row->file, .line = row->line};
    }
    return count;
}

void catalog_add_locations(const Catalog *catalog, Place place, const SourceFrame *frames, size_t count)
{
    for (size_t i = 0; i < count; i++)
        draft_add_location(catalog->draft, &(LocationRow){place.function, place.offset, (int)i, frames[i].function,
                                                          frames[i].file, frames[i].line});
}

void catalog_add_sources(Catalog *catalog)
{
    for (FunctionId id = 1; id <= catalog->functions->len; id++) {
        const Function *function = catalog_function(catalog, id);
        SourceFrame definition;
        if (function && source_of_function(function, &definition))
            draft_set_function_source(catalog->draft, id, definition.file, definition.line);
    }
    GHashTableIter places;
    g_hash_table_iter_init(&places, catalog->wanted_lines);
    for (void *key; g_hash_table_iter_next(&places, &key, NULL);) {
        SourceFrame frames[MAX_INLINED_FRAMES];
        size_t count = catalog_source_frames(catalog, place_from_key(key), frames, G_N_ELEMENTS(frames));
        catalog_add_locations(catalog, place_from_key(key), frames, count);
    }
}
