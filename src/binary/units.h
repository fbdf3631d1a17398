/* A module's compilation units, found by address. A unit is read when an address first falls in it.
 * The table owns its units, and the module must outlive it. Private to this folder. */
#pragma once

#include "binary/module.h"

#include <elfutils/libdw.h>

typedef struct UnitTable UnitTable;

typedef struct {
    Dwarf_Die root;      /* has the line table; with split DWARF, this is the skeleton */
    GArray *functions;   /* the ranges of code, by address */
    GHashTable *inlined; /* the origins of which the unit has an inlined copy */
    GArray *calls;       /* the Dwarf_Die of each inlined call, outer ones first */
    GArray *call_ranges; /* their code, by address; built when first needed */
    Dwarf_Die entries;   /* their parent, which with split DWARF is in another file */
} Unit;

UnitTable *unit_table_new(Module *module, bool wants_locations);
void unit_table_free(UnitTable *table);

/* NULL where there is no debug information. */
Unit *unit_table_find(UnitTable *table, uint64_t addr);

/* The real, not inlined, function that holds an address. */
bool unit_function_at(const Unit *unit, uint64_t addr, Dwarf_Die *function);
bool unit_innermost_call_at(Unit *unit, uint64_t addr, Dwarf_Die *call);
bool unit_inlines(const Unit *unit, Dwarf_Die *function);

/* The table owns these paths. Each may be NULL. */
const char *unit_full_path(UnitTable *table, Unit *unit, const char *path);
const char *unit_file_named_by(UnitTable *table, Unit *unit, Dwarf_Attribute *attribute);

bool die_may_hold_code(Dwarf_Die *die);

/* An attribute's value, or 0. The inherited ones also look in what the entry is a copy or the definition of. */
uint64_t die_number(Dwarf_Die *die, unsigned attribute);
uint64_t die_inherited_number(Dwarf_Die *die, unsigned attribute);
const char *die_inherited_string(Dwarf_Die *die, unsigned attribute);

/* Real programs nest far less; damaged files may nest without end. */
enum {
    DIE_MAX_DEPTH = 256
};
