/* What the look-ups of local and of static variables share. Private to this folder. */
#pragma once

#include "binary/module_private.h"
#include "binary/units.h"
#include "binary/variables.h"

struct VariableIndex {
    UnitTable *units;    /* its own, with the lists of locations that nothing else needs */
    GHashTable *locals;  /* by the function's entry in the debug information */
    GHashTable *statics; /* by Unit */
    GStringChunk *names;
};

VariableIndex *variable_index_of(Module *module);
void locals_free(void *data);
void statics_free(void *data);

/* All but its scope; the name is NULL if it has none. `own_bytes` is how much lies at its location, or 0. */
Variable variable_describe(VariableIndex *index, Unit *unit, Dwarf_Die *die, uint64_t *own_bytes);

/* Whether the unit has any variable with a type, which -g1 leaves out. */
bool unit_describes_variables(Module *module, Unit *unit);
