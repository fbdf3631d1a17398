/* From the kernel's call of the runtime's handler to the program's handler, and back. See signals.h. */
#include "translate/runtime/cache.h"
#include "translate/runtime/dispatch.h"
#include "translate/runtime/request.h"
#include "translate/runtime/signals.h"
#include "translate/runtime/tool.h"

#include <errno.h>

#define FAULTS (SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGILL) | SIGNAL_BIT(SIGFPE))

/* An instruction that the thread has not yet run. With the state in its GuestCpu, it can be sent elsewhere. */
typedef struct {
    const Block *block;
    unsigned step;
    uint64_t pc;
} Standpoint;

/* It has the ReturnSlot that keeps the interrupted cursor. No call can have that while the frame lives. */
static ReturnSlot *slot_of_frame(const Thread *thread, uint64_t context_addr)
{
    return guest_return_slot(&thread->cpu, context_addr);
}

static void send_again(const siginfo_t *info)
{
    KERNEL(rt_tgsigqueueinfo, (uint64_t)KERNEL(getpid, 0), (uint64_t)KERNEL(gettid, 0), (uint64_t)info->si_signo,
           (uintptr_t)info);
}

static bool is_fault(const siginfo_t *info)
{
    return SIGNAL_BIT(info->si_signo) & FAULTS && info->si_code > 0;
}

/* The kernel gives these the address of the instruction, which was one of ours. */
static void mend_addresses(siginfo_t *info, uint64_t pc)
{
    bool is_at_instruction = info->si_signo == SIGILL || info->si_signo == SIGFPE;
    if (is_at_instruction && info->si_code > 0 && info->si_code != SI_KERNEL)
        info->si_addr = (void *)pc;
    else if (info->si_signo == SIGSYS && info->si_code > 0)
        info->si_call_addr = (void *)pc;
}

/* False if there is no room for the frame. */
static bool enter_handler(Thread *thread, Standpoint at, const SignalAction *action, const SignalContext *kernels)
{
    ThreadSignals *signals = &thread->signals;
    int number = signals->info.si_signo;
    stack_t stack;
    uint64_t top_addr = signals_choose_stack(thread, action, &stack);
    if (!signals_frame_fits(&stack, top_addr, signal_frame_addr(kernels, top_addr)))
        return false;
    SignalFrame *frame = signal_frame_push(&thread->cpu, at.pc, kernels, top_addr, number);
    frame->restorer_addr = action->restorer;
    frame->context.stack = stack;
    frame->context.mask = signals->return_mask;
    signal_context_set_cause(&frame->context, signals->cause);
    frame->info = signals->info;
    mend_addresses(&frame->info, at.pc);
    *slot_of_frame(thread, (uintptr_t)&frame->context) = (ReturnSlot){thread->cpu.cursor, CONTINUATION_IN_RUNTIME};
    guest_return_slot(&thread->cpu, (uintptr_t)frame)->continuation = 0;

    const Block *handler = cache_block_at(thread, action->handler);
    if (handler)
        tool_enter_handler(thread, at.block, at.step, handler);
    dispatch_aim(thread, at.block, handler, action->handler);
    signals_release(signals->running_mask | action->mask | (action->flags & SA_NODEFER ? 0 : SIGNAL_BIT(number)));
    return true;
}

/* For SIGTRAP, or a signal whose handler has been taken away since it came. */
static _Noreturn void pass_without_handler(Thread *thread, Standpoint at, const SignalAction *action,
                                           const SignalContext *kernels)
{
    const siginfo_t *info = &thread->signals.info;
    if (info->si_signo == SIGTRAP && (action->handler == HANDLER_DEFAULT || info->si_code > 0))
        signals_die_of(SIGTRAP);
    if (info->si_signo != SIGTRAP && !is_fault(info))
        send_again(info);
    dispatch_to(thread, at.block, WAY_ONWARD, at.pc);
    SignalContext context = *kernels;
    context.mask = thread->signals.return_mask;
    signal_return(&context, thread_signal_stack(thread));
}

/* The kernel has given this handler the fresh vector state that the program's should have, so its frame is abandoned.
 * As in the kernel, a frame that doesn't fit is answered by SIGSEGV. */
static _Noreturn void deliver(Thread *thread, Standpoint at, const SignalContext *kernels)
{
    ThreadSignals *signals = &thread->signals;
    thread->cpu.has_signal = signals->is_stepping = false;
    if (signals->sent_trap.si_signo)
        send_again(&signals->sent_trap);
    signals->sent_trap.si_signo = 0;
    SignalAction action = signals_take_action(thread, signals->info.si_signo);
    if (action.handler <= HANDLER_IGNORE)
        pass_without_handler(thread, at, &action, kernels);
    while (!enter_handler(thread, at, &action, kernels)) {
        bool is_fatal = signals->info.si_signo == SIGSEGV || signals->running_mask & SIGNAL_BIT(SIGSEGV);
        action = signals_take_action(thread, SIGSEGV);
        if (is_fatal || action.handler <= HANDLER_IGNORE)
            signals_die_of(SIGSEGV);
        signals->info = (siginfo_t){.si_signo = SIGSEGV, .si_code = SI_KERNEL};
    }
    gate_leave();
}

static bool is_leaving_runtime(const Thread *thread, uint64_t pc)
{
    return range_holds((Range){(uintptr_t)gate_leave, (uintptr_t)gate_leave_end}, pc) ||
           (thread->is_wild && pc == thread->wild_addr);
}

static Standpoint standpoint_on_leaving(const Thread *thread)
{
    const Block *block = thread->block;
    return thread->is_wild ? (Standpoint){block, block->count - 1U, thread->wild_addr}
                           : (Standpoint){block, 0, block->addr};
}

/* A fault is always at an instruction of the program's. Any other signal may be in the code between two. */
static bool stand_in_cache(Thread *thread, const SignalContext *context, bool has_faulted, Standpoint *at)
{
    uint64_t pc = signal_context_pc(context);
    const Block *block = cache_block_holding(pc);
    if (!block)
        return false;
    uint64_t code_offset = pc - block->code_addr;
    unsigned begun = 0;
    while (begun < block->count && block->steps[begun].code_offset <= code_offset)
        begun++;
    unsigned step = begun - (begun > 0);
    if (begun == 0 ? code_offset > 0 : !has_faulted && block->steps[step].code_offset != code_offset)
        return false;
    Gpr spilled = has_faulted && block->steps[step].spilled != GPR_RSP ? block->steps[step].spilled : GPR_NONE;
    guest_take_interrupted(&thread->cpu, context, step + has_faulted > block->first_parked_step, spilled);
    if (begun > 0)
        tool_cut(thread, block, step);
    *at = (Standpoint){block, step, block->addr + block_bytes_before(block, step)};
    return true;
}

static void keep_signal(Thread *thread, const siginfo_t *info, SignalContext *context)
{
    ThreadSignals *signals = &thread->signals;
    bool has_ended_wait = signals->has_wait_mask && signal_context_pc(context) == (uintptr_t)gate_syscall_made &&
                          signal_context_syscall_result(context) == -EINTR;
    signals->info = *info;
    signals->cause = signal_context_cause(context);
    signals->return_mask = context->mask;
    signals->running_mask = has_ended_wait ? signals->wait_mask : context->mask;
    context->mask = ~(FAULTS | SIGNAL_BIT(SIGTRAP));
    thread->cpu.has_signal = true;
}

/* While one is kept, a fault will come again by itself, and our own traps are only a way into the handler. One of those
 * signals that somebody has sent must wait, and SIGTRAP can't be blocked for that. */
static void put_off_signal(Thread *thread, const siginfo_t *info, SignalContext *context)
{
    if (info->si_code <= 0 && info->si_signo == SIGTRAP) {
        thread->signals.sent_trap = *info;
    } else if (info->si_code <= 0) {
        send_again(info);
        context->mask |= SIGNAL_BIT(info->si_signo);
    }
}

void delivery_catch(int number, siginfo_t *info, void *kernels)
{
    gate_clear_flags();
    SignalContext *context = kernels;
    Thread *thread = thread_of_signal_stack(&context->stack);
    GuestCpu *gs_base = guest_exchange_current(&thread->cpu);
    uint64_t pc = signal_context_pc(context);
    bool is_leaving = is_leaving_runtime(thread, pc);
    bool is_step = number == SIGTRAP && info->si_code == TRAP_TRACE;
    if (is_step && !thread->signals.is_stepping)
        request_stop(STOP_TRAP_FLAG, 0, NULL, 0);

    if (thread->cpu.has_signal)
        put_off_signal(thread, info, context);
    else
        keep_signal(thread, info, context);

    Standpoint at;
    if (is_leaving)
        deliver(thread, standpoint_on_leaving(thread), context);
    if (cache_holds(pc) && stand_in_cache(thread, context, is_fault(info), &at))
        deliver(thread, at, context);
    if (is_fault(info))
        request_stop(STOP_OWN_FAULT, pc, NULL, 0);
    if (range_holds((Range){(uintptr_t)gate_syscall, (uintptr_t)gate_syscall_made}, pc))
        signal_context_set_pc(context, (uintptr_t)gate_syscall_restart);
    thread->signals.is_stepping =
        cache_holds(pc) || range_holds((Range){(uintptr_t)gate_unpaired_return, (uintptr_t)gate_returns_end}, pc);
    signal_context_set_stepping(context, thread->signals.is_stepping);
    guest_make_current(gs_base);
}

long signals_return(Thread *thread, const Block *from)
{
    uint64_t mask;
    if (!signals_hold(thread, &mask))
        return GATE_RESTART;
    SignalContext context;
    uint64_t context_addr = guest_sp(&thread->cpu);
    if (!program_read(&context, context_addr, sizeof context))
        signals_die_of(SIGSEGV);
    guest_take_returned(&thread->cpu, &context);
    signals_restore_stack(thread, &context.stack);

    uint64_t pc = signal_context_pc(&context);
    const Block *to = cache_block_at(thread, pc);
    ReturnSlot *slot = slot_of_frame(thread, context_addr);
    Cursor interrupted = slot->continuation == CONTINUATION_IN_RUNTIME ? slot->cursor : NULL;
    slot->continuation = 0;
    if (to)
        tool_leave_handler(thread, from, interrupted, to);
    dispatch_aim(thread, from, to, pc);
    signal_return(&context, thread_signal_stack(thread));
}
