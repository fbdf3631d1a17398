#include "flow/runtime/touch.h"

#include "flow/runtime/history.h"

HOT void touch_line(ToolThread *me, uint64_t addr, SiteId site, CellRow row, Touch touch, bool is_first)
{
    if (touch & TOUCH_READ && is_first)
        sites[site].last_read = (uint32_t)addr;
    if (touch & TOUCH_READ)
        history_read_row(me, addr, site, row);
    if (touch & TOUCH_WRITE && is_first)
        history_pair(me, addr, site, row.cells);
    if (touch & TOUCH_WRITE)
        history_write_row(me, addr, site, row);
}

void touch_range(ToolThread *me, SiteId site, Range addrs, Touch touch)
{
    me->access++;
    for (uint64_t addr = addrs.start, end; addr < addrs.end && me->is_tracking; addr = end) {
        end = MIN((addr | (LINE_BYTES - 1)) + 1, addrs.end);
        unsigned bytes = (unsigned)(end - addr);
        CellRow row = line_row(shadow_near_line(addr), addr, bytes);
        touch_line(me, addr, site, row.ends ? row : shadow_divide(addr, bytes), touch, addr == addrs.start);
    }
}

HOT void touch_row(ToolThread *me, uint64_t addr, SiteId site, unsigned bytes, CellRow row, Touch touch)
{
    if (row.ends) {
        me->access++;
        touch_line(me, addr, site, row, touch, true);
    } else {
        touch_range(me, site, (Range){addr, addr + bytes}, touch);
    }
}

static APART void read_cells(ToolThread *me, uint64_t addr, SiteId site, unsigned bytes)
{
    CellRow row = line_row(shadow_near_place(addr), addr, bytes);
    Cell *cell = row.cells;
    Cell *end = cell + __builtin_popcountll(row.ends);
    for (Stamp now = me->now | site; cell < end && stamp_is_quiet(me, cell->write) && cell_has_idle_reads(me, cell);
         cell++)
        cell->read = now;
    if (!row.ends || cell < end)
        touch_row(me, addr, site, bytes, row, TOUCH_READ);
}

static APART void write_cells(ToolThread *me, uint64_t addr, SiteId site, unsigned bytes)
{
    touch_row(me, addr, site, bytes, line_row(shadow_near_place(addr), addr, bytes), TOUCH_WRITE);
}

/* Its write is from before the quiet stretch, or before this turn. */
static APART void read_older_cell(ToolThread *me, uint64_t addr, SiteId site, unsigned bytes, Cell *cell)
{
    if (cell_is_quiet(me, cell))
        history_read_quiet(me, site, cell);
    else
        history_read(me, addr, site, bytes, cell);
}

HOT void read_after_quiet_write(ToolThread *me, uint64_t addr, SiteId site, unsigned bytes, Cell *cell)
{
    if (cell_has_idle_reads(me, cell))
        cell->read = me->now | site;
    else if (!cell->mark)
        history_read_quiet(me, site, cell);
    else
        history_read(me, addr, site, bytes, cell);
}

HOT void read_cell(ToolThread *me, uint64_t addr, SiteId site, unsigned bytes, Cell *cell)
{
    if (SELDOM(cell->write >= me->quiet.end))
        history_read(me, addr, site, bytes, cell);
    else if (SELDOM(cell->write - 1 < me->own_quiet_start))
        read_older_cell(me, addr, site, bytes, cell);
    else
        read_after_quiet_write(me, addr, site, bytes, cell);
}

HOT void write_cell(ToolThread *me, uint64_t addr, SiteId site, Cell *cell)
{
    if (cell_is_idle(me, cell) && USUALLY(!site_needs_pairing(me, site)))
        *cell = (Cell){.write = me->now | site};
    else
        history_write(me, addr, site, cell);
}

static APART void read_far_line(ToolThread *me, uint64_t addr, SiteId site, unsigned bytes)
{
    shadow_near_line(addr);
    touch_read(me, addr, site, bytes);
}

static APART void write_far_line(ToolThread *me, uint64_t addr, SiteId site, unsigned bytes)
{
    shadow_near_line(addr);
    touch_write(me, addr, site, bytes);
}

void touch_read(ToolThread *me, uint64_t addr, SiteId site, unsigned bytes)
{
    if (me->quiet.end != NEVER)
        sites[site].last_read = (uint32_t)addr;
    const NearLine *line = shadow_near_place(addr);
    if (SELDOM(!line_is_at(line, addr)))
        read_far_line(me, addr, site, bytes);
    else if (SELDOM(!line_has_cell(line, addr, bytes)))
        read_cells(me, addr, site, bytes);
    else
        read_cell(me, addr, site, bytes, line_cell(line, addr));
}

void touch_write(ToolThread *me, uint64_t addr, SiteId site, unsigned bytes)
{
    const NearLine *line = shadow_near_place(addr);
    if (SELDOM(!line_is_at(line, addr)))
        write_far_line(me, addr, site, bytes);
    else if (SELDOM(!line_has_cell(line, addr, bytes)))
        write_cells(me, addr, site, bytes);
    else
        write_cell(me, addr, site, line_cell(line, addr));
}

void touch_in_parts(ToolThread *me, const uint64_t *words, SiteId site, SiteId own)
{
    const AccessForm *form = &site_facts[own].form;
    uint64_t base = access_segment_base(form, &me->thread->cpu, me->fs_base);
    Touch touch = form->reads * TOUCH_READ | form->writes * TOUCH_WRITE;
    if (form->shape == SHAPE_PLAIN)
        touch_range(me, site, (Range){base + words[0], base + words[0] + form->bytes}, touch);
    for (unsigned lane = 0; lane < form->lanes; lane++) {
        Range addrs = access_lane(form, words, lane);
        if (addrs.start != addrs.end)
            touch_range(me, site, (Range){base + addrs.start, base + addrs.end}, touch);
    }
}
