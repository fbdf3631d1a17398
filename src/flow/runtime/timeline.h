/* A thread's timeline says what an old stamp means to the calls and loops that it is in.
 *
 * It is a sorted row of spans. A running loop has one, which covers its earlier iterations; a long call that
 * has returned to a running caller has one, which covers the call. A stamp in a loop's span is thus the other end of a
 * dependence that the loop carries, and a stamp between spans is in the same iteration of every loop around it.
 *
 *     for t ...................... [ t = 0, 1, 2 ) t = 3 ..................................
 *         prepare(); .............................. [ prepare )
 *         for i ................................................ [ i = 0 to 40 ) i = 41 ...
 *
 * A loop is tangled once it has shown so many dependences that more would tell nobody anything. Its span is then no
 * longer looked at, and with the gaps around it makes a quiet stretch. Most stamps in a large program lie there.
 *
 * Only the thread that has the turn uses any of this. */
#pragma once

#include "flow/runtime/scopes.h"

#define NO_QUIET ((Quiet){.end = 1}) /* only the lack of a stamp lies in it */

/* Returns the items, which have moved. */
void *open_stack_grow(ToolThread *me, OpenStack *stack, uint32_t item_bytes);

void timeline_begin(ToolThread *me);

/* The span ends now, and starts now unless `start` is given. The caller fills in the rest. */
Span *timeline_push(ToolThread *me, Stamp start, bool is_tangled);
void timeline_keep(ToolThread *me, uint32_t count);
void span_log_iteration(ToolThread *me, Span *span);

/* An odd result is within span `result / 2`, and an even one before it. */
unsigned timeline_search(const ToolThread *me, Stamp stamp);

static inline bool timeline_has_at(const ToolThread *me, Stamp stamp, size_t place)
{
    return USUALLY(place <= 2 * me->span_count && me->bounds[place] <= stamp && stamp < me->bounds[place + 1]);
}

static inline unsigned timeline_find(const ToolThread *me, Stamp stamp, Hint *hint)
{
    if (timeline_has_at(me, stamp, hint->last))
        return hint->last;
    unsigned place = timeline_has_at(me, stamp, hint->other) ? hint->other : timeline_search(me, stamp);
    *hint = (Hint){(uint16_t)place, hint->last};
    return place;
}

static inline Stamp span_start(const ToolThread *me, unsigned span)
{
    return me->bounds[2 * span + 1];
}

static inline Stamp span_end(const ToolThread *me, unsigned span)
{
    return me->bounds[2 * span + 2];
}

/* Call it when a running loop has become tangled. */
void timeline_review(ToolThread *me);

/* A call that is running is known to depend on this earlier one, which needs no more looking at until it returns. */
void timeline_mute(ToolThread *me, Span *span);
void timeline_unmute(ToolThread *me);

/* Sets `both` to a stamp that can stand for two: no loop or call, running or to come, could tell them apart, but for a
 * distance that is estimated anyway. In the quiet stretch their sites may differ, and it then has none. */
bool timeline_blend(const ToolThread *me, Stamp a, Stamp b, Stamp *both);

/* How many iterations ago a stamp in a loop's span was, or `least` if it was no fewer. It may have to estimate. */
uint32_t span_distance(const ToolThread *me, const Span *span, Stamp stamp, uint32_t least, bool *is_exact);
