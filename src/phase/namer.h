/* Gives sampled stacks their keys, which mean the same on any machine. Use it from one thread. */
#pragma once

#include "digest/digest.h"
#include "sample/sampler.h"

typedef struct Namer Namer;

/* Without offsets a stack is only a path of functions, of which there are far fewer. */
Namer *namer_new(Target *target, bool keeps_offsets);
void namer_free(Namer *namer);

/* Call it before any module is freed. It also lets go of processes that have ended. */
void namer_forget(Namer *namer);

uint32_t namer_bucket(Namer *namer, const Sample *sample);

Key namer_add_stack(Namer *namer, Digest *digest, const Sample *sample);
Key stand_in_add(Digest *digest, StandIn which, Key caller);

/* The function with this key, if its module is still open. */
const Function *function_of_key(const Target *target, const Digest *digest, Key key);
