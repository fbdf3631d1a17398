/* Hands signals to the program's handlers, with the program's own addresses and registers in their frames.
 *
 * The kernel calls the runtime's handler in place of each of the program's, on a stack of the runtime's. Masks, and
 * signals that have no handler, are left to the kernel. A signal is delivered only between two of the program's
 * instructions. One that comes anywhere else is kept, with all others blocked: in the cache the thread is stepped on by
 * the trap flag, and in the runtime it traps as it leaves. So SIGTRAP always has the runtime's handler. */
#pragma once

#include "translate/runtime/block.h"

void signals_begin_program(Thread *thread);
void signals_prepare_clone(Thread *child, const Thread *parent, uint64_t clone_flags);
void signals_begin_clone(Thread *thread, uint64_t clone_flags);

/* Blocks them all, and gives the mask to release them with. False, with none blocked, if one has come already. */
bool signals_hold(const Thread *thread, uint64_t *mask);
void signals_release(uint64_t mask);

/* An exec keeps an ignored signal ignored. This is called before one, and after one that failed. */
void signals_show_trap_action(const Thread *thread, bool is_shown);

/* The system calls. The last returns only if a signal has to be handled first. */
long signals_set_action(Thread *thread, const SystemCall *call);
long signals_set_stack(Thread *thread, const SystemCall *call);
long signals_return(Thread *thread, const Block *from);

/* Between signals.c and delivery.c. */

#define HANDLER_DEFAULT 0
#define HANDLER_IGNORE 1
#define SIGNAL_BIT(number) (UINT64_C(1) << ((number)-1))

void delivery_catch(int number, siginfo_t *info, void *kernels);

SignalAction signals_take_action(Thread *thread, int number);
_Noreturn void signals_die_of(int number);

/* Where the frame of a handler may end, and the stack as the frame describes it. */
uint64_t signals_choose_stack(Thread *thread, const SignalAction *action, stack_t *described);
bool signals_frame_fits(const stack_t *described, uint64_t top_addr, uint64_t frame_addr);
long signals_restore_stack(Thread *thread, const stack_t *stack);
