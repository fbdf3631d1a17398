/* Which running loops have rewritten a cell in more than one iteration. If it is read once such a loop has ended, a
 * private copy for each thread would not do. Only the thread that has the turn uses them. */
#pragma once

#include "flow/runtime/scopes.h"

typedef uint32_t MarkId; /* 0 is none */

typedef struct {
    MarkId outer;
    uint32_t span;
    StoreRef link;            /* the LINK_WAW */
    bool is_accumulating;     /* the old value had been read in the same iteration */
    bool is_any_accumulating; /* of it and the outer ones; marks_add() sets it */
    ToolLoop *loop;
} Mark;

extern Mark *marks __attribute__((visibility("hidden")));

void marks_begin(void);
MarkId marks_add(Mark mark);

static inline bool marks_are_equal(const Mark *a, const Mark *b)
{
    return a->link == b->link && a->outer == b->outer && a->span == b->span && a->is_accumulating == b->is_accumulating;
}

/* Whether the loop that made the mark is still running, and looked at. `place` is that of the cell's write in the
 * timeline. */
static inline bool mark_is_running(const ToolThread *me, const Mark *mark, unsigned place)
{
    return place > 2 * mark->span && me->spans[mark->span].loop == mark->loop && !me->spans[mark->span].is_tangled;
}
