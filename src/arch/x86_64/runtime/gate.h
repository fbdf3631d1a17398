/* The ways between the code cache, the runtime and the kernel. They are in gate.S. */
#pragma once

#include "arch/x86_64/runtime/guest.h"

#pragma GCC visibility push(hidden)

/* Translated code jumps to these. Each saves the thread's state, calls runtime_dispatch(), and goes on to gate_leave.
 * Only a return, from gate_unpaired_return up to gate_returns_end, may find its own way back into the cache.
 */
extern const char gate_exit[];              /* the exit's id is in r10 */
extern const char gate_lookup_miss[];       /* it is in rcx, and the target in r10; rax and rcx are spilled */
extern const char gate_unpaired_return[];   /* the target is in r10; the id and the cursor are stored */
extern const char gate_redirected_return[]; /* the same, with rcx in r11 */
extern const char gate_popping_return[];    /* the same, but the stack has not been written */
extern const char gate_returns_end[];
extern const char gate_stale[]; /* as gate_exit, with the flags in rax, and that spilled */

void runtime_dispatch(GuestCpu *cpu);

/* Runs the thread from its resume_addr; or traps, if it has a signal to take. Up to gate_leave_end, GuestCpu holds its
 * whole state. */
_Noreturn void gate_leave(void);
extern const char gate_leave_end[];

/* The kernel leaves a handler the program's check of alignment. */
void gate_clear_flags(void);

typedef struct {
    long number;
    uint64_t args[6];
} SystemCall;

/* Makes a call for the program, unless a signal has come. Up to gate_syscall_made it has not been made, or the kernel
 * wants it made again, and a handler can send the thread to gate_syscall_restart. */
long gate_syscall(const SystemCall *call);
extern const char gate_syscall_made[];
extern const char gate_syscall_restart[];

/* Makes a call that clones the thread. The child runs start(child), on the stack that the call gives it. */
long gate_clone(const SystemCall *call, GuestCpu *child, void (*start)(GuestCpu *));

/* Clears the flag and ends the thread, without touching the stack in between. */
_Noreturn void gate_end_thread(uint32_t *is_in_use, int status);

/* Has the kernel restore the state in a ucontext. */
_Noreturn void gate_sigreturn(const void *context);
extern const char gate_restorer[];

#pragma GCC visibility pop

static inline SystemCall guest_system_call(const GuestCpu *cpu)
{
    const uint64_t *regs = cpu->regs;
    return (SystemCall){(int)regs[GPR_RAX],
                        {regs[GPR_RDI], regs[GPR_RSI], regs[GPR_RDX], regs[GPR_R10], regs[GPR_R8], regs[GPR_R9]}};
}

static inline void guest_return_from_kernel(GuestCpu *cpu, long result, uint64_t next_addr)
{
    cpu->regs[GPR_RAX] = (uint64_t)result;
    cpu->regs[GPR_RCX] = next_addr;
    cpu->regs[GPR_R11] = cpu->flags;
}

/* A call of the runtime's own, which signals don't cancel. */
static inline long kernel_call(const SystemCall *call)
{
    register uint64_t fourth __asm__("r10") = call->args[3];
    register uint64_t fifth __asm__("r8") = call->args[4];
    register uint64_t sixth __asm__("r9") = call->args[5];
    long result;
    __asm__ volatile("syscall"
                     : "=a"(result)
                     : "a"(call->number), "D"(call->args[0]), "S"(call->args[1]), "d"(call->args[2]), "r"(fourth),
                       "r"(fifth), "r"(sixth)
                     : "rcx", "r11", "memory");
    return result;
}

#define KERNEL(name, ...) kernel_call(&(SystemCall){SYS_##name, {__VA_ARGS__}})
