#include "arch/aarch64/encoding.h"

uint64_t registers_syscall_arg(const Registers *registers, size_t index)
{
    return registers->value[index];
}

Registers registers_of_blocked_thread(const uint64_t args[SYSCALL_ARG_COUNT], uint64_t sp, uint64_t pc)
{
    Registers registers = {0};
    memcpy(registers.value, args, SYSCALL_ARG_COUNT * sizeof *args);
    registers_set(&registers, REGISTER_SP, sp);
    registers_set(&registers, REGISTER_PC, pc);
    return registers;
}

/* perf numbers them as DWARF does. */
Registers cpu_registers_from_perf(const uint64_t values[CPU_PERF_REGISTER_COUNT])
{
    Registers registers = {.known = REGISTERS_ALL};
    memcpy(registers.value, values, sizeof registers.value);
    return registers;
}

bool registers_are_at_syscall(__attribute__((unused)) const Registers *registers, CodePlace place)
{
    return word_at(place, -1) == WORD_SYSCALL;
}

/* No register says so. A fault leaves the thread at the load or store, or at memset's `dc zva`. */
bool cpu_has_faulted_by_perf(__attribute__((unused)) const uint64_t values[CPU_PERF_REGISTER_COUNT], CodePlace place)
{
    uint32_t word = word_at(place, 0);
    return matches(word, 0x0a000000, 0x08000000) || matches(word, 0xffffffe0, 0xd50b7420);
}
