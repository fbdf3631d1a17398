/* Who refers into the middle of a function from outside it: jumps of other functions, and pointers in data.
 *
 * Decoding a large module would take most of a second. Instead its bytes are scanned for everything that looks like a
 * reference, and only the few that point at a function in question are checked by decoding. Use it from one thread. */
#pragma once

#include "binary/module.h"

typedef struct References References;

typedef enum {
    REFERENCE_BRANCH,  /* control arrives there */
    REFERENCE_POINTER, /* a word holds the address, perhaps by chance */
    REFERENCE_OTHER,   /* an instruction takes the address or reads it, or might */
} ReferenceKind;

typedef struct {
    uint64_t target;
    ReferenceKind kind;
} Reference;

References *references_new(Module *module);
void references_free(References *references);

/* Scans for about a millisecond more. True once the module is done. */
bool references_scan_some(References *references);

/* Appends each Reference into the range from outside the function, finishing the scan first. Entries don't count. */
void references_into(References *references, const Function *function, Range range, GArray *found);
