/* A translated thread. This folder is the translator's runtime, which runs inside the program without any libc.
 *
 * Each thread has an area of its own, which starts with this struct and is never unmapped. */
#pragma once

#include "arch/x86_64/runtime/gate.h"
#include "arch/x86_64/runtime/signal_frame.h"
#include "translate/store_client.h"

#include <sys/syscall.h>

#define UNUSED __attribute__((unused))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

typedef struct Block Block;
typedef struct ToolThread ToolThread;

/* As the kernel takes it. */
typedef struct {
    uint64_t handler;
    uint64_t flags;
    uint64_t restorer;
    uint64_t mask;
} SignalAction;

typedef struct {
    SignalAction of[NSIG];
} SignalActions;

typedef struct {
    siginfo_t info; /* of the one that waits while cpu.has_signal is set */
    TrapCause cause;
    siginfo_t sent_trap;   /* that came meanwhile */
    uint64_t return_mask;  /* what the program had blocked when it came */
    uint64_t running_mask; /* the same, unless it ended a wait that has a mask of its own */
    uint64_t wait_mask;
    bool has_wait_mask;
    bool is_stepping;
    stack_t stack; /* the program's alternate one */
    SignalActions *actions;
} ThreadSignals;

typedef struct Thread {
    GuestCpu cpu;
    const Block *block; /* that it goes on at; or, with `wild_addr`, that it came from */
    uint64_t wild_addr; /* where it is about to fault, for want of code; if `is_wild` */
    bool is_wild;
    ToolThread *tool;
    ThreadSignals signals;
    Request *request;
    StoreShare store;
    unsigned retired_entries;
    bool leaves_slots; /* a vfork's parent will return through them too */

    /* What a new thread starts from. */
    const struct Thread *parent;
    uint64_t clone_flags;

    /* These outlast the thread. */
    uint32_t is_in_use;
    struct Thread *next;
    SignalActions own_actions; /* of a child that shares its parent's memory but not its handlers */
} Thread;

_Static_assert(sizeof(Thread) <= GUEST_VECTORS, "the vector state follows");

/* A blank one, with no calls to return from. NULL without memory. */
Thread *thread_take(void);

/* Makes it the calling thread's. */
void thread_adopt(Thread *thread);

/* Every area of this process, in use or not. */
Thread *threads_first(void);
bool thread_is_alone(void);

long thread_clone(Thread *thread, const Block *from, const SystemCall *call);
/* Returns only if a signal has to be handled first. */
long thread_exit(Thread *thread, int status);

static inline stack_t thread_signal_stack(const Thread *thread)
{
    return (stack_t){(char *)thread + GUEST_STACK_TOP, 0, GUEST_RETURNS - GUEST_STACK_TOP};
}

static inline Thread *thread_of_signal_stack(const stack_t *stack)
{
    return (Thread *)((char *)stack->ss_sp - GUEST_STACK_TOP);
}
