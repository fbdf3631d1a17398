/* What an access depends on, from the history in its cells, and how it adds to that history.
 * Only the thread that has the turn uses it. */
#pragma once

#include "flow/runtime/turns.h"

/* Whether it is none, or this thread's and in the quiet stretch. Less one, none is later than any other. */
HOT bool stamp_is_quiet(const ToolThread *me, Stamp stamp)
{
    return stamp < me->quiet.end &&
           (stamp - 1 >= me->own_quiet_start || (stamp > me->quiet.start && stamp_thread(stamp) == me->number));
}

/* Whether it is quiet in this turn, or later than every span. Nothing that is looked at can then carry a dependence. */
HOT bool stamp_is_idle(const ToolThread *me, Stamp stamp)
{
    return USUALLY(stamp - 1 >= me->own_quiet_start) && (stamp < me->quiet.end || USUALLY(stamp >= me->horizon));
}

/* A read of it has no link. */
HOT bool cell_is_quiet(const ToolThread *me, const Cell *cell)
{
    return stamp_is_quiet(me, cell->write) && !cell->mark;
}

/* A read of a quiet one then only replaces the stamp. */
HOT bool cell_has_idle_reads(const ToolThread *me, const Cell *cell)
{
    return USUALLY(cell->notes == 0) && stamp_is_idle(me, cell->read);
}

/* A write to it has no link, and leaves no mark. */
HOT bool cell_is_idle(const ToolThread *me, const Cell *cell)
{
    return cell_has_idle_reads(me, cell) && stamp_is_idle(me, cell->write);
}

/* Only a loop that is looked at cares whether a store is an update. */
HOT bool site_needs_pairing(const ToolThread *me, SiteId site)
{
    return me->quiet.end != NEVER && !sites[site].is_unpaired;
}

/* For an access that is one cell. */
void history_read(ToolThread *me, uint64_t addr, SiteId site, unsigned bytes, Cell *cell);
void history_read_quiet(ToolThread *me, SiteId site, Cell *cell);
void history_write(ToolThread *me, uint64_t addr, SiteId site, Cell *cell);

/* For one line's share of any other. The caller counts the access, and pairs a store with its first cell. */
void history_read_row(ToolThread *me, uint64_t addr, SiteId site, CellRow row);
void history_write_row(ToolThread *me, uint64_t addr, SiteId site, CellRow row);
void history_pair(ToolThread *me, uint64_t addr, SiteId site, const Cell *cell);
