#include "arch/x86_64/cpu_state.h"

enum {
    CODE_SEGMENT_64_BIT = 0x33,
    RESUME_FLAG = 1 << 16, /* the CPU sets it in the flags that it saves for a fault */
    DWARF_RCX = 2,
    PERF_FLAGS_INDEX = 9,
};

static const uint8_t dwarf_numbers_of_args[SYSCALL_ARG_COUNT] = {5, 4, 1, 10, 8, 9};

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

void cpu_prepare_syscall(CpuState *cpu, long number, const uint64_t args[SYSCALL_ARG_COUNT])
{
    unsigned long long *places[SYSCALL_ARG_COUNT] = {&cpu->rdi, &cpu->rsi, &cpu->rdx, &cpu->r10, &cpu->r8, &cpu->r9};
    for (size_t i = 0; i < SYSCALL_ARG_COUNT; i++)
        *places[i] = args[i];
    cpu->rax = (uint64_t)number;
    cpu_set_pc(cpu, cpu->rip);
}

void cpu_prepare_call(CpuState *cpu, uint64_t pc, uint64_t argument)
{
    cpu_set_pc(cpu, pc);
    cpu->rdi = argument;
}

/* In struct sigcontext the flags come next, and then the code segment. */
bool cpu_is_pc_in_signal_frame(const uint64_t *words, size_t count)
{
    return count > 2 && words[1] <= UINT32_MAX && (uint16_t)words[2] == CODE_SEGMENT_64_BIT;
}

Registers cpu_registers_from_perf(const uint64_t values[CPU_PERF_REGISTER_COUNT])
{
    /* perf's order is ax, bx, cx, dx, si, di, bp, sp, ip, the flags, r8 to r15. */
    static const uint8_t dwarf_numbers[REGISTER_COUNT] = {0, 3, 2,  1,  4,  5,  6,  7, REGISTER_PC,
                                                          8, 9, 10, 11, 12, 13, 14, 15};
    Registers registers = {.known = REGISTERS_ALL};
    for (size_t i = 0; i < REGISTER_COUNT; i++)
        registers.value[dwarf_numbers[i]] = values[i + (i >= PERF_FLAGS_INDEX)];
    return registers;
}

bool cpu_has_faulted(const CpuState *cpu)
{
    return cpu->eflags & RESUME_FLAG;
}

bool cpu_has_faulted_by_perf(const uint64_t values[CPU_PERF_REGISTER_COUNT], __attribute__((unused)) CodePlace place)
{
    return values[PERF_FLAGS_INDEX] & RESUME_FLAG;
}

/* The syscall instruction leaves its return address in rcx. */
bool registers_are_at_syscall(const Registers *registers, __attribute__((unused)) CodePlace place)
{
    return registers->value[DWARF_RCX] == registers->value[REGISTER_PC];
}

uint64_t registers_syscall_arg(const Registers *registers, size_t index)
{
    return registers->value[dwarf_numbers_of_args[index]];
}

Registers registers_of_blocked_thread(const uint64_t args[SYSCALL_ARG_COUNT], uint64_t sp, uint64_t pc)
{
    Registers registers = {{[REGISTER_SP] = sp, [REGISTER_PC] = pc}, 1U << REGISTER_SP | 1U << REGISTER_PC};
    for (size_t i = 0; i < SYSCALL_ARG_COUNT; i++)
        registers.value[dwarf_numbers_of_args[i]] = args[i];
    return registers;
}
