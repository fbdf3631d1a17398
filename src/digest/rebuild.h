/* Makes a whole profile of a digest: each phase's stacks, weighted by how long it ran. */
#pragma once

#include "digest/digest.h"
#include "profile/draft.h"

/* A part of the timeline, counted from the profile's start. On one device they follow each other, and in a fleet
 * several phases share the same stretch. */
typedef struct {
    int64_t start_ns, end_ns;
    Key phase;
    int64_t cpu_ns;
    uint32_t intervals_profiled;
    const Signature *signature; /* may be NULL */
} Span;

/* Adds modules, functions, samples, phases and the timeline to a draft that has none, and sets the `run` keys that
 * follow from them: intervals, intervals_profiled, samples and unprofiled_ns. The caller sets mode (to "watch"),
 * program, command, wall_ns and cpu_ns. Time whose phase has no details goes to [unprofiled], and a frame or function
 * that the digest lacks becomes [unknown]. `spans` is an array of Span, in the order of their starts. */
void digest_rebuild(const Digest *digest, const GArray *spans, Draft *draft);
