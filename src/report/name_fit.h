/* Makes a name short enough for its place in a report, by leaving out what says least. It keeps no state. */
#pragma once

#include <stddef.h>

/* Printable, and of at most `width` characters. The standard library's long spellings and a result's type go first,
 * then template arguments and parameters, innermost first, and then the middle. The caller frees it. */
char *name_fit(const char *foreign, size_t width);
