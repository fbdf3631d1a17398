/* Brings a digest within the protocol's limits, so that one odd name or endless recursion doesn't cost a whole batch.
 */
#pragma once

#include "digest/digest.h"

/* A copy whose texts are valid UTF-8 and short enough. A stack that is too deep keeps its outer frames and its
 * innermost one. Every sum is kept. `depth` is at least 1. */
Digest *digest_fit(const Digest *digest, unsigned depth);

bool digest_fits_rows(const Digest *digest);
