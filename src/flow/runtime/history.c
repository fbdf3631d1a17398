#include "flow/runtime/history.h"

#include "flow/runtime/links.h"
#include "flow/runtime/marks.h"
#include "flow/runtime/timeline.h"

enum {
    LAST_SPAN_BIT = SPAN_BITS - 1, /* which stands for all later spans too */
    LONGEST_STACK_BYTES = 64 << 20,
    READER_BITS = 63,
    LEAST_WORK_TO_MUTE = 10000, /* a shorter call would not make up for the trouble */
    MOST_CELLS_KEPT_APART = 4,  /* after one write; fewer would soon be split again */
    WIDE_WRITES_TO_JOIN = 4,    /* fewer cells are joined if their line has had so many, and no split */
};

/* One cell's share of an access. */
typedef struct {
    ToolThread *me;
    SiteId site;
    uint64_t addr;
} Visit;

/* In the frame of a call that began after the span did, and so new since then. */
HOT bool is_in_later_frame(Visit visit, const Span *span)
{
    uint64_t sp = visit.me->sp;
    return visit.addr >= scopes_stack_floor(visit.me) && visit.addr < span->sp &&
           span->sp - sp - 1 < LONGEST_STACK_BYTES;
}

static void note_sibling(ToolThread *me, SiteId site, Span *span)
{
    const Frame *caller = &me->frames[span->frame];
    SiteId dependent = caller == me->frame ? site : caller[1].call;
    if (span->noted != dependent)
        links_find_again(me, 0, span->call, span->noted = dependent, LINK_SIBLING)->count++;
    if (me->quiet.end == NEVER && caller != me->frame && !span->is_muted &&
        me->work - caller[1].called_work > LEAST_WORK_TO_MUTE)
        timeline_mute(me, span);
}

static void shorten_distance(const ToolThread *me, LinkRecord *link, const Span *span, Stamp stamp)
{
    bool is_exact = true;
    uint32_t distance = span_distance(me, span, stamp, link->distance, &is_exact);
    if (distance < link->distance)
        link->traits = (uint8_t)((link->traits & ~TRAIT_FAR) | (is_exact ? 0 : TRAIT_FAR));
    link->distance = distance;
}

/* The stamp lies in the span. Returns the link, if a loop carries one. */
HOT LinkRecord *note_dependence(Visit visit, Span *span, Stamp stamp, LinkKind kind)
{
    if (SELDOM(span->is_tangled || is_in_later_frame(visit, span)))
        return NULL;
    if (SELDOM(!span->loop)) {
        note_sibling(visit.me, visit.site, span);
        return NULL;
    }
    LinkRecord *link = links_find_again(visit.me, span->open.open.record, stamp_site(stamp), visit.site, kind);
    links_count(visit.me, link, visit.addr);
    if (SELDOM(link->distance != 1))
        shorten_distance(visit.me, link, span, stamp);
    return link;
}

/* Another thread's stamp has taken the place of any that this one's loops left since they began. */
static void note_sharing(ToolThread *me, Stamp stamp)
{
    int32_t span = me->frame->loop_span;
    while (span >= 0 && span_start(me, (unsigned)span) > stamp)
        span = me->spans[span].outer;
    if (span >= 0)
        me->spans[span].doubts |= DOUBT_THREADS;
}

/* Gives false for another thread's stamp, which has no place in this one's timeline. */
HOT bool find_place(const ToolThread *me, Stamp stamp, Hint *hint, unsigned *place)
{
    *place = 2 * me->span_count;
    if (stamp >= me->horizon)
        return true;
    if (stamp_is_foreign(me, stamp))
        return false;
    *place = timeline_find(me, stamp, hint);
    return true;
}

static uint64_t reader_bit(uint32_t thread)
{
    return UINT64_C(1) << thread % READER_BITS;
}

HOT void read_foreign_write(Visit visit, const Cell *cell, unsigned bytes)
{
    ToolThread *me = visit.me;
    note_sharing(me, cell->write);
    bool has_read = (cell->read && !stamp_is_foreign(me, cell->read)) ||
                    (cell->earlier_read & SEVERAL_READERS && cell->earlier_read & reader_bit(me->number));
    if (!has_read && visit.addr < KERNEL_STATE_ADDR)
        links_find_again(me, stamp_thread(cell->write) << THREAD_NUMBER_BITS | me->number, stamp_site(cell->write),
                         visit.site, LINK_THREADS)
            ->count += bytes;
}

static void note_live_value(const Mark *mark, Stamp write)
{
    LinkRecord *link = store_pointer(mark->link);
    bool is_early = write >= mark->loop->last_start && write < mark->loop->last_iteration_start;
    link->traits |= TRAIT_LIVE | (is_early ? TRAIT_LIVE_EARLY : 0);
}

HOT void read_marked(Visit visit, Cell *cell, unsigned place)
{
    ToolThread *me = visit.me;
    while (cell->mark && SELDOM(!mark_is_running(me, &marks[cell->mark], place))) {
        note_live_value(&marks[cell->mark], cell->write);
        cell->mark = marks[cell->mark].outer;
    }
    for (MarkId id = cell->mark; marks[id].is_any_accumulating; id = marks[id].outer)
        if (marks[id].is_accumulating && place != 2 * marks[id].span + 1 && !me->spans[marks[id].span].is_tangled)
            links_find_again(me, me->spans[marks[id].span].open.open.record, stamp_site(cell->write), visit.site,
                             LINK_USE);
}

HOT void read_after_write(Visit visit, Cell *cell, unsigned bytes)
{
    ToolThread *me = visit.me;
    unsigned place;
    if (!find_place(me, cell->write, &sites[visit.site].write_hint, &place)) {
        read_foreign_write(visit, cell, bytes);
        return;
    }
    if ((place % 2 == 0 || !note_dependence(visit, &me->spans[place / 2], cell->write, LINK_RAW)) &&
        cell->write >= me->quiet.end)
        links_count(me, links_find_again(me, 0, stamp_site(cell->write), visit.site, LINK_FLOW), visit.addr);
    if (cell->mark)
        read_marked(visit, cell, place);
}

HOT uint64_t notes_before(const Cell *cell, unsigned span)
{
    return low_bits(cell->notes, MIN(MARK_BITS + span, MARK_BITS + SPAN_BITS));
}

/* Before its stamp is replaced, the cell notes the span that the last read lies in. */
HOT void keep_last_read(Visit visit, Cell *cell)
{
    ToolThread *me = visit.me;
    unsigned place = timeline_find(me, cell->read, &sites[visit.site].read_hint);
    cell->notes = notes_before(cell, place / 2);
    if (place % 2 == 0 || me->spans[place / 2].is_tangled)
        return;
    cell->notes |= UINT64_C(1) << MIN(MARK_BITS + place / 2, MARK_BITS + LAST_SPAN_BIT);
    if (USUALLY(!(cell->earlier_read & SEVERAL_READERS)))
        cell->earlier_read = cell->read;
}

HOT void keep_foreign_read(Cell *cell)
{
    bool has_several = cell->earlier_read & SEVERAL_READERS;
    cell->earlier_read = (has_several ? cell->earlier_read : SEVERAL_READERS) | reader_bit(stamp_thread(cell->read));
    cell->read_spans = 0;
}

HOT void add_read(Visit visit, Cell *cell)
{
    ToolThread *me = visit.me;
    if (!cell->read || cell->read >= me->horizon)
        cell->notes = notes_before(cell, me->span_count);
    else if (!stamp_is_foreign(me, cell->read))
        keep_last_read(visit, cell);
    else
        keep_foreign_read(cell);
    cell->read = me->now | visit.site;
}

HOT void read_cell(Visit visit, Cell *cell, unsigned bytes)
{
    if (USUALLY(cell->write))
        read_after_write(visit, cell, bytes);
    add_read(visit, cell);
}

HOT void note_overwritten_read(Visit visit, const Cell *cell, unsigned span, Stamp read, unsigned traits)
{
    LinkRecord *link = note_dependence(visit, &visit.me->spans[span], read, LINK_WAR);
    if (link)
        link->traits |= traits | (cell->write < span_start(visit.me, span) ? TRAIT_EXPOSED : 0);
}

static void doubt_deep_spans(ToolThread *me, unsigned place)
{
    int32_t span = me->frame->loop_span;
    while (span >= (int32_t)place / 2)
        span = me->spans[span].outer;
    if (span >= LAST_SPAN_BIT)
        me->spans[span].doubts |= DOUBT_TOO_DEEP;
}

/* Only the latest of them is known. For the others the last read stands in, as if it had been at the span's start. */
static void write_after_earlier_reads(ToolThread *me, uint64_t addr, SiteId site, const Cell *cell, unsigned place)
{
    Visit visit = {me, site, addr};
    for (uint64_t left = notes_before(cell, place / 2) >> MARK_BITS; left; left &= left - 1) {
        unsigned span = (unsigned)__builtin_ctzll(left);
        if (span == LAST_SPAN_BIT)
            doubt_deep_spans(me, place);
        else if (cell->earlier_read >= span_start(me, span) && cell->earlier_read < span_end(me, span))
            note_overwritten_read(visit, cell, span, cell->earlier_read, 0);
        else
            note_overwritten_read(visit, cell, span, span_start(me, span) | stamp_site(cell->read), TRAIT_GUESSED);
    }
}

HOT void write_after_read(Visit visit, const Cell *cell)
{
    ToolThread *me = visit.me;
    unsigned place;
    if (!find_place(me, cell->read, &sites[visit.site].read_hint, &place)) {
        note_sharing(me, cell->read);
        return;
    }
    if (place % 2)
        note_overwritten_read(visit, cell, place / 2, cell->read, 0);
    if (notes_before(cell, place / 2) >> MARK_BITS)
        write_after_earlier_reads(me, visit.addr, visit.site, cell, place);
}

HOT MarkId mark_rewrite(ToolThread *me, const Cell *cell, MarkId latest, unsigned index, LinkRecord *link)
{
    const Span *span = &me->spans[index];
    link->traits |= cell->read ? TRAIT_CONSUMED : cell->write < span->previous_start ? TRAIT_SKIPS : 0;
    bool is_accumulating = cell->read >= span_end(me, index);
    const Mark *old = &marks[latest];
    bool is_again = latest && old->span == index;
    if (is_again && old->link == store_ref(link) && old->is_accumulating >= is_accumulating)
        return latest;
    Mark mark = {is_again ? old->outer : latest, index, store_ref(link), is_accumulating, .loop = span->loop};
    if (SELDOM(!marks_are_equal(&marks[link->last_mark], &mark)))
        link->last_mark = marks_add(mark);
    return link->last_mark;
}

/* Returns the cell's new mark. */
HOT MarkId write_after_write(Visit visit, const Cell *cell)
{
    ToolThread *me = visit.me;
    unsigned place;
    if (!find_place(me, cell->write, &sites[visit.site].write_hint, &place)) {
        note_sharing(me, cell->write);
        return 0;
    }
    MarkId latest = cell->mark;
    while (latest && SELDOM(!mark_is_running(me, &marks[latest], place)))
        latest = marks[latest].outer;
    LinkRecord *link = place % 2 ? note_dependence(visit, &me->spans[place / 2], cell->write, LINK_WAW) : NULL;
    return link && link->key.to ? mark_rewrite(me, cell, latest, place / 2, link) : latest;
}

static void change_partner(const ToolThread *me, SiteId id, SiteId reader)
{
    Site *site = &sites[id];
    site->is_unpaired = site->partner || !reader;
    site->partner = reader;
    if (site_facts[id].record)
        ((SiteRecord *)store_pointer(site_facts[id].record))->partner =
            site->is_unpaired ? 0 : links_site_record(me, reader);
}

/* A store is an update only if it always goes to where one load has just been. */
HOT void check_partner(Visit visit, const Cell *cell)
{
    if (!site_needs_pairing(visit.me, visit.site))
        return;
    SiteId reader = stamp_site(cell->read);
    reader = sites[reader].last_read == (uint32_t)visit.addr ? reader : 0;
    if (SELDOM(!reader || reader != sites[visit.site].partner))
        change_partner(visit.me, visit.site, reader);
}

HOT void write_cell(Visit visit, Cell *cell)
{
    if (cell->read)
        write_after_read(visit, cell);
    MarkId mark = cell->write ? write_after_write(visit, cell) : 0;
    *cell = (Cell){.write = visit.me->now | visit.site, .mark = mark};
}

HOT bool cells_are_equal(const Cell *a, const Cell *b)
{
    return !((a->write ^ b->write) | (a->read ^ b->read) | (a->earlier_read ^ b->earlier_read) | (a->notes ^ b->notes));
}

APART void history_read(ToolThread *me, uint64_t addr, SiteId site, unsigned bytes, Cell *cell)
{
    me->access++;
    read_cell((Visit){me, site, addr}, cell, bytes);
}

APART void history_read_quiet(ToolThread *me, SiteId site, Cell *cell)
{
    add_read((Visit){me, site, 0}, cell);
}

APART void history_write(ToolThread *me, uint64_t addr, SiteId site, Cell *cell)
{
    me->access++;
    check_partner((Visit){me, site, addr}, cell);
    write_cell((Visit){me, site, addr}, cell);
}

void history_pair(ToolThread *me, uint64_t addr, SiteId site, const Cell *cell)
{
    check_partner((Visit){me, site, addr}, cell);
}

/* Neighbours often have the same history, and then need no second look, unless their bytes may have to be counted. */
APART void history_read_row(ToolThread *me, uint64_t addr, SiteId site, CellRow row)
{
    Cell before = {.notes = UINT64_MAX};
    for (unsigned at = 0, end; row.ends; row.ends &= row.ends - 1, row.cells++, at = end) {
        end = (unsigned)__builtin_ctzll(row.ends) + 1;
        if (cell_is_quiet(me, row.cells)) {
            add_read((Visit){me, site, addr + at}, row.cells);
            before.notes = UINT64_MAX;
        } else if (cells_are_equal(row.cells, &before) && !stamp_is_foreign(me, before.write)) {
            row.cells[0] = row.cells[-1];
        } else {
            before = *row.cells;
            read_cell((Visit){me, site, addr + at}, row.cells, end - at);
        }
    }
}

HOT bool is_worth_joining(uint64_t addr, ptrdiff_t cell_count)
{
    return cell_count > MOST_CELLS_KEPT_APART ||
           (cell_count > 1 && shadow_line(addr)->wide_writes++ >= WIDE_WRITES_TO_JOIN);
}

APART void history_write_row(ToolThread *me, uint64_t addr, SiteId site, CellRow row)
{
    Cell before = {.notes = UINT64_MAX};
    const Cell *first = row.cells;
    bool is_uniform = true;
    unsigned at = 0;
    for (; row.ends; at = (unsigned)__builtin_ctzll(row.ends) + 1, row.ends &= row.ends - 1, row.cells++) {
        if (cell_is_idle(me, row.cells)) {
            *row.cells = (Cell){.write = me->now | site};
            before.notes = UINT64_MAX;
        } else if (cells_are_equal(row.cells, &before)) {
            row.cells[0] = row.cells[-1];
        } else {
            before = *row.cells;
            write_cell((Visit){me, site, addr + at}, row.cells);
        }
        is_uniform &= row.cells->notes == first->notes;
    }
    if (is_uniform && is_worth_joining(addr, row.cells - first))
        shadow_join(addr, at);
}
