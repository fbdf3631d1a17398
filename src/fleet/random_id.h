/* A name for a device or a stream that no other has. */
#pragma once

#include <glib.h>
#include <stdint.h>

static inline uint64_t random_id(void)
{
    /* A generator of its own is seeded by the kernel, where the shared one may have been seeded or forked. */
    g_autoptr(GRand) generator = g_rand_new();
    uint64_t high = g_rand_int(generator);
    return (high << 32 | g_rand_int(generator)) ?: 1;
}
