/* Source lines and inlined frames, from a module's DWARF or its separate debug file.
 * The first look-up can take long, so ask once the target has gone. The module owns the strings. */
#pragma once

#include "binary/module.h"

typedef struct {
    const char *function; /* demangled; NULL for the outermost frame, which is the real function */
    const char *file;
    int line;   /* 0 for code that the compiler gives to no line */
    int column; /* from 1, or 0 */
} SourceFrame;

/* Fills `frames`, innermost inlined frame first, and returns how many: none without line information. */
size_t source_frames_at(Module *module, uint64_t addr, SourceFrame *frames, size_t capacity);

/* The first of those frames alone, in time that doesn't grow with the size of the function. */
bool source_innermost_at(Module *module, uint64_t addr, SourceFrame *frame);

/* Whether a compilation unit holds the address. */
bool source_covers(Module *module, uint64_t addr);

/* Where the function is defined. */
bool source_of_function(const Function *function, SourceFrame *definition);

/* Whether the debug information shows a copy of the function inlined somewhere, where its entry is not passed.
 * Only the function's own compilation unit is searched. */
bool source_function_is_inlined_too(const Function *function);
