/* What arch/cpu.h stands for on AArch64. */
#pragma once

#include <elf.h>
#include <stdbool.h>
#include <stdint.h>

#define CPU_NAME "AArch64"

enum {
    CPU_ELF_MACHINE = EM_AARCH64,
    CPU_32_BIT_ELF_MACHINE = EM_ARM,
    RELOCATION_GLOBAL_DATA = R_AARCH64_GLOB_DAT,
    RELOCATION_JUMP_SLOT = R_AARCH64_JUMP_SLOT,
    INSTRUCTION_MAX_BYTES = 4,
    CALL_PUSHED_BYTES = 0,
    FRAME_RECORD_ENDS_FRAME = false, /* GCC puts it below the variables */
    CPU_PERF_REGISTER_COUNT = 33,
};

#define CPU_PERF_REGISTER_MASK 0x1ffffffff

enum {
    REGISTER_FP = 29,
    REGISTER_RETURN = 30, /* the link register */
    REGISTER_SP = 31,
    REGISTER_PC = 32,
    REGISTER_COUNT = 33,
    REGISTERS_CALLEE_SAVED = 0x7ff << 19, /* x19 to x29 */
};

typedef uint64_t RegisterSet;

/* Drops the signature that pointer authentication puts in the high bits. Every process has it in the same ones. */
static inline uint64_t cpu_code_addr(uint64_t return_addr)
{
    register uint64_t link __asm__("x30") = return_addr;
    __asm__("hint 7" : "+r"(link)); /* xpaclri, which does nothing on a CPU without signatures */
    return link;
}
