/* The phases of which a collector has details already, so that a fleet pays for each once. */
#pragma once

#include "digest/digest.h"

typedef struct {
    Key phase;
    uint64_t samples;    /* in its details */
    Signature signature; /* of those samples' buckets, to any scale that keeps the shares to a percent or so */
} HeldPhase;

enum {
    ENOUGH_SAMPLES = 12000 /* of one phase: with more, its error is mostly that of its changing */
};

/* How many a phase should have, by its share of the program's time. The device that founded it goes on until it has
 * enough. Any other would have to send the same stacks again, and helps out only until it is fit for use. */
uint64_t samples_wanted(double share, bool is_founder);

/* The distance from its own past at which a phase is profiled afresh. */
#define DRIFT 0.2
/* That within which a held phase serves. Its details are weighted by the device's own signature, which makes up for
 * much of the difference. */
#define HELD_DISTANCE 0.3

/* The HeldPhase that has the usage's key, or else much the same signature; or NULL. */
const HeldPhase *held_find(const GArray *held, const DigestUsage *usage);

/* Remembers which phases a device founded, and which turned out to be held under another key. It stays small. */
typedef struct Aliases Aliases;

Aliases *aliases_new(void);
void aliases_free(Aliases *aliases);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Aliases, aliases_free)

/* A copy to send in the digest's place: its phases go by the keys of the held ones that they match, and details of
 * which the collector has enough are left out. `held` is an array of HeldPhase. */
Digest *digest_defer(const Digest *digest, const GArray *held, Aliases *aliases);
