/* Opens each file that any process maps as code, once. The cache owns the modules. Use it from one thread. */
#pragma once

#include "binary/module.h"

#include <sys/types.h>

/* A file as the kernel names it in a process's map. */
typedef struct {
    const char *path;
    uint64_t inode;
    dev_t device;
} MappedFile;

typedef struct ModuleCache ModuleCache;

ModuleCache *module_cache_new(void);
void module_cache_free(ModuleCache *cache);

/* NULL for memory that has no ELF file behind it, or whose file is no longer to be had. */
Module *module_cache_get(ModuleCache *cache, pid_t pid, const MappedFile *file);

/* Every Module, in the order in which they were first seen. */
const GPtrArray *module_cache_modules(const ModuleCache *cache);
/* Why each file could not be opened, or only in part, by path. */
GHashTable *module_cache_failures(const ModuleCache *cache);

/* For a long stay: forgets the failures, and the modules that nothing holds. */
void module_cache_sweep(ModuleCache *cache);
