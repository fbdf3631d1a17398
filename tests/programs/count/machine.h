/* Runs code that obeys no calling convention, between a full load and a full store of the registers. One thread only.
 */
#pragma once

#include <stdint.h>

/* Carry, parity, adjust, zero, sign, direction and overflow. */
#define FREE_FLAGS 0xcd5
#define DIRECTION_FLAG 0x400

enum {
    RED_ZONE_BYTES = 128,
    STACK_POINTER = 4
};

typedef enum {
    VECTORS_SSE,
    VECTORS_AVX,
    VECTORS_AVX512
} VectorLevel;

/* machine.S knows the offsets. */
typedef struct {
    uint64_t general[16]; /* in the order of their encodings */
    uint64_t flags;
    uint64_t masks[7];
    uint64_t vectors[32][8];
} Machine;

extern Machine machine;

/* Jumps to the code, which ends with a jump to machine_stop. */
void machine_run(const void *code, VectorLevel level);
extern const char machine_stop[];

/* Overwrites every vector and mask register. */
void machine_spoil_vectors(VectorLevel level);

static inline VectorLevel vector_level(void)
{
    if (__builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq"))
        return VECTORS_AVX512;
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2") ? VECTORS_AVX : VECTORS_SSE;
}

static inline uint64_t noise_next(uint64_t *seed)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return *seed ^ *seed >> 32;
}

static inline void noise_fill(void *words, uint64_t bytes, uint64_t *seed)
{
    for (uint64_t i = 0; i < bytes / 8; i++)
        ((uint64_t *)words)[i] = noise_next(seed);
}

static inline uint64_t digest_of(const void *words, uint64_t bytes)
{
    uint64_t digest = 0;
    for (uint64_t i = 0; i < bytes / 8; i++) {
        digest ^= ((const uint64_t *)words)[i];
        digest = noise_next(&digest);
    }
    return digest;
}
