/* Finds what an access depends on, from the history of its bytes, and adds it to that history.
 * Only the thread that has the turn uses it. */
#pragma once

#include "flow/runtime/turns.h"

typedef enum {
    TOUCH_READ = 1,
    TOUCH_WRITE = 2,
} Touch;

/* It does nothing unless the thread is being tracked. */
void touch_range(ToolThread *me, SiteId site, Range addrs, Touch touch);

/* The parts of touch_block() that are not inline. `own` is the site itself, and `site` what it is charged to. */
void touch_read_cell(ToolThread *me, SiteId site, uint64_t addr, Cell *cell, unsigned bytes);
void touch_write_cell(ToolThread *me, SiteId site, uint64_t addr, Cell *cell);
void touch_row(ToolThread *me, SiteId site, uint64_t addr, CellRow row, const Site *own);
/* Returns how many words it has. */
unsigned touch_in_parts(ToolThread *me, SiteId site, const uint64_t *words, SiteId own);

#define HOT static inline __attribute__((always_inline))

/* Whether it is none, or this thread's and in the quiet stretch. These have no branches, which would be guessed wrong.
 */
HOT bool stamp_is_quiet(const ToolThread *me, Stamp stamp, bool has_threads)
{
    bool is_own = !has_threads || (stamp >= me->turn_start) | (stamp_thread(stamp) == me->number);
    return (stamp == 0) | ((stamp - me->quiet.start < me->quiet.end - me->quiet.start) & is_own);
}

HOT bool cell_is_quiet(const ToolThread *me, const Cell *cell, bool is_read, bool has_threads)
{
    return (stamp_is_quiet(me, cell->write, has_threads) | (!is_read & (cell->write >= me->horizon))) &
           (stamp_is_quiet(me, cell->read, has_threads) | (cell->read >= me->horizon)) & (cell->notes == 0);
}

/* Only a loop that is looked at cares whether a store is an update. */
HOT bool site_needs_pairing(const ToolThread *me, SiteId site)
{
    return !sites[site].is_unpaired & (me->quiet.end != NEVER);
}

/* The first accesses of a block that has run, whose addresses are in the words. */
HOT void touch_block(ToolThread *me, const ToolBlock *block, const uint64_t *words, unsigned site_count,
                     bool has_threads)
{
    for (SiteId own = block->first_site, end = own + site_count; own < end; own++, words++) {
        const Site *form = &sites[own];
        SiteId site = block->is_system ? me->frame->charged : own;
        uint64_t addr = *words;
        CellRow row = form->bytes ? shadow_find(shadow, addr, form->bytes) : (CellRow){0};
        Cell *cell = row.cells;
        if (__builtin_expect(row.ends != ONE_CELL, false)) {
            if (row.ends)
                touch_row(me, site, addr, row, form);
            else
                words += touch_in_parts(me, site, words, own) - 1;
            continue;
        }
        if (form->reads) {
            sites[site].last_read = (uint32_t)addr;
            if (cell_is_quiet(me, cell, true, has_threads))
                cell->read = me->now | site;
            else
                touch_read_cell(me, site, addr, cell, form->bytes);
        }
        if (!form->writes)
            continue;
        if (cell_is_quiet(me, cell, false, has_threads) & !site_needs_pairing(me, site))
            *cell = (Cell){.write = me->now | site};
        else
            touch_write_cell(me, site, addr, cell);
    }
}
