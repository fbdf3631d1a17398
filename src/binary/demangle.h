/* Turns the symbols of C++ and Rust back into names. The caller frees the result. */
#pragma once

#include <stdbool.h>

bool is_mangled(const char *symbol);

/* With a C++ function's parameters. A symbol that is not mangled, or whose name would pass 64 KiB, is copied. */
char *demangle(const char *symbol);

/* As a programmer would type it: without parameters, ABI tags or the suffix of a compiler's clone. */
char *demangle_bare(const char *symbol);
