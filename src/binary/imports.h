/* The functions and variables that a module takes from others. */
#pragma once

#include "binary/module.h"

typedef struct {
    uint64_t slot_addr; /* where the loader puts its address */
    const char *name;
    uint64_t own_addr; /* of the module's own function of that name, or 0 */
} Import;

/* Of Import, by address. The caller owns the array, and the module the names. */
GArray *imports_load(const Module *module);
