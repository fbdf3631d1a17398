/* Zydis's full view of an instruction, for the files of this folder. */
#pragma once

#include <Zydis/Zydis.h>
#include <stdbool.h>

typedef struct {
    ZydisDecodedInstruction info;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
} Decoded;

static inline bool decode_fully(const uint8_t *bytes, size_t available, Decoded *decoded)
{
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    return ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes, available, &decoded->info, decoded->operands));
}
