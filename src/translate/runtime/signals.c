/* The program's actions and alternate stacks, which the kernel must not be given. */
#include "translate/runtime/signals.h"

#include <errno.h>
#include <linux/sched.h>

/* From the kernel's own headers, which clash with libc's. */
#define ACTION_HAS_RESTORER 0x04000000
#define STACK_AUTODISARMS (1U << 31)
#define SMALLEST_STACK_BYTES 2048

static long exchange_action(int number, const SignalAction *action, SignalAction *old)
{
    return KERNEL(rt_sigaction, (uint64_t)number, (uintptr_t)action, (uintptr_t)old, sizeof(uint64_t));
}

static long install(int number, const SignalAction *action, SignalAction *old)
{
    bool has_handler = action->handler > HANDLER_IGNORE;
    uint64_t flags = has_handler ? action->flags & (SA_RESTART | SA_NOCLDSTOP | SA_NOCLDWAIT) : SA_RESTART;
    SignalAction ours = {(uintptr_t)delivery_catch, flags | SA_SIGINFO | SA_ONSTACK | ACTION_HAS_RESTORER,
                         (uintptr_t)gate_restorer, UINT64_MAX};
    return exchange_action(number, has_handler || number == SIGTRAP ? &ours : action, old);
}

void signals_begin_program(Thread *thread)
{
    static SignalActions actions;
    thread->signals.actions = &actions;
    install(SIGTRAP, &(SignalAction){0}, &actions.of[SIGTRAP]);
}

void signals_prepare_clone(Thread *child, const Thread *parent, uint64_t clone_flags)
{
    bool shares_memory = clone_flags & CLONE_VM;
    child->signals.actions = parent->signals.actions;
    if (!shares_memory || clone_flags & CLONE_VFORK)
        child->signals.stack = parent->signals.stack;
    if (shares_memory && !(clone_flags & CLONE_SIGHAND)) {
        child->own_actions = *parent->signals.actions;
        child->signals.actions = &child->own_actions;
    }
}

void signals_begin_clone(Thread *thread, uint64_t clone_flags)
{
    if (!(clone_flags & CLONE_CLEAR_SIGHAND))
        return;
    SignalAction *trap = &thread->signals.actions->of[SIGTRAP];
    *trap = (SignalAction){.handler = trap->handler == HANDLER_IGNORE ? HANDLER_IGNORE : HANDLER_DEFAULT};
    install(SIGTRAP, trap, NULL);
}

void signals_release(uint64_t mask)
{
    KERNEL(rt_sigprocmask, SIG_SETMASK, (uintptr_t)&mask, 0, sizeof mask);
}

bool signals_hold(const Thread *thread, uint64_t *mask)
{
    *mask = 0;
    KERNEL(rt_sigprocmask, SIG_SETMASK, (uintptr_t)(&(uint64_t){UINT64_MAX}), (uintptr_t)mask, sizeof *mask);
    if (!thread->cpu.has_signal)
        return true;
    signals_release(*mask);
    return false;
}

void signals_show_trap_action(const Thread *thread, bool is_shown)
{
    const SignalAction *action = &thread->signals.actions->of[SIGTRAP];
    if (action->handler == HANDLER_IGNORE && is_shown)
        exchange_action(SIGTRAP, action, NULL);
    else if (action->handler == HANDLER_IGNORE)
        install(SIGTRAP, action, NULL);
}

long signals_set_action(Thread *thread, const SystemCall *call)
{
    int number = (int)call->args[0];
    SignalAction action;
    SignalAction old = {0};
    if (call->args[3] != sizeof action.mask)
        return -EINVAL;
    if (call->args[1] && !program_read(&action, call->args[1], sizeof action))
        return -EFAULT;
    runtime_lock();
    long result = call->args[1] ? install(number, &action, &old) : exchange_action(number, NULL, &old);
    if (result == 0 && old.handler == (uintptr_t)delivery_catch)
        old = thread->signals.actions->of[number];
    if (result == 0 && call->args[1]) {
        action.mask &= ~(SIGNAL_BIT(SIGKILL) | SIGNAL_BIT(SIGSTOP));
        thread->signals.actions->of[number] = action;
    }
    runtime_unlock();
    return result == 0 && call->args[2] && !program_write(call->args[2], &old, sizeof old) ? -EFAULT : result;
}

SignalAction signals_take_action(Thread *thread, int number)
{
    runtime_lock();
    SignalAction *kept = &thread->signals.actions->of[number];
    SignalAction action = *kept;
    if (action.handler > HANDLER_IGNORE && action.flags & SA_RESETHAND) {
        kept->handler = HANDLER_DEFAULT;
        install(number, kept, NULL);
    }
    runtime_unlock();
    return action;
}

void signals_die_of(int number)
{
    exchange_action(number, &(SignalAction){0}, NULL);
    KERNEL(tkill, (uint64_t)KERNEL(gettid, 0), (uint64_t)number);
    signals_release(~SIGNAL_BIT(number));
    for (;;)
        KERNEL(exit_group, 128 + (uint64_t)number);
}

static bool stack_holds(const stack_t *stack, uint64_t sp)
{
    return sp > (uintptr_t)stack->ss_sp && sp - (uintptr_t)stack->ss_sp <= stack->ss_size;
}

static bool is_on_stack(const Thread *thread)
{
    const stack_t *stack = &thread->signals.stack;
    return !(stack->ss_flags & STACK_AUTODISARMS) && stack_holds(stack, guest_sp(&thread->cpu));
}

long signals_restore_stack(Thread *thread, const stack_t *stack)
{
    unsigned mode = stack->ss_flags & ~STACK_AUTODISARMS;
    if (is_on_stack(thread))
        return -EPERM;
    if (mode != 0 && mode != SS_ONSTACK && mode != SS_DISABLE)
        return -EINVAL;
    if (mode != SS_DISABLE && stack->ss_size < SMALLEST_STACK_BYTES)
        return -ENOMEM;
    thread->signals.stack = mode == SS_DISABLE ? (stack_t){.ss_flags = stack->ss_flags} : *stack;
    return 0;
}

long signals_set_stack(Thread *thread, const SystemCall *call)
{
    stack_t wanted;
    stack_t old = {0};
    old.ss_sp = thread->signals.stack.ss_sp;
    old.ss_size = thread->signals.stack.ss_size;
    old.ss_flags = (int)((old.ss_size ? is_on_stack(thread) * SS_ONSTACK : SS_DISABLE) |
                         (thread->signals.stack.ss_flags & STACK_AUTODISARMS));
    if (call->args[0] && !program_read(&wanted, call->args[0], sizeof wanted))
        return -EFAULT;
    long result = call->args[0] ? signals_restore_stack(thread, &wanted) : 0;
    return result == 0 && call->args[1] && !program_write(call->args[1], &old, sizeof old) ? -EFAULT : result;
}

uint64_t signals_choose_stack(Thread *thread, const SignalAction *action, stack_t *described)
{
    stack_t *stack = &thread->signals.stack;
    bool switches = action->flags & SA_ONSTACK && stack->ss_size && !is_on_stack(thread);
    *described = *stack;
    described->ss_flags |= stack->ss_size ? 0 : SS_DISABLE;
    if (stack->ss_flags & STACK_AUTODISARMS)
        *stack = (stack_t){0};
    return switches ? (uintptr_t)described->ss_sp + described->ss_size : guest_sp(&thread->cpu) - RED_ZONE_BYTES;
}

bool signals_frame_fits(const stack_t *described, uint64_t top_addr, uint64_t frame_addr)
{
    return (!stack_holds(described, top_addr) || stack_holds(described, frame_addr)) &&
           program_can_write(frame_addr, top_addr - frame_addr);
}
