/* The registers that unwinding needs, numbered as DWARF numbers them, and what the kernel shows of them. */
#pragma once

#include "arch/cpu.h"

#include <stddef.h>
#include <sys/user.h>

enum {
    /* A call leaves its return address in a register, and a leaf function need never store it. */
    HAS_LINK_REGISTER = REGISTER_RETURN != REGISTER_PC,
    SYSCALL_ARG_COUNT = 6,
    NO_SYSCALL = -1
};

#define REGISTER_BIT(number) ((RegisterSet)1 << (number))
#define REGISTERS_ALL (REGISTER_BIT(REGISTER_COUNT) - 1)

typedef struct {
    uint64_t value[REGISTER_COUNT];
    RegisterSet known;
} Registers;

/* All of them, as ptrace has them. */
typedef struct user_regs_struct CpuState;

static inline bool registers_know(const Registers *registers, int number)
{
    return registers->known >> number & 1;
}

static inline void registers_set(Registers *registers, int number, uint64_t value)
{
    registers->value[number] = value;
    registers->known |= REGISTER_BIT(number);
}

uint64_t registers_syscall_arg(const Registers *registers, size_t index);

/* As much as /proc shows of a blocked thread. */
Registers registers_of_blocked_thread(const uint64_t args[SYSCALL_ARG_COUNT], uint64_t sp, uint64_t pc);

/* From those that CPU_PERF_REGISTER_MASK asks of a perf sample. */
Registers cpu_registers_from_perf(const uint64_t values[CPU_PERF_REGISTER_COUNT]);

/* The bytes at an address and how many follow, or NULL. */
typedef const uint8_t *CodeSource(const void *data, uint64_t addr, size_t *available);

/* Where a thread stands. The address is one that the source knows. */
typedef struct {
    CodeSource *source;
    const void *data;
    uint64_t addr;
} CodePlace;

/* Whether the thread is in a system call, or has run nothing since one. */
bool registers_are_at_syscall(const Registers *registers, CodePlace place);

/* Whether a thread that is in the kernel came there by a fault. An interrupt can look the same. */
bool cpu_has_faulted_by_perf(const uint64_t values[CPU_PERF_REGISTER_COUNT], CodePlace place);
