/* What sort of work an instruction does, for an instruction mix. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    const char *mnemonic, *category; /* constants */
    bool is_indirect;                /* a call or a jump whose target is data */
    bool reads_memory, writes_memory;
    uint32_t length;
    bool has_fixed_operand; /* in memory, at an address that no register varies */
} InstructionKind;

/* False if the bytes are no instruction. */
bool instruction_classify(const uint8_t *bytes, size_t available, InstructionKind *kind);
