/* Tells what a sample's time goes to, from its system call and from the functions just above that.
 * Use it from one thread. */
#pragma once

#include "sample/sampler.h"

typedef struct Causes Causes;

enum {
    NO_OWNER = -1,
    SMALL_IO_BYTES = 4096, /* a transfer below this is small */
};

typedef struct {
    Cause cause;
    int owner; /* the innermost of the places that is the program's own */
    ObjectId object;
    uint32_t bytes;
    uint64_t futex_addr; /* of a lock that has one */
} Reading;

Causes *causes_new(Session *session);
void causes_free(Causes *causes);

/* `places` is the sample's stack, root first. */
Reading causes_read(Causes *causes, const Sample *sample, const Place *places, size_t depth);
