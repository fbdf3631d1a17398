/* The registers that unwinding needs, numbered as DWARF numbers them. */
#pragma once

#include <stdint.h>

enum {
    REGISTER_FP = 6,
    REGISTER_SP = 7,
    REGISTER_PC = 16, /* also the column of the return address */
    REGISTER_COUNT = 17,
    /* rbx, rbp and r12 to r15: a callee keeps them unless its unwind rules say where it put them. */
    REGISTERS_CALLEE_SAVED = 1 << 3 | 1 << 6 | 0xf << 12,
    REGISTERS_ALL = (1 << REGISTER_COUNT) - 1,
};

typedef struct {
    uint64_t value[REGISTER_COUNT];
    uint32_t known; /* a bit for each register whose value is known */
} Registers;
