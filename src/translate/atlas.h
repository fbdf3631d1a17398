/* Tells translated processes what code lies at an address, and where its functions begin and end.
 * Each module's table goes into the store once. It borrows the cache. Use it from one thread. */
#pragma once

#include "target/module_cache.h"
#include "translate/store.h"

typedef struct Atlas Atlas;

Atlas *atlas_new(ModuleCache *modules);
void atlas_free(Atlas *atlas);

/* All zeros if the process's map can't be read. */
CodeMapping atlas_describe(Atlas *atlas, pid_t tid, uint64_t addr);

/* By the number in its PieceTable, or NULL. */
Module *atlas_module(const Atlas *atlas, uint32_t number);
