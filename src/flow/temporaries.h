/* A variable that a loop's body assigns and then uses has to be private if it is declared outside, as is usual in
 * Fortran and older C. An optimiser keeps it in no place that has its name, so this looks in the source. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* The variables whose first mention in the loop that starts at `line` (from 1) assigns them, and whose other mentions
 * all follow in the same block. Blocks are known by their indentation. The caller frees it. */
GStrv temporaries_find(const GPtrArray *lines, int line, bool is_fortran);
