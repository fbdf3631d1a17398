/* The phases of which a collector has details already, so that a fleet pays for each once. */
#pragma once

#include "digest/digest.h"

typedef struct {
    Key phase;
    uint64_t samples;    /* in its details */
    Signature signature; /* of those samples' buckets, to any scale that keeps the shares to a percent or so */
} HeldPhase;

/* Remembers which of a device's own phases turned out to be held under another key. It stays small. */
typedef struct Aliases Aliases;

Aliases *aliases_new(void);
void aliases_free(Aliases *aliases);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Aliases, aliases_free)

/* A copy to send in the digest's place: its phases go by the keys of the held ones that they match, and details of
 * which the collector has enough are left out. `held` is an array of HeldPhase. */
Digest *digest_defer(const Digest *digest, const GArray *held, Aliases *aliases);
