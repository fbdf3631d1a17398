/* Zydis's full view of an instruction, for the files of this folder. */
#pragma once

#include "arch/instruction.h"

#include <Zydis/Zydis.h>

typedef struct {
    ZydisDecodedInstruction info;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
} Decoded;

static inline ZyanStatus decode_with_status(const uint8_t *bytes, size_t available, Decoded *decoded)
{
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    return ZydisDecoderDecodeFull(&decoder, bytes, available, &decoded->info, decoded->operands);
}

static inline bool decode_fully(const uint8_t *bytes, size_t available, Decoded *decoded)
{
    return ZYAN_SUCCESS(decode_with_status(bytes, available, decoded));
}

void instruction_describe(const Decoded *decoded, const uint8_t *bytes, uint64_t addr, Instruction *instruction);
