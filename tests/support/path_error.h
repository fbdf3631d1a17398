/* How far one profile is from another: half the summed difference of their shares of CPU time over call paths, with
 * the paths that have under 0.5% of the true one folded into their parents. */
#pragma once

#include "digest/digest.h"
#include "profile/draft.h"

/* The stacks of a draft's running samples as paths of functions, under NO_PHASE. `stacks`, unless NULL, gets an array
 * with the key of each context, by id. */
Digest *paths_of_draft(const Draft *draft, Key **stacks);

/* Both may have phases, and are weighed as a rebuilt profile is. */
double path_error(const Digest *truth, const Digest *estimate);
