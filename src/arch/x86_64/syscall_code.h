/* Code that makes system calls on a target's thread. It puts the thread back by itself, so that sonde may die at any
 * instant while it runs. */
#pragma once

#include "arch/x86_64/cpu_state.h"
#include "arch/x86_64/emitter.h"

/* Arguments that are only known once the code runs. */
#define SYSCALL_ARG_KEPT UINT64_C(0x8000000000000001) /* the result of the last call that had `keep` set */
#define SYSCALL_ARG_TEXT UINT64_C(0x8000000000000002) /* the address of the string given beside the calls */

typedef struct {
    long number;
    uint64_t args[SYSCALL_ARG_COUNT];
    bool keep;
} Syscall;

/* Makes the calls, sets the signal mask, and goes on as the thread in state `cpu` would have. Returns the entry. */
uint64_t emit_syscalls(Emitter *code, const Syscall *calls, size_t count, const char *text, uint64_t signal_mask,
                       const CpuState *cpu);

/* A transfer that a stop cut short is finished by code that repeats the call for the rest and returns the sum. What it
 * restores afterwards lies on the thread's stack. */
typedef struct {
    uint64_t saved[3];
    uint64_t return_pc;
    uint64_t return_sp;
} TransferFrame;

void emit_finish_transfer(Emitter *code);
bool cpu_is_finishing_transfer(const CpuState *cpu, uint64_t code_addr);
/* Moves the stack pointer down to a frame with `extra_bytes` free above it, and returns what to write there. */
TransferFrame cpu_open_transfer_frame(CpuState *cpu, size_t extra_bytes);
/* Adds the call's result to the sum, and aims the thread at the call again with its second and third arguments new. */
void cpu_continue_transfer(CpuState *cpu, uint64_t code_addr, uint64_t second, uint64_t third);
/* The state that the program would see, for walking its stack. */
void cpu_leave_transfer_frame(CpuState *cpu, const TransferFrame *frame);
