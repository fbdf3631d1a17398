/* Writes random machine code that always ends and never faults. One seed and address always give the same code. */
#pragma once

#include "machine.h"

#include <Zydis/Zydis.h>
#include <stdbool.h>

/* The code reads and writes the data, and its own red zone. The GS base must point at the data. */
typedef struct {
    _Alignas(64) uint8_t operands[1024];
    uint64_t slots[64]; /* loop counters and targets, which no random operand reaches */
} RandomData;

typedef struct {
    uint64_t seed;
    VectorLevel level;
    uint8_t *next; /* where the code goes, which is also where it will run */
    const RandomData *data;
    bool in_callee;           /* whose red zone starts with nothing defined in it */
    uint32_t undefined_flags; /* no instruction may read these */
} Generator;

static inline unsigned generator_below(Generator *generator, unsigned limit)
{
    return noise_next(&generator->seed) % limit;
}

ZydisEncoderOperand operand_register(ZydisRegister name);
ZydisEncoderOperand operand_immediate(int64_t value);
ZydisEncoderOperand operand_relative(const void *address, int bytes);

/* Any 64-bit register but rsp. */
ZydisRegister generator_pick_register(Generator *generator);

/* Takes the mnemonic without its prefix, and operands in Intel's order. */
#define EMIT(generator, mnemonic, ...)                                                                                 \
    generator_emit(generator, ZYDIS_MNEMONIC_##mnemonic, (ZydisEncoderOperand[ZYDIS_ENCODER_MAX_OPERANDS]){__VA_ARGS__})

void generator_emit(Generator *generator, ZydisMnemonic mnemonic, const ZydisEncoderOperand *operands);

/* A few instructions without a branch, which leave every flag defined. */
void generator_emit_straight_line(Generator *generator);
