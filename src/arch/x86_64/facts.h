/* What arch/cpu.h stands for on x86-64. */
#pragma once

#include <elf.h>
#include <stdbool.h>
#include <stdint.h>

#define CPU_NAME "x86-64"

enum {
    CPU_ELF_MACHINE = EM_X86_64,
    CPU_32_BIT_ELF_MACHINE = EM_386,
    RELOCATION_GLOBAL_DATA = R_X86_64_GLOB_DAT,
    RELOCATION_JUMP_SLOT = R_X86_64_JUMP_SLOT,
    INSTRUCTION_MAX_BYTES = 15,
    CALL_PUSHED_BYTES = 8,
    RED_ZONE_BYTES = 128,
    FRAME_RECORD_ENDS_FRAME = true, /* the caller's stack begins above the saved frame pointer and return address */
    CPU_PERF_REGISTER_COUNT = 18,
};

#define CPU_PERF_REGISTER_MASK 0xff03ff

enum {
    REGISTER_FP = 6,
    REGISTER_SP = 7,
    REGISTER_PC = 16,
    REGISTER_RETURN = REGISTER_PC, /* the column of the return address in unwind rules */
    REGISTER_COUNT = 17,
    /* rbx, rbp and r12 to r15: a callee keeps them unless its unwind rules say where it put them. */
    REGISTERS_CALLEE_SAVED = 1 << 3 | 1 << 6 | 0xf << 12,
};

typedef uint32_t RegisterSet;

static inline uint64_t cpu_code_addr(uint64_t return_addr)
{
    return return_addr;
}
