#include "binary/units.h"

#include "base/scoped.h"
#include "binary/by_addr.h"
#include "binary/debug_sections.h"
#include "binary/module_private.h"

#include <dwarf.h>
#include <stdio.h>

typedef struct {
    Range addrs;
    Dwarf_Die die;
    size_t enclosing; /* among inlined calls: the latest earlier range that reaches past its start, plus one */
} DieRange;

struct UnitTable {
    DebugSections sections;
    GHashTable *units;   /* a Dwarf_CU to its Unit */
    GArray *unit_ranges; /* of DieRange; built only if .debug_aranges has no answer */
    GStringChunk *paths;
};

uint64_t die_number(Dwarf_Die *die, unsigned attribute)
{
    Dwarf_Attribute found;
    Dwarf_Word number;
    return dwarf_formudata(dwarf_attr(die, attribute, &found), &number) == 0 ? number : 0;
}

uint64_t die_inherited_number(Dwarf_Die *die, unsigned attribute)
{
    Dwarf_Attribute found;
    Dwarf_Word number;
    return dwarf_formudata(dwarf_attr_integrate(die, attribute, &found), &number) == 0 ? number : 0;
}

const char *die_inherited_string(Dwarf_Die *die, unsigned attribute)
{
    Dwarf_Attribute found;
    return dwarf_formstring(dwarf_attr_integrate(die, attribute, &found));
}

/* Distributions build with a relative folder, which libdw has already put in front. */
const char *unit_full_path(UnitTable *table, Unit *unit, const char *path)
{
    if (!path || g_path_is_absolute(path))
        return path;
    const char *folder = die_inherited_string(&unit->root, DW_AT_comp_dir);
    if (!folder || !g_path_is_absolute(folder))
        return path;
    g_autofree char *joined = g_build_filename(folder, path, NULL);
    return g_string_chunk_insert_const(table->paths, joined);
}

/* A file's number counts in the unit that holds the attribute, which need not be the one that holds the code.
 * dwarf_decl_file would do, but it rejects the number 0 that DWARF 5 gives to the main file. */
const char *unit_file_named_by(UnitTable *table, Unit *unit, Dwarf_Attribute *attribute)
{
    Dwarf_Word number;
    uint8_t type;
    Dwarf_Die owner;
    Dwarf_Files *files;
    if (dwarf_formudata(attribute, &number) != 0 ||
        dwarf_cu_info(attribute->cu, NULL, &type, &owner, NULL, NULL, NULL, NULL) != 0 ||
        dwarf_getsrcfiles(type == DW_UT_split_compile ? &unit->root : &owner, &files, NULL) != 0)
        return NULL;
    return unit_full_path(table, unit, dwarf_filesrc(files, number, NULL, NULL));
}

static void add_ranges(GArray *ranges, Dwarf_Die *die)
{
    Dwarf_Addr base;
    DieRange range = {.die = *die};
    for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &range.addrs.start, &range.addrs.end)) > 0;)
        if (range.addrs.start != 0 && range.addrs.start < range.addrs.end) /* linkers put discarded code at 0 */
            g_array_append_val(ranges, range);
}

static bool find_range(GArray *ranges, uint64_t addr, Dwarf_Die *die)
{
    size_t count = by_addr_count_up_to(ranges, addr);
    if (count == 0 || !range_holds(g_array_index(ranges, DieRange, count - 1).addrs, addr))
        return false;
    *die = g_array_index(ranges, DieRange, count - 1).die;
    return true;
}

/* An identity that all copies of one function share. */
static void *origin_of(const Dwarf_Die *copy)
{
    Dwarf_Die die = *copy;
    Dwarf_Attribute origin;
    for (int depth = 0; depth < DIE_MAX_DEPTH; depth++)
        if (!dwarf_formref_die(dwarf_attr(&die, DW_AT_abstract_origin, &origin), &die))
            break;
    return die.addr;
}

/* GCC may split a function in two and then inline one half into the other, as if called from its own heading. */
static bool is_own_half(Dwarf_Die *copy, const Dwarf_Die *function)
{
    return function && origin_of(copy) == origin_of(function) &&
           die_number(copy, DW_AT_call_line) == die_inherited_number(copy, DW_AT_decl_line) &&
           die_number(copy, DW_AT_call_column) == die_inherited_number(copy, DW_AT_decl_column);
}

bool die_may_hold_code(Dwarf_Die *die)
{
    switch (dwarf_tag(die)) {
    case DW_TAG_subprogram:
        return !dwarf_hasattr(die, DW_AT_declaration);
    case DW_TAG_inlined_subroutine:
    case DW_TAG_lexical_block:
    case DW_TAG_namespace:
    case DW_TAG_module:
    case DW_TAG_class_type:
    case DW_TAG_structure_type:
    case DW_TAG_union_type:
        return true;
    default:
        return false;
    }
}

static void index_children(Unit *unit, Dwarf_Die *parent, const Dwarf_Die *function, int depth)
{
    Dwarf_Die die;
    if (depth == DIE_MAX_DEPTH || dwarf_child(parent, &die) != 0)
        return;
    do {
        if (!die_may_hold_code(&die))
            continue;
        int tag = dwarf_tag(&die);
        if (tag == DW_TAG_subprogram)
            add_ranges(unit->functions, &die);
        else if (tag == DW_TAG_inlined_subroutine && !is_own_half(&die, function))
            g_hash_table_add(unit->inlined, origin_of(&die));
        if (tag == DW_TAG_inlined_subroutine)
            g_array_append_val(unit->calls, die);
        index_children(unit, &die, tag == DW_TAG_subprogram ? &die : function, depth + 1);
    } while (dwarf_siblingof(&die, &die) == 0);
}

static Unit *unit_new(const Dwarf_Die *root)
{
    Unit *unit = g_new(Unit, 1);
    *unit = (Unit){*root, g_array_new(FALSE, FALSE, sizeof(DieRange)), g_hash_table_new(NULL, NULL),
                   .calls = g_array_new(FALSE, FALSE, sizeof(Dwarf_Die))};
    uint8_t type;
    Dwarf_Die split;
    bool is_split = dwarf_cu_info(root->cu, NULL, &type, NULL, &split, NULL, NULL, NULL) == 0 &&
                    type == DW_UT_skeleton && split.addr;
    unit->entries = is_split ? split : *root;
    index_children(unit, &unit->entries, NULL, 0);
    by_addr_sort(unit->functions);
    return unit;
}

static void unit_free(void *data)
{
    Unit *unit = data;
    g_array_unref(unit->functions);
    g_hash_table_unref(unit->inlined);
    g_array_unref(unit->calls);
    g_clear_pointer(&unit->call_ranges, g_array_unref);
    g_free(unit);
}

bool unit_function_at(const Unit *unit, uint64_t addr, Dwarf_Die *function)
{
    return find_range(unit->functions, addr, function);
}

/* Of the first `count` ranges, which start at or before the address, the last that holds it, plus one; or 0. */
static size_t last_holding(GArray *ranges, size_t count, uint64_t addr)
{
    while (count > 0 && !range_holds(g_array_index(ranges, DieRange, count - 1).addrs, addr))
        count = g_array_index(ranges, DieRange, count - 1).enclosing;
    return count;
}

/* The sort is stable, so of ranges that start together the innermost is last. */
static GArray *list_call_ranges(const Unit *unit)
{
    GArray *ranges = g_array_new(FALSE, FALSE, sizeof(DieRange));
    EACH_ITEM (Dwarf_Die, call, unit->calls)
        add_ranges(ranges, call);
    by_addr_sort(ranges);
    for (size_t i = 0; i < ranges->len; i++) {
        DieRange *range = &g_array_index(ranges, DieRange, i);
        range->enclosing = last_holding(ranges, i, range->addrs.start);
    }
    return ranges;
}

bool unit_innermost_call_at(Unit *unit, uint64_t addr, Dwarf_Die *call)
{
    GArray *ranges = unit->call_ranges = unit->call_ranges ?: list_call_ranges(unit);
    size_t count = last_holding(ranges, by_addr_count_up_to(ranges, addr), addr);
    if (count > 0)
        *call = g_array_index(ranges, DieRange, count - 1).die;
    return count > 0;
}

bool unit_inlines(const Unit *unit, Dwarf_Die *function)
{
    return g_hash_table_contains(unit->inlined, origin_of(function));
}

UnitTable *unit_table_new(Module *module, bool wants_locations)
{
    static const char *const wanted[] = {"loc",  "loclists", "info", "abbrev",   "aranges",     "ranges", "rnglists",
                                         "addr", "line",     "str",  "line_str", "str_offsets", NULL};
    UnitTable *table = g_new0(UnitTable, 1);
    table->sections =
        debug_sections_open(module_file_with(module, ".debug_info"), wants_locations ? wanted : wanted + 2);
    table->paths = g_string_chunk_new(BUFSIZ);
    table->units = g_hash_table_new_full(NULL, NULL, NULL, unit_free);
    return table;
}

void unit_table_free(UnitTable *table)
{
    g_hash_table_unref(table->units);
    g_clear_pointer(&table->unit_ranges, g_array_unref);
    g_string_chunk_free(table->paths);
    debug_sections_close(&table->sections);
    g_free(table);
}

/* Clang writes no .debug_aranges, so its units must each be asked. */
static GArray *unit_ranges(UnitTable *table)
{
    if (!table->unit_ranges) {
        table->unit_ranges = g_array_new(FALSE, FALSE, sizeof(DieRange));
        Dwarf_Die root;
        for (Dwarf_CU *cu = NULL; dwarf_get_units(table->sections.dwarf, cu, &cu, NULL, NULL, &root, NULL) == 0;)
            if (root.addr)
                add_ranges(table->unit_ranges, &root);
        by_addr_sort(table->unit_ranges);
    }
    return table->unit_ranges;
}

/* Almost any question about a skeleton makes libdw seek its split unit, beside the file and where it was compiled. */
static bool split_unit_leads_astray(const UnitTable *table, Dwarf_Die *root)
{
    Dwarf_Attribute found;
    const char *path =
        dwarf_formstring(dwarf_attr(root, DW_AT_dwo_name, &found) ?: dwarf_attr(root, DW_AT_GNU_dwo_name, &found));
    const char *folder = dwarf_formstring(dwarf_attr(root, DW_AT_comp_dir, &found));
    return path && (debug_sections_lead_astray(&table->sections, NULL, path) ||
                    debug_sections_lead_astray(&table->sections, folder, path));
}

Unit *unit_table_find(UnitTable *table, uint64_t addr)
{
    Dwarf *dwarf = table->sections.dwarf;
    Dwarf_Die root;
    if (!dwarf || (!dwarf_addrdie(dwarf, addr, &root) && !find_range(unit_ranges(table), addr, &root)))
        return NULL;
    Unit *unit = g_hash_table_lookup(table->units, root.cu);
    if (!unit && !split_unit_leads_astray(table, &root)) {
        unit = unit_new(&root);
        g_hash_table_insert(table->units, root.cu, unit);
    }
    return unit;
}
