#include "arch/x86_64/runtime/signal_frame.h"

#include "arch/x86_64/runtime/gate.h"

enum {
    FLAG_TRAP = 1 << 8,
    FLAG_DIRECTION = 1 << 10,
    FLAG_RESUME = 1 << 16,
    FLAG_ALIGNMENT_CHECK = 1 << 18,
    FLAGS_ARITHMETIC = 0x8d5,
    VECTOR_STATE_ALIGNMENT = 64,
    STACK_ALIGNMENT = 16,
};

static const uint8_t saved_as[GPR_COUNT] = {REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
                                            REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};

void signal_context_set_stepping(SignalContext *context, bool is_stepping)
{
    greg_t *flags = &context->machine.gregs[REG_EFL];
    *flags = is_stepping ? *flags | FLAG_TRAP : *flags & ~FLAG_TRAP;
}

void guest_take_interrupted(GuestCpu *cpu, const SignalContext *context, bool is_cursor_parked, Gpr spilled)
{
    const greg_t *saved = context->machine.gregs;
    for (Gpr name = 0; name < GPR_COUNT; name++)
        if (name != GPR_R10 && name != GPR_R11)
            cpu->regs[name] = name == spilled ? cpu->spills[0] : (uint64_t)saved[saved_as[name]];
    cpu->flags = (uint64_t)saved[REG_EFL] & ~FLAG_TRAP;
    if (!is_cursor_parked)
        cpu->cursor = (Cursor)saved[REG_R11];
}

/* The kernel states it in the last bytes of the legacy part. */
static size_t vector_state_bytes(const SignalContext *kernels)
{
    const struct _fpx_sw_bytes *note = (const struct _fpx_sw_bytes *)(kernels->machine.fpregs + 1) - 1;
    return note->magic1 == FP_XSTATE_MAGIC1 ? note->extended_size : sizeof *kernels->machine.fpregs;
}

static uint64_t vector_state_addr(const SignalContext *kernels, uint64_t top_addr)
{
    return (top_addr - vector_state_bytes(kernels)) & -(uint64_t)VECTOR_STATE_ALIGNMENT;
}

uint64_t signal_frame_addr(const SignalContext *kernels, uint64_t top_addr)
{
    uint64_t addr = vector_state_addr(kernels, top_addr) - sizeof(SignalFrame);
    return (addr & -(uint64_t)STACK_ALIGNMENT) - RETURN_ADDRESS_BYTES;
}

SignalFrame *signal_frame_push(GuestCpu *cpu, uint64_t pc, const SignalContext *kernels, uint64_t top_addr, int number)
{
    SignalFrame *frame = (SignalFrame *)signal_frame_addr(kernels, top_addr);
    mcontext_t *machine = &frame->context.machine;
    frame->context = *kernels;
    machine->fpregs = (fpregset_t)vector_state_addr(kernels, top_addr);
    __builtin_memcpy(machine->fpregs, kernels->machine.fpregs, vector_state_bytes(kernels));
    for (Gpr name = 0; name < GPR_COUNT; name++)
        machine->gregs[saved_as[name]] = (greg_t)cpu->regs[name];
    machine->gregs[REG_EFL] = (greg_t)cpu->flags;
    machine->gregs[REG_RIP] = (greg_t)pc;

    cpu->regs[GPR_RDI] = (uint64_t)number;
    cpu->regs[GPR_RSI] = (uintptr_t)&frame->info;
    cpu->regs[GPR_RDX] = (uintptr_t)&frame->context;
    cpu->regs[GPR_RAX] = 0;
    cpu->regs[GPR_RSP] = (uintptr_t)frame;
    cpu->flags &= ~(uint64_t)(FLAG_DIRECTION | FLAG_RESUME);
    return frame;
}

void guest_take_returned(GuestCpu *cpu, const SignalContext *programs)
{
    const uint64_t restored = FLAGS_ARITHMETIC | FLAG_DIRECTION | FLAG_TRAP | FLAG_ALIGNMENT_CHECK;
    const greg_t *saved = programs->machine.gregs;
    for (Gpr name = 0; name < GPR_COUNT; name++)
        cpu->regs[name] = (uint64_t)saved[saved_as[name]];
    cpu->flags = (cpu->flags & ~restored) | ((uint64_t)saved[REG_EFL] & restored);
}

void signal_return(const SignalContext *programs, stack_t own_stack)
{
    SignalFrame frame = {.context = *programs};
    frame.context.stack = own_stack;
    frame.context.machine.gregs[REG_RIP] = (greg_t)(uintptr_t)gate_leave;
    frame.context.machine.gregs[REG_RSP] = (greg_t)(uintptr_t)&frame;
    frame.context.machine.gregs[REG_EFL] = 0;
    gate_sigreturn(&frame.context);
}
