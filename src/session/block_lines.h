/* Finds the source line of each instruction of a draft's blocks. */
#pragma once

#include "binary/module.h"
#include "profile/draft.h"

/* The module whose debug information describes a function, or NULL. */
typedef Module *ModuleFinder(FunctionId function, const void *data);

/* Blocks that have lines keep them. Returns how many instructions got one. */
unsigned block_lines_add(Draft *draft, ModuleFinder *module_of, const void *data);
