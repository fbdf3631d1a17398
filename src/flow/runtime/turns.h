/* The threads of a process run one at a time, so that their accesses have one order and nothing needs a lock.
 * A thread gives up its turn for any system call that may block, and after about ten milliseconds if another waits. */
#pragma once

#include "flow/runtime/scopes.h"

enum {
    OWNED_TICK_BITS = 10 /* a turn starts at a multiple of so many ticks */
};

extern uint16_t *tick_owners __attribute__((visibility("hidden")));

/* In a new process, forked or not, nobody has the turn. */
void turns_begin(void);

void turn_take(ToolThread *me);
void turn_give_up(ToolThread *me);
bool turn_is_wanted(void);

/* After a vfork, whose child may have been killed in its turn. */
void turn_reclaim(const ToolThread *me);

/* The number of the thread that made a stamp before this turn. */
static inline uint32_t stamp_thread(Stamp stamp)
{
    return tick_owners[stamp >> (SITE_BITS + OWNED_TICK_BITS)];
}

static inline bool stamp_is_foreign(const ToolThread *me, Stamp stamp)
{
    return SELDOM(stamp < me->turn_start) && stamp_thread(stamp) != me->number;
}
