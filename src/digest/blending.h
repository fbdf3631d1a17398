/* Makes one estimate of a phase's profile from its two kinds of samples.
 *
 * Sparse samples are spread over all of the phase's time, but they are few. Dense ones are many, but come from a few
 * intervals, which may be unlike the rest. So each fork of the call tree is decided by both, and the dense ones count
 * for as much as their agreement with the sparse ones there allows. In a steady phase they count in full. In a varied
 * one they only fill in the twigs, where sparse samples are too few to say anything. */
#pragma once

#include "digest/digest.h"

/* `details` are pointers to one phase's DigestDetail. Returns the share of each, in an array that the caller frees. */
double *details_blend(const Digest *digest, const GPtrArray *details);
