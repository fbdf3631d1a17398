/* A unit knows the addresses of the variables that it defines. Others are known by their symbols, and have types only
 * if the unit declares them. */
#include "base/scoped.h"
#include "binary/by_addr.h"
#include "binary/demangle.h"
#include "binary/locations.h"
#include "binary/symbols.h"
#include "binary/variables_private.h"

#include <dwarf.h>

#define NAMELESS_NAMESPACE "(anonymous namespace)::"

typedef struct {
    Range addrs;
    Variable variable;
} Static;

typedef struct {
    Module *module;
    Unit *unit;
    GArray *defined;      /* of Static, by address */
    GHashTable *declared; /* a symbol to its Dwarf_Die */
    bool has_types;
} Statics;

void statics_free(void *data)
{
    Statics *statics = data;
    g_array_unref(statics->defined);
    g_hash_table_unref(statics->declared);
    g_free(statics);
}

/* A static of a C++ function is "f()::x", and one of Fortran's modules "m::x". Clang calls one of C's "f.x". */
static const char *own_part(const char *name, const char *symbol)
{
    const char *mark = g_str_has_prefix(symbol, "_ZZ") ? "::"
                       : is_mangled(symbol)            ? NAMELESS_NAMESPACE
                       : strstr(name, "::")            ? "::"
                                                       : ".";
    const char *found = g_strrstr(name, mark);
    return found && found[strlen(mark)] ? found + strlen(mark) : name;
}

static const char *source_name(Module *module, const Symbol *symbol)
{
    g_autofree char *plain = symbol_without_version(symbol);
    g_autofree char *name = demangle_bare(plain);
    return g_string_chunk_insert_const(variable_index_of(module)->names, own_part(name, plain));
}

/* Only the symbol has the namespaces and classes around a name at hand. */
static const char *qualified_name(Module *module, const Symbol *symbol, const char *name)
{
    g_autofree char *ending = g_strconcat("::", name, NULL);
    const char *qualified = symbol && is_mangled(symbol->name) ? source_name(module, symbol) : name;
    return g_str_has_suffix(qualified, ending) ? qualified : name;
}

static void add_definition(const Statics *statics, Dwarf_Die *die, const Location *location)
{
    uint64_t addr = (uint64_t)location->offset;
    uint64_t bytes;
    Variable variable = variable_describe(variable_index_of(statics->module), statics->unit, die, &bytes);
    if (!variable.name)
        return;
    const Symbol *symbol = variable_symbol_at(statics->module, addr);
    variable.name = qualified_name(statics->module, symbol, variable.name);
    variable.is_indirect |= location->holds_address;
    bytes = location->holds_address ? sizeof(uint64_t) : location->piece_bytes ?: bytes;
    if (bytes > 0)
        g_array_append_vals(statics->defined, &(Static){{addr, addr + bytes}, variable}, 1);
}

static void add_variable(Statics *statics, Dwarf_Die *die)
{
    statics->has_types |= dwarf_hasattr_integrate(die, DW_AT_type) != 0;
    const char *symbol = die_inherited_string(die, DW_AT_linkage_name) ?: die_inherited_string(die, DW_AT_name);
    if (symbol && dwarf_hasattr_integrate(die, DW_AT_external))
        g_hash_table_insert(statics->declared, (void *)symbol, g_memdup2(die, sizeof *die));
    /* A list of locations is a local's, which may for a while have the same value as a static. */
    Dwarf_Attribute attribute;
    Dwarf_Block block;
    if (dwarf_formblock(dwarf_attr(die, DW_AT_location, &attribute), &block) != 0)
        return;
    g_autoptr(GArray) locations = g_array_new(FALSE, FALSE, sizeof(Location));
    locations_read(die, locations);
    EACH_ITEM (Location, location, locations)
        if (location->kind == LOCATION_STATIC)
            add_definition(statics, die, location);
}

static void add_statics(Statics *statics, Dwarf_Die *parent, int depth)
{
    Dwarf_Die die;
    for (int end = depth == DIE_MAX_DEPTH || dwarf_child(parent, &die); !end; end = dwarf_siblingof(&die, &die)) {
        if (dwarf_tag(&die) == DW_TAG_variable)
            add_variable(statics, &die);
        else if (dwarf_tag(&die) == DW_TAG_common_block || die_may_hold_code(&die))
            add_statics(statics, &die, depth + 1);
    }
}

static const Statics *statics_of(Module *module, Unit *unit)
{
    GHashTable *all = variable_index_of(module)->statics;
    Statics *statics = g_hash_table_lookup(all, unit);
    if (statics)
        return statics;
    statics = g_new(Statics, 1);
    *statics = (Statics){module, unit, g_array_new(FALSE, FALSE, sizeof(Static)),
                         .declared = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free)};
    add_statics(statics, &unit->entries, 0);
    by_addr_sort(statics->defined);
    g_hash_table_insert(all, unit, statics);
    return statics;
}

static bool find_defined(const Statics *statics, uint64_t addr, Variable *variable)
{
    size_t count = by_addr_count_up_to(statics->defined, addr);
    const Static *found = count ? &g_array_index(statics->defined, Static, count - 1) : NULL;
    if (!found || !range_holds(found->addrs, addr))
        return false;
    *variable = found->variable;
    return true;
}

static Variable describe_symbol(Module *module, const Statics *statics, const Symbol *symbol)
{
    g_autofree char *plain = symbol_without_version(symbol);
    Dwarf_Die *die = statics ? g_hash_table_lookup(statics->declared, plain) : NULL;
    Variable variable = {.is_aggregate = symbol->size > sizeof(uint64_t)};
    uint64_t own_bytes;
    if (die && dwarf_hasattr_integrate(die, DW_AT_type))
        variable = variable_describe(variable_index_of(module), statics->unit, die, &own_bytes);
    variable.name = source_name(module, symbol);
    variable.bytes = variable.is_indirect ? 0 : symbol->size;
    return variable;
}

bool variable_at(Module *module, uint64_t code_addr, uint64_t data_addr, Variable *variable)
{
    Unit *unit = unit_table_find(variable_index_of(module)->units, code_addr);
    const Statics *statics = unit ? statics_of(module, unit) : NULL;
    if (statics && find_defined(statics, data_addr, variable))
        return true;
    const Symbol *symbol = variable_symbol_at(module, data_addr);
    if (symbol)
        *variable = describe_symbol(module, statics, symbol);
    return symbol != NULL;
}

bool unit_describes_variables(Module *module, Unit *unit)
{
    return statics_of(module, unit)->has_types;
}
