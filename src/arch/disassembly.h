/* Instructions as people read them, in Intel's syntax. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    char text[256];
} InstructionText;

/* Relative operands are written as the addresses that they name from `addr`. */
bool instruction_format(const uint8_t *bytes, size_t available, uint64_t addr, InstructionText *text);
