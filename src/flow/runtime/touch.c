#include "flow/runtime/touch.h"

#include "flow/runtime/links.h"
#include "flow/runtime/marks.h"
#include "flow/runtime/turns.h"

#define HOT static inline __attribute__((always_inline))

enum {
    LAST_SPAN_BIT = SPAN_BITS - 1, /* which stands for all later spans too */
    LONGEST_STACK_BYTES = 64 << 20,
    READER_BITS = 63,
    WRITE_HINT = 0,
    READ_HINT = 1,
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
    return visit.addr < span->sp && visit.addr >= sp - RED_ZONE_BYTES && span->sp - sp - 1 < LONGEST_STACK_BYTES;
}

static void note_sibling(Visit visit, Span *span)
{
    ToolThread *me = visit.me;
    const Frame *caller = &me->frames[span->frame];
    SiteId dependent = caller == me->frame ? visit.site : caller[1].call;
    if (span->noted != dependent)
        links_find(me, 0, span->call, span->noted = dependent, LINK_SIBLING)->count++;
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
    if (is_in_later_frame(visit, span))
        return NULL;
    if (!span->loop) {
        note_sibling(visit, span);
        return NULL;
    }
    LinkRecord *link = links_find_again(visit.me, span->open.open.record, stamp_site(stamp), visit.site, kind);
    links_count(visit.me, link, visit.addr);
    if (link->distance != 1)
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

static uint64_t reader_bit(uint32_t thread)
{
    return UINT64_C(1) << thread % READER_BITS;
}

static void read_foreign_write(Visit visit, const Cell *cell, unsigned bytes)
{
    ToolThread *me = visit.me;
    note_sharing(me, cell->write);
    bool has_read = (cell->read && !stamp_is_foreign(me, cell->read)) ||
                    (cell->earlier_read & SEVERAL_READERS && cell->earlier_read & reader_bit(me->number));
    if (!has_read && visit.addr < KERNEL_STATE_ADDR)
        links_find(me, stamp_thread(cell->write) << THREAD_NUMBER_BITS | me->number, stamp_site(cell->write),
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
    while (cell->mark && !mark_is_running(me, &marks[cell->mark], place)) {
        note_live_value(&marks[cell->mark], cell->write);
        cell->mark = marks[cell->mark].outer;
    }
    for (MarkId id = cell->mark; id; id = marks[id].outer)
        if (marks[id].is_accumulating && place != 2 * marks[id].span + 1)
            links_find_again(me, me->spans[marks[id].span].open.open.record, stamp_site(cell->write), visit.site,
                             LINK_USE);
}

HOT void read_after_write(Visit visit, Cell *cell, unsigned bytes)
{
    ToolThread *me = visit.me;
    unsigned place = 2 * me->span_count;
    if (cell->write < me->horizon) {
        if (stamp_is_foreign(me, cell->write)) {
            read_foreign_write(visit, cell, bytes);
            return;
        }
        place = timeline_find(me, cell->write, &sites[visit.site].hints[WRITE_HINT]);
    }
    if (place % 2 == 0 || !note_dependence(visit, &me->spans[place / 2], cell->write, LINK_RAW))
        links_count(me, links_find_again(me, 0, stamp_site(cell->write), visit.site, LINK_FLOW), visit.addr);
    if (cell->mark)
        read_marked(visit, cell, place);
}

HOT uint64_t spans_before(unsigned place)
{
    return (UINT64_C(1) << MIN(place / 2, SPAN_BITS)) - 1;
}

/* Before its stamp is replaced, the cell notes the span that the last read lies in. */
HOT void keep_last_read(Visit visit, Cell *cell)
{
    ToolThread *me = visit.me;
    bool has_several = cell->earlier_read & SEVERAL_READERS;
    if (stamp_is_foreign(me, cell->read)) {
        cell->earlier_read =
            (has_several ? cell->earlier_read : SEVERAL_READERS) | reader_bit(stamp_thread(cell->read));
        cell->read_spans = 0;
        return;
    }
    unsigned place = timeline_find(me, cell->read, &sites[visit.site].hints[READ_HINT]);
    cell->read_spans = (cell->read_spans & spans_before(place)) | (uint64_t)(place % 2)
                                                                      << MIN(place / 2, LAST_SPAN_BIT);
    if (place % 2 && !has_several)
        cell->earlier_read = cell->read;
}

HOT void read_cell(Visit visit, Cell *cell, unsigned bytes)
{
    if (cell->write)
        read_after_write(visit, cell, bytes);
    if (cell->read && cell->read < visit.me->horizon)
        keep_last_read(visit, cell);
    cell->read = visit.me->now | visit.site;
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
static void write_after_earlier_reads(Visit visit, const Cell *cell, unsigned place)
{
    ToolThread *me = visit.me;
    for (uint64_t left = cell->read_spans & spans_before(place); left; left &= left - 1) {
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
    unsigned place = 2 * me->span_count;
    if (cell->read < me->horizon) {
        if (stamp_is_foreign(me, cell->read)) {
            note_sharing(me, cell->read);
            return;
        }
        place = timeline_find(me, cell->read, &sites[visit.site].hints[READ_HINT]);
        if (place % 2)
            note_overwritten_read(visit, cell, place / 2, cell->read, 0);
    }
    if (cell->read_spans & spans_before(place))
        write_after_earlier_reads(visit, cell, place);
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
    return marks_add(&(Mark){is_again ? old->outer : latest, index, store_ref(link), is_accumulating, span->loop});
}

/* Returns the cell's new mark. */
HOT MarkId write_after_write(Visit visit, const Cell *cell)
{
    ToolThread *me = visit.me;
    unsigned place = 2 * me->span_count;
    if (cell->write < me->horizon) {
        if (stamp_is_foreign(me, cell->write)) {
            note_sharing(me, cell->write);
            return 0;
        }
        place = timeline_find(me, cell->write, &sites[visit.site].hints[WRITE_HINT]);
    }
    MarkId latest = cell->mark;
    while (latest && !mark_is_running(me, &marks[latest], place))
        latest = marks[latest].outer;
    LinkRecord *link = place % 2 ? note_dependence(visit, &me->spans[place / 2], cell->write, LINK_WAW) : NULL;
    return link && link->key.to ? mark_rewrite(me, cell, latest, place / 2, link) : latest;
}

static void change_partner(const ToolThread *me, Site *site, SiteId reader)
{
    site->is_unpaired = site->partner || !reader;
    site->partner = reader;
    if (site->record)
        ((SiteRecord *)store_pointer(site->record))->partner = site->is_unpaired ? 0 : links_site_record(me, reader);
}

/* A store is an update only if it always goes to where one load has just been. */
HOT void check_partner(Visit visit, const Cell *cell)
{
    Site *site = &sites[visit.site];
    if (site->is_unpaired)
        return;
    SiteId reader = stamp_site(cell->read);
    reader = sites[reader].last_read_addr == visit.addr ? reader : 0;
    if (!reader || reader != site->partner)
        change_partner(visit.me, site, reader);
}

HOT void write_cell(Visit visit, Cell *cell)
{
    if (cell->read)
        write_after_read(visit, cell);
    MarkId mark = cell->write ? write_after_write(visit, cell) : 0;
    *cell = (Cell){.write = visit.me->now | visit.site, .mark = mark};
}

static bool cells_are_equal(const Cell *a, const Cell *b)
{
    return a->write == b->write && a->read == b->read && a->earlier_read == b->earlier_read &&
           a->read_spans == b->read_spans && a->mark == b->mark;
}

/* Neighbours often have the same history, and then need no second look, unless their bytes may have to be counted. */
static void read_row(Visit visit, CellRow row)
{
    Cell before = {0};
    for (unsigned at = 0, end; row.ends; row.ends &= row.ends - 1, row.cells++, at = end) {
        end = (unsigned)__builtin_ctzll(row.ends) + 1;
        if (at > 0 && cells_are_equal(row.cells, &before) && !stamp_is_foreign(visit.me, before.write)) {
            row.cells[0] = row.cells[-1];
            continue;
        }
        before = *row.cells;
        read_cell((Visit){visit.me, visit.site, visit.addr + at}, row.cells, end - at);
    }
}

static void write_row(Visit visit, CellRow row, unsigned bytes)
{
    Cell before = {0};
    const Cell *first = row.cells;
    bool is_uniform = true;
    for (unsigned at = 0; row.ends;
         at = (unsigned)__builtin_ctzll(row.ends) + 1, row.ends &= row.ends - 1, row.cells++) {
        if (at > 0 && cells_are_equal(row.cells, &before)) {
            row.cells[0] = row.cells[-1];
            continue;
        }
        before = *row.cells;
        write_cell((Visit){visit.me, visit.site, visit.addr + at}, row.cells);
        is_uniform &= row.cells->mark == first->mark;
    }
    if (is_uniform && row.cells - first > 2)
        shadow_join(visit.addr, bytes);
}

void touch_range(ToolThread *me, SiteId site, Range addrs, Touch touch)
{
    me->access++;
    if (touch & TOUCH_READ)
        sites[site].last_read_addr = addrs.start;
    for (uint64_t addr = addrs.start, end; addr < addrs.end && me->is_tracking; addr = end) {
        end = MIN((addr | (LINE_BYTES - 1)) + 1, addrs.end);
        Visit visit = {me, site, addr};
        CellRow row = shadow_divide(addr, (unsigned)(end - addr));
        if (touch & TOUCH_READ)
            read_row(visit, row);
        if (touch & TOUCH_WRITE && addr == addrs.start)
            check_partner(visit, row.cells);
        if (touch & TOUCH_WRITE)
            write_row(visit, row, (unsigned)(end - addr));
    }
}

static void touch_in_parts(ToolThread *me, SiteId site, const AccessForm *form, const uint64_t *words)
{
    uint64_t base = access_segment_base(form, &me->thread->cpu, me->fs_base);
    Touch touch = (form->reads ? TOUCH_READ : 0) | (form->writes ? TOUCH_WRITE : 0);
    if (form->shape == SHAPE_PLAIN)
        touch_range(me, site, (Range){base + words[0], base + words[0] + form->bytes}, touch);
    for (unsigned lane = 0; lane < form->lanes; lane++) {
        Range addrs = access_lane(form, words, lane);
        if (addrs.start != addrs.end)
            touch_range(me, site, (Range){base + addrs.start, base + addrs.end}, touch);
    }
}

void touch_block(ToolThread *me, const ToolBlock *block, const uint64_t *words, unsigned site_count)
{
    for (SiteId id = block->first_site, end = id + site_count; id < end; words += sites[id++].form.words) {
        const AccessForm *form = &sites[id].form;
        Visit visit = {me, block->is_system ? me->frame->charged : id, words[0]};
        Cell *cell = form->is_simple ? shadow_find(visit.addr, form->bytes) : NULL;
        if (!cell) {
            touch_in_parts(me, visit.site, form, words);
            continue;
        }
        me->access++;
        if (form->reads) {
            sites[visit.site].last_read_addr = visit.addr;
            read_cell(visit, cell, form->bytes);
        }
        if (form->writes) {
            check_partner(visit, cell);
            write_cell(visit, cell);
        }
    }
}
