/* Which code lies where in one process. Use it from one thread. */
#pragma once

#include "target/module_cache.h"

/* An executable stretch of memory. */
typedef struct {
    Range addrs;
    Module *module;    /* NULL for generated code; the space holds it */
    uint64_t bias;     /* a runtime address less its module address */
    bool is_patchable; /* private and not writable, so that only sonde changes it and only this process sees that */
} Mapping;

typedef struct {
    Range addrs;
    uint64_t file_offset;
    MappedFile file;
    bool is_executable;
    bool is_writable;
    bool is_shared;
} MapEntry;

typedef struct {
    GArray *mappings; /* sorted, and without overlaps */
} AddressSpace;

AddressSpace *address_space_new(void);
AddressSpace *address_space_copy(const AddressSpace *space);
void address_space_free(AddressSpace *space);

/* Replaces whatever the entry covers. */
void address_space_map(AddressSpace *space, ModuleCache *modules, pid_t pid, const MapEntry *entry);
const Mapping *address_space_find(const AddressSpace *space, uint64_t runtime_addr);
/* Differs, all but certainly, between maps that differ. */
uint64_t address_space_digest(const AddressSpace *space);

/* Reads the next line of a maps file, which it changes and which the entry then points into. */
bool map_entry_parse(char **text, MapEntry *entry);
