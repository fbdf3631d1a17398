/* Tells translated processes what code lies at an address, and where its functions begin and end.
 * Each module's table goes into the store once. It borrows the cache. Use it from one thread. */
#pragma once

#include "session/catalog.h"
#include "target/module_cache.h"
#include "translate/store.h"

typedef struct Atlas Atlas;

Atlas *atlas_new(ModuleCache *modules);
void atlas_free(Atlas *atlas);

/* All zeros if the process's map can't be read. */
CodeMapping atlas_describe(Atlas *atlas, pid_t tid, uint64_t addr);

/* By the number in its PieceTable, or NULL. */
Module *atlas_module(const Atlas *atlas, uint32_t number);

/* By the index in a CodePiece, or NULL. */
const Function *atlas_function(const Atlas *atlas, uint32_t module, uint32_t function);

/* The same as a row of the profile, which generated code and code that nothing bounds have too. */
FunctionId atlas_function_id(const Atlas *atlas, Catalog *catalog, uint32_t module, uint32_t function);
