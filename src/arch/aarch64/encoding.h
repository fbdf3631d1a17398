/* The fields of an instruction, as the Arm Architecture Reference Manual lays them out. Private to this folder. */
#pragma once

#include "arch/registers.h"

#include <string.h>

#define WORD_SYSCALL 0xd4000001U /* svc #0 */

enum {
    INSTRUCTION_BYTES = 4,
    WORD_UNDEFINED = 0,
};

static inline uint32_t word_in(const uint8_t *bytes, size_t available)
{
    uint32_t word = WORD_UNDEFINED;
    if (bytes && available >= sizeof word)
        memcpy(&word, bytes, sizeof word);
    return word;
}

/* The instruction that lies `index` of them after a place. */
static inline uint32_t word_at(CodePlace place, int index)
{
    size_t available = 0;
    const uint8_t *bytes = place.source(place.data, place.addr + (uint64_t)index * INSTRUCTION_BYTES, &available);
    return word_in(bytes, available);
}

static inline bool matches(uint32_t word, uint32_t mask, uint32_t bits)
{
    return (word & mask) == bits;
}

static inline uint32_t field(uint32_t word, unsigned low, unsigned width)
{
    return word >> low & ((1U << width) - 1);
}

static inline int64_t signed_field(uint32_t word, unsigned low, unsigned width)
{
    return (int32_t)(word << (32 - low - width)) >> (32 - width);
}

static inline int first_register(uint32_t word)
{
    return (int)field(word, 0, 5);
}

static inline int base_register(uint32_t word)
{
    return (int)field(word, 5, 5);
}

/* A load or a store at a register plus a constant. */
typedef struct {
    int base;
    int32_t offset;      /* of the address from the base, as that was before */
    int32_t base_change; /* by writing back */
    bool is_load;
    int count; /* of the general registers that it moves whole; 0 if it moves anything else */
    int registers[2];
} Access;

bool access_decode(uint32_t word, Access *access);
