/* The registers of a stopped thread. */
#pragma once

#include "arch/registers.h"

#include <errno.h>

Registers cpu_registers(const CpuState *cpu);
/* False for a thread that runs 32-bit code. */
bool cpu_is_native(const CpuState *cpu);

/* The system call that the thread is entering or leaving, or NO_SYSCALL. */
static inline long cpu_syscall(const CpuState *cpu)
{
    return (long)cpu->orig_rax;
}

static inline long cpu_syscall_result(const CpuState *cpu)
{
    return (long)cpu->rax;
}

static inline void cpu_set_syscall_result(CpuState *cpu, long result)
{
    cpu->rax = (uint64_t)result;
}

/* At a system call stop: whether the call is still to be made. */
static inline bool cpu_is_entering_syscall(const CpuState *cpu)
{
    return cpu_syscall_result(cpu) == -ENOSYS;
}

uint64_t cpu_syscall_arg(const CpuState *cpu, size_t index);

static inline uint64_t cpu_pc(const CpuState *cpu)
{
    return cpu->rip;
}

static inline uint64_t cpu_sp(const CpuState *cpu)
{
    return cpu->rsp;
}

static inline void cpu_set_sp(CpuState *cpu, uint64_t sp)
{
    cpu->rsp = sp;
}

/* Also keeps the kernel from restarting a system call at the new place. */
static inline void cpu_set_pc(CpuState *cpu, uint64_t pc)
{
    cpu->rip = pc;
    cpu->orig_rax = (uint64_t)NO_SYSCALL;
}

#define CPU_SYSCALL_INSTRUCTION                                                                                        \
    {                                                                                                                  \
        0x0f, 0x05                                                                                                     \
    }

/* For a thread that is at such an instruction. */
void cpu_prepare_syscall(CpuState *cpu, long number, const uint64_t args[SYSCALL_ARG_COUNT]);
/* Sends the thread to code that takes one argument, and never returns. */
void cpu_prepare_call(CpuState *cpu, uint64_t pc, uint64_t argument);

static inline uint64_t cpu_thread_pointer(const CpuState *cpu)
{
    return cpu->fs_base;
}

static inline void cpu_set_thread_pointer(CpuState *cpu, uint64_t addr)
{
    cpu->fs_base = addr;
}

/* Whether these words of a stack could be the PC that the kernel saved for a signal handler, and what follows that. */
bool cpu_is_pc_in_signal_frame(const uint64_t *words, size_t count);

/* Whether the thread last entered the kernel by a fault. An interrupt in the middle of a long copy can look the same.
 */
bool cpu_has_faulted(const CpuState *cpu);
