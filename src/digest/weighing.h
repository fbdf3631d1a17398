/* Shares out the CPU time of a digest's phases among their stacks.
 *
 * The details say which stacks lie in each bucket of a phase's signature, and the signature how much each bucket
 * weighs. So the profile follows the phase's real mix, on this device and over this stretch, even where the details
 * came from another time or device. */
#pragma once

#include "digest/digest.h"

typedef struct {
    const DigestUsage *usage;
    Key stack; /* none for a phase without details */
    double cpu_ns;
    uint64_t samples;
} Portion;

/* An array of Portion, by phase in the digest's order. It points into the digest. */
GArray *digest_weigh(const Digest *digest);
