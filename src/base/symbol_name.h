/* The parts of a function's name, as a profile has it: demangled, or as the compiler wrote it. These keep no state. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* The length of a piece at `at` that looks like brackets and isn't, as in "operator<<"; or else 0. */
size_t name_false_brackets_length(const char *name, const char *at);

/* The name of a C++ template starts with its result's type. Returns what follows that, or else the whole. */
const char *name_after_result(const char *name);

/* Of a C++ library function into which the body of the program's thread or lambda is usually inlined. */
bool name_hosts_closure(const char *name);

/* Of any other function of C++'s standard library. Its templates are compiled into the program. */
bool name_is_cxx_library(const char *name);

/* "solver::relax" for gfortran's "__solver_MOD_relax", as a debugger has it; otherwise NULL. The caller frees it. */
char *name_of_fortran_symbol(const char *symbol);

/* "scale" for a compiler's "scale.constprop.0". The caller frees it. */
char *name_without_clone_suffix(const char *symbol);

/* As a programmer would say it: without a result's type, template arguments, parameters or an ABI tag.
 * The caller frees it. */
char *name_outline(const char *name);
