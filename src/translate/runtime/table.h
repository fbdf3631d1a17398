/* A hash table of references, which leaves keys to its user. One thread changes it at a time. Others may search it
 * meanwhile, and may then miss what is there. */
#pragma once

#include "translate/runtime/memory.h"

typedef struct {
    uint32_t hash;
    uint32_t ref; /* 0 for a free place */
} TableEntry;

typedef struct {
    uint32_t mask;
    uint32_t count;
    TableEntry entries[];
} TableBody;

/* All zeros is an empty one. */
typedef struct {
    TableBody *body;
} Table;

static inline uint32_t hash_of(uint64_t first, uint64_t second)
{
    const uint64_t golden = 0x9e3779b97f4a7c15;
    uint64_t mixed = first * golden + second;
    return (uint32_t)(((mixed ^ mixed >> 29) * golden) >> 32);
}

typedef bool TableMatch(uint32_t ref, const void *key);

/* NULL if there is none. The entry's reference may be replaced, until the next addition. */
static inline TableEntry *table_find(const Table *table, uint32_t hash, TableMatch *matches, const void *key)
{
    TableBody *body = __atomic_load_n(&table->body, __ATOMIC_ACQUIRE);
    if (!body)
        return NULL;
    for (uint32_t at = hash;; at++) {
        TableEntry *entry = &body->entries[at & body->mask];
        uint32_t ref = __atomic_load_n(&entry->ref, __ATOMIC_ACQUIRE);
        if (!ref)
            return NULL;
        if (entry->hash == hash && matches(ref, key))
            return entry;
    }
}

void table_add(Table *table, uint32_t hash, uint32_t ref);
void table_clear(Table *table);
