/* The frame that the kernel builds for a signal handler, and the same built for the program's handler. */
#pragma once

#include "arch/x86_64/facts.h"
#include "arch/x86_64/runtime/guest.h"

#include <signal.h>
#include <sys/ucontext.h>

/* The kernel's struct ucontext. That of libc has a longer mask. */
typedef struct {
    uint64_t flags;
    void *link;
    stack_t stack;
    mcontext_t machine;
    uint64_t mask;
} SignalContext;

typedef struct {
    uint64_t restorer_addr;
    SignalContext context;
    siginfo_t info;
} SignalFrame;

static inline uint64_t signal_context_pc(const SignalContext *context)
{
    return (uint64_t)context->machine.gregs[REG_RIP];
}

static inline void signal_context_set_pc(SignalContext *context, uint64_t pc)
{
    context->machine.gregs[REG_RIP] = (greg_t)pc;
}

static inline long signal_context_syscall_result(const SignalContext *context)
{
    return context->machine.gregs[REG_RAX];
}

/* What the CPU last said of a trap, which stepping the thread overwrites. */
typedef struct {
    greg_t number;
    greg_t error_code;
} TrapCause;

static inline TrapCause signal_context_cause(const SignalContext *context)
{
    return (TrapCause){context->machine.gregs[REG_TRAPNO], context->machine.gregs[REG_ERR]};
}

static inline void signal_context_set_cause(SignalContext *context, TrapCause cause)
{
    context->machine.gregs[REG_TRAPNO] = cause.number;
    context->machine.gregs[REG_ERR] = cause.error_code;
}

/* Has the thread trap after each instruction, or no longer. */
void signal_context_set_stepping(SignalContext *context, bool is_stepping);

/* Takes the state of a thread that was interrupted in the cache. */
void guest_take_interrupted(GuestCpu *cpu, const SignalContext *context, bool is_cursor_parked, Gpr spilled);

/* Where a frame for this signal would lie under the stack address. */
uint64_t signal_frame_addr(const SignalContext *kernels, uint64_t top_addr);

/* Fills in the registers of the frame there, with the vector state that the kernel saved, and has the thread ready to
 * call a handler. The signal, the mask and the stack are left to the caller. */
SignalFrame *signal_frame_push(GuestCpu *cpu, uint64_t pc, const SignalContext *kernels, uint64_t top_addr, int number);

/* Takes the registers of a frame that the program returns through. */
void guest_take_returned(GuestCpu *cpu, const SignalContext *programs);

/* Has the kernel restore that frame's vector state and mask, and goes on at gate_leave. */
_Noreturn void signal_return(const SignalContext *programs, stack_t own_stack);
