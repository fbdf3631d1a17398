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
} Unit;

UnitTable *unit_table_new(Module *module);
void unit_table_free(UnitTable *table);

/* NULL where there is no debug information. */
Unit *unit_table_find(UnitTable *table, uint64_t addr);

/* The real, not inlined, function that holds an address. */
bool unit_function_at(const Unit *unit, uint64_t addr, Dwarf_Die *function);
bool unit_innermost_call_at(Unit *unit, uint64_t addr, Dwarf_Die *call);
bool unit_inlines(const Unit *unit, Dwarf_Die *function);

/* An attribute's value, or 0. The second also looks in what the entry is a copy or the definition of. */
uint64_t die_number(Dwarf_Die *die, unsigned attribute);
uint64_t die_inherited_number(Dwarf_Die *die, unsigned attribute);

/* Real programs nest far less; damaged files may nest without end. */
enum {
    DIE_MAX_DEPTH = 256
};
