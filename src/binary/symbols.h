/* The symbols of a module that may name code, from its own tables and its debug file's. Private to this folder. */
#pragma once

#include "binary/imports.h"

typedef struct {
    uint64_t addr;
    const char *name; /* in the mapped file; may end in "@VERSION" */
    uint32_t size;
    uint32_t source_file : 24; /* the same for local symbols from one object file; 0 where none is known */
    uint32_t type : 4;         /* STT_FUNC, STT_GNU_IFUNC or STT_NOTYPE */
    uint32_t binding : 4;
} Symbol;

/* Of Symbol, by address. The caller owns the array, and the module the names. */
GArray *symbols_load(Module *module);

/* The symbol of the variable that holds an address, or NULL. */
const Symbol *variable_symbol_at(Module *module, uint64_t addr);

/* Adds the functions of a Go program from its runtime's own table, which stripping leaves. */
void go_symbols_append(const Module *module, GArray *symbols);

/* Without the version. */
static inline size_t symbol_name_length(const Symbol *symbol)
{
    return (size_t)(strchrnul(symbol->name, '@') - symbol->name);
}

/* The caller frees it. */
static inline char *symbol_without_version(const Symbol *symbol)
{
    return g_strndup(symbol->name, symbol_name_length(symbol));
}

static inline bool symbol_is_named(const Symbol *symbol, const char *name, size_t length)
{
    return strncmp(symbol->name, name, length) == 0 && (symbol->name[length] == '\0' || symbol->name[length] == '@');
}
