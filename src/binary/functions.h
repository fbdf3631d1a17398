/* A module's functions, and the evidence that they were made from. Private to this folder. */
#pragma once

#include "binary/module_private.h"
#include "binary/symbols.h"
#include "binary/unwind_entries.h"

#define NO_INDEX UINT32_MAX

/* A stretch of code that one symbol or unwind entry bounds: a function's body, or its cold part. */
typedef struct {
    Range addrs;
    uint32_t first_symbol; /* its names are neighbours in the table of symbols */
    uint32_t symbol_count;
    uint32_t unwind_entry; /* the one that starts here, or NO_INDEX */
    uint32_t parent;       /* the piece whose cold part this is, or NO_INDEX */
    uint32_t function;
    bool has_cold_part;
    bool is_plt;
    bool has_lead_byte;
} Piece;

struct FunctionIndex {
    GArray *symbols;        /* of Symbol, by address */
    GArray *unwind_entries; /* of UnwindEntry, by address */
    bool unwind_entries_whole;
    GArray *pieces; /* of Piece, by address; they never overlap */
    Function *functions;
    size_t function_count;
    char **names; /* for each function, once asked for */
};

FunctionIndex *module_function_index(Module *module);

/* The symbols at a function's entry. */
const Symbol *function_symbols(const Function *function, size_t *count);

/* Cuts the module's code into pieces, from the table's symbols and unwind entries. */
GArray *pieces_find(const Module *module, const FunctionIndex *table);

/* Sets the parent of each piece that is shown to be a cold part. */
void cold_parts_link(const Module *module, FunctionIndex *table);
