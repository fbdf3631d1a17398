#include "flow/names.h"

#include "base/symbol_name.h"
#include "report/words.h"
#include "translate/shared_store.h"

#include <inttypes.h>
#include <string.h>

Names names_begin(const Observed *observed)
{
    return (Names){observed, g_hash_table_new_full(pair_hash, NULL, NULL, g_free), g_hash_table_new(NULL, NULL)};
}

void names_clear(Names *names)
{
    g_hash_table_unref(names->spots);
    g_hash_table_unref(names->functions);
}

const char *names_format(const Names *names, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return draft_intern(catalog_draft(names->observed->catalog), text);
}

const char *names_function(const Names *names, FunctionId function)
{
    void *key = GUINT_TO_POINTER(function);
    if (!g_hash_table_contains(names->functions, key)) {
        g_autofree char *name = name_fit(catalog_name(names->observed->catalog, function), NAME_WIDTH_IN_LINE);
        g_hash_table_insert(names->functions, key, (void *)names_format(names, "%s", name));
    }
    return g_hash_table_lookup(names->functions, key);
}

static bool is_system_header(const char *file)
{
    return file && (strstr(file, "/include/c++/") || strstr(file, "/bits/") || g_str_has_suffix(file, "intrin.h"));
}

SourcePoint names_point(const Names *names, Place place)
{
    SourceFrame frames[MAX_INLINED_FRAMES];
    size_t count =
        place.function ? catalog_source_frames(names->observed->catalog, place, frames, G_N_ELEMENTS(frames)) : 0;
    size_t own = 0;
    while (own + 1 < count && is_system_header(frames[own].file))
        own++;
    if (count == 0)
        return (SourcePoint){.spot.function = place.function};
    SourcePoint point = {{place.function, frames[own].file, frames[own].line},
                         frames[own].column,
                         frames[own].function,
                         0,
                         (int)(count - own - 1)};
    for (size_t i = own + 1; i < count; i++)
        point.calls = (point.calls * 1009 + (uint64_t)frames[i].line) * 1009 + (uint64_t)frames[i].column;
    return point;
}

/* Going through the inlined frames takes long, and is seldom needed. */
static SourceSpot find_spot(const Names *names, const Function *function, Place place)
{
    SourceFrame frame;
    if (!source_innermost_at(function->module, function_entry(function) + place.offset, &frame))
        return (SourceSpot){.function = place.function};
    return is_system_header(frame.file) ? names_point(names, place).spot
                                        : (SourceSpot){place.function, frame.file, frame.line};
}

SourceSpot names_spot(const Names *names, Place place)
{
    const Function *function = place.function ? catalog_function(names->observed->catalog, place.function) : NULL;
    if (!function || !source_covers(function->module, function_entry(function)))
        return (SourceSpot){.function = place.function};
    SourceSpot *spot = g_hash_table_lookup(names->spots, place_to_key(place));
    if (!spot) {
        *(spot = g_new(SourceSpot, 1)) = find_spot(names, function, place);
        g_hash_table_insert(names->spots, place_to_key(place), spot);
    }
    return *spot;
}

const char *names_describe(const Names *names, Place place)
{
    SourceSpot spot = names_spot(names, place);
    if (spot.file && spot.line) {
        g_autofree char *file = g_path_get_basename(spot.file);
        return names_format(names, "%s:%d", file, spot.line);
    }
    if (!place.function)
        return "the system";
    const Function *function = catalog_function(names->observed->catalog, place.function);
    g_autofree char *nameless = function ? g_strconcat(module_name(function->module), "+0x", NULL) : NULL;
    if (nameless && g_str_has_prefix(function_name(function), nameless))
        return names_format(names, "%s%" PRIx64, nameless, function_entry(function) + place.offset);
    return names_format(names, "%s%c0x%x", catalog_name(names->observed->catalog, place.function),
                        place.offset < 0 ? '-' : '+', ABS(place.offset));
}

static Name in_source(Variable variable)
{
    return (Name){variable.name, !variable.is_artificial, variable};
}

static Name plain(const char *text)
{
    return (Name){.text = text};
}

static Place place_of_spot(const Names *names, CodeSpot spot)
{
    return (Place){atlas_function_id(names->observed->atlas, names->observed->catalog, spot.module, spot.function),
                   spot.offset};
}

static Name name_in_frame(const Names *names, Home home, Place user)
{
    const BlockRecord *block = store_checked_ref(home.owner, sizeof *block);
    if (!block)
        return plain("the stack");
    Place place = place_of_spot(names, block->spot);
    bool is_user_there = user.function == place.function && (uint32_t)(user.offset - place.offset) < block->size;
    place.offset = is_user_there ? user.offset : place.offset + block->size - block->last_length;
    const Function *function = catalog_function(names->observed->catalog, place.function);
    Variable variable;
    if (function &&
        variable_in_frame(function->module, function_entry(function) + place.offset, home.offset, &variable))
        return in_source(variable);
    return plain(names_format(names, "the frame of %s", names_function(names, place.function)));
}

static Name name_of_block(const Names *names, Home home)
{
    const SiteRecord *site = store_checked_ref(home.owner, sizeof *site);
    if (!site)
        return plain(NAMELESS_BLOCK "the system");
    Place place = place_of_spot(names, site->spot);
    if (!names_spot(names, place).line)
        return plain(names_format(names, NAMELESS_BLOCK "%s", names_describe(names, place)));
    const char *function = names_point(names, place).inlined ?: catalog_name(names->observed->catalog, place.function);
    g_autofree char *outline = name_outline(function);
    return plain(names_format(names, NAMELESS_BLOCK "%s (%s)", outline, names_describe(names, place)));
}

static Name name_in_module(const Names *names, Home home, Place user)
{
    Module *module = atlas_module(names->observed->atlas, home.owner);
    const Function *function = user.function ? catalog_function(names->observed->catalog, user.function) : NULL;
    Variable variable;
    uint64_t code_addr = function && function->module == module ? function_entry(function) + user.offset : 0;
    if (module && variable_at(module, code_addr, (uint64_t)home.offset, &variable))
        return in_source(variable);
    size_t count = 0;
    const Segment *segments = module ? module_segments(module, &count) : NULL;
    for (size_t i = 0; i < count; i++)
        if (range_holds((Range){segments[i].addrs.start, segments[i].memory_end}, (uint64_t)home.offset))
            return plain(names_format(names, "data of %s", module_name(module)));
    return plain("memory");
}

Name names_of_home(const Names *names, Home home, Place place)
{
    static const char *const streams[] = {"standard input", "standard output", "standard error"};
    switch (home.kind) {
    case HOME_FRAME:
        return name_in_frame(names, home, place);
    case HOME_HEAP:
        return name_of_block(names, home);
    case HOME_MODULE:
        return name_in_module(names, home, place);
    case HOME_THREAD:
        return plain("a thread-local variable");
    case HOME_KERNEL:
        return plain(home.offset < 0                            ? "the kernel's state"
                     : home.offset < (int)G_N_ELEMENTS(streams) ? streams[home.offset]
                                                                : names_format(names, "descriptor %d", home.offset));
    default:
        return plain("memory");
    }
}

Name names_of_address(const Names *names, Place place, Address address)
{
    const Function *function = catalog_function(names->observed->catalog, place.function);
    uint64_t code_addr = function_entry(function) + place.offset;
    Variable variable;
    bool is_local = address.base == LOCATION_STACK_POINTER || address.base == LOCATION_FRAME_POINTER;
    bool is_global = address.base == LOCATION_NONE && address.index == LOCATION_NONE && !address.is_thread_local;
    bool is_found = is_local
                        ? variable_beside_register(function->module, code_addr, location_dwarf_number(address.base),
                                                   address.offset, &variable)
                        : is_global && variable_at(function->module, code_addr, (uint64_t)address.offset, &variable);
    return is_found ? in_source(variable) : plain(NULL);
}

Name names_of_register(const Names *names, Place place, Location location, bool may_be_derived)
{
    const Function *function = catalog_function(names->observed->catalog, place.function);
    Variable variable;
    if (variable_in_register(function->module, function_entry(function) + place.offset, location_dwarf_number(location),
                             may_be_derived, &variable))
        return in_source(variable);
    return plain(names_format(names, NAMELESS_REGISTER "%s", location_name(location)));
}
