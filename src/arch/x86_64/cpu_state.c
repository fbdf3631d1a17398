#include "arch/x86_64/cpu_state.h"

enum {
    CODE_SEGMENT_64_BIT = 0x33
};

Registers cpu_registers(const CpuState *cpu)
{
    return (Registers){
        .value = {cpu->rax, cpu->rdx, cpu->rcx, cpu->rbx, cpu->rsi, cpu->rdi, cpu->rbp, cpu->rsp, cpu->r8, cpu->r9,
                  cpu->r10, cpu->r11, cpu->r12, cpu->r13, cpu->r14, cpu->r15, cpu->rip},
        .known = REGISTERS_ALL,
    };
}

bool cpu_is_native(const CpuState *cpu)
{
    return cpu->cs == CODE_SEGMENT_64_BIT;
}

uint64_t cpu_syscall_arg(const CpuState *cpu, size_t index)
{
    const uint64_t args[SYSCALL_ARG_COUNT] = {cpu->rdi, cpu->rsi, cpu->rdx, cpu->r10, cpu->r8, cpu->r9};
    return args[index];
}

/* In struct sigcontext the flags come next, and then the code segment. */
bool cpu_is_pc_in_signal_frame(const uint64_t *words, size_t count)
{
    return count > 2 && words[1] <= UINT32_MAX && (uint16_t)words[2] == CODE_SEGMENT_64_BIT;
}

Registers cpu_registers_from_perf(const uint64_t values[CPU_PERF_REGISTER_COUNT])
{
    /* perf's order is ax, bx, cx, dx, si, di, bp, sp, ip, r8 to r15. */
    static const uint8_t dwarf_numbers[CPU_PERF_REGISTER_COUNT] = {0, 3, 2,  1,  4,  5,  6,  7, REGISTER_PC,
                                                                   8, 9, 10, 11, 12, 13, 14, 15};
    Registers registers = {.known = REGISTERS_ALL};
    for (size_t i = 0; i < CPU_PERF_REGISTER_COUNT; i++)
        registers.value[dwarf_numbers[i]] = values[i];
    return registers;
}
