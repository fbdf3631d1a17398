/* An inner loop's index has to be private if it is declared outside the nest, as in `for (j = 0; ...)`. An optimiser
 * often leaves no trace of it, so this looks in the source, where that is at hand. */
#pragma once

#include "flow/source_loop.h"

/* Adds them, and those of temporaries.h, to the variables of SourceLoops that are not yet concluded. */
void indices_add_private(const GPtrArray *loops, const Names *names);
