#include "flow/runtime/turns.h"

#include <limits.h>

#define OWNED_STAMPS (TICK << OWNED_TICK_BITS)

uint16_t *tick_owners;
static uint32_t next_ticket, served_ticket;
static ToolThread *last_runner;
static Stamp owned_until;

void turns_begin(void)
{
    tick_owners = tick_owners ?: heap_take_pages((NEVER / OWNED_STAMPS + 1) * sizeof *tick_owners);
    next_ticket = served_ticket = 0;
    last_runner = NULL;
    owned_until = 0;
}

/* So that one waiter in 32 wakes. */
static uint32_t ticket_bit(uint32_t ticket)
{
    return 1U << ticket % 32;
}

static void take_clock(ToolThread *me)
{
    for (; last_runner && owned_until <= last_runner->now; owned_until += OWNED_STAMPS)
        tick_owners[owned_until / OWNED_STAMPS] = (uint16_t)last_runner->number;
    me->own_quiet_start = me->turn_start = owned_until;
    me->horizon = me->now = owned_until + TICK;
    last_runner = me;
}

void turn_take(ToolThread *me)
{
    uint32_t ticket = __atomic_fetch_add(&next_ticket, 1, __ATOMIC_SEQ_CST);
    for (uint32_t served; (served = __atomic_load_n(&served_ticket, __ATOMIC_SEQ_CST)) != ticket;)
        KERNEL(futex, (uintptr_t)&served_ticket, FUTEX_WAIT_BITSET_PRIVATE, served, 0, 0, ticket_bit(ticket));
    me->has_turn = true;
    if (last_runner != me) {
        me->replays = 0;
        take_clock(me);
    }
}

void turn_give_up(ToolThread *me)
{
    me->has_turn = false;
    uint32_t ticket = __atomic_add_fetch(&served_ticket, 1, __ATOMIC_SEQ_CST);
    if (__atomic_load_n(&next_ticket, __ATOMIC_SEQ_CST) != ticket)
        KERNEL(futex, (uintptr_t)&served_ticket, FUTEX_WAKE_BITSET_PRIVATE, INT_MAX, 0, 0, ticket_bit(ticket));
}

bool turn_is_wanted(void)
{
    return __atomic_load_n(&next_ticket, __ATOMIC_RELAXED) - served_ticket > 1;
}

void turn_reclaim(const ToolThread *me)
{
    ToolThread *runner = __atomic_load_n(&last_runner, __ATOMIC_ACQUIRE);
    if (runner && runner->vfork_parent == me && runner->has_turn)
        turn_give_up(runner);
}
