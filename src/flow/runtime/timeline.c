#include "flow/runtime/timeline.h"

enum {
    FIRST_CAPACITY = 32,
    LOGGED_ITERATIONS = 1 << 16, /* a longer distance is estimated */
};

RARE void *open_stack_grow(ToolThread *me, OpenStack *stack, uint32_t item_bytes)
{
    uint32_t capacity = MAX(2 * stack->capacity, FIRST_CAPACITY);
    void *items = store_take(me->thread, (size_t)capacity * item_bytes);
    __builtin_memcpy(items, store_pointer(stack->items), (size_t)stack->capacity * item_bytes);
    *stack = (OpenStack){store_ref(items), item_bytes, stack->count, capacity};
    return items;
}

static Stamp *stamps_grow(Stamp *old, size_t count, size_t capacity)
{
    Stamp *stamps = heap_take_pages(capacity * sizeof *stamps);
    __builtin_memcpy(stamps, old, count * sizeof *stamps);
    heap_release_pages(old, count * sizeof *stamps);
    return stamps;
}

static RARE void grow_spans(ToolThread *me)
{
    size_t count = me->bounds ? 2 * me->span_count + 2 : 0;
    me->spans = open_stack_grow(me, &me->record->loops, sizeof(Span));
    me->bounds = stamps_grow(me->bounds, count, 2 * (size_t)me->record->loops.capacity + 2);
}

static inline void pass_span(ToolThread *me, unsigned index)
{
    const Span *span = &me->spans[index];
    Quiet quiet = span->quiet_below;
    if (span->is_tangled) {
        quiet.start = quiet.filled_end;
        quiet.end = NEVER;
    } else if (!span->is_muted) {
        quiet.end = MIN(quiet.end, span_start(me, index));
        quiet.horizon = span_end(me, index);
        quiet.filled_end = quiet.horizon > span_start(me, index) ? quiet.horizon : quiet.filled_end;
    }
    me->quiet = quiet;
}

static inline void note_span_count(ToolThread *me, uint32_t count)
{
    me->record->loops.count = me->span_count = count;
    me->bounds[2 * count + 1] = NEVER;
    me->horizon = MAX(me->quiet.horizon, me->turn_start);
    me->own_quiet_start = MAX(me->quiet.start, me->turn_start);
}

void timeline_keep(ToolThread *me, uint32_t count)
{
    if (count < me->span_count)
        me->quiet = me->spans[count].quiet_below;
    note_span_count(me, count);
}

Span *timeline_push(ToolThread *me, Stamp start, bool is_tangled)
{
    uint32_t index = me->span_count;
    if (index == me->record->loops.capacity)
        grow_spans(me);
    me->now += TICK;
    me->bounds[2 * index + 1] = start ?: me->now;
    me->bounds[2 * index + 2] = me->now;
    me->spans[index].quiet_below = me->quiet;
    me->spans[index].is_tangled = is_tangled;
    me->spans[index].is_muted = false;
    pass_span(me, index);
    note_span_count(me, index + 1);
    return &me->spans[index];
}

void timeline_review(ToolThread *me)
{
    me->quiet = NO_QUIET;
    for (unsigned i = 0; i < me->span_count; i++) {
        me->spans[i].quiet_below = me->quiet;
        me->spans[i].is_tangled = me->spans[i].loop && me->spans[i].loop->is_tangled;
        pass_span(me, i);
    }
    note_span_count(me, me->span_count);
}

unsigned timeline_search(const ToolThread *me, Stamp stamp)
{
    const Stamp *first = me->bounds;
    for (size_t count = 2 * me->span_count + 1; count > 1; count -= count / 2)
        first = first[count / 2] <= stamp ? first + count / 2 : first;
    return (unsigned)(first - me->bounds);
}

static RARE void make_room_in_log(ToolThread *me, Span *span)
{
    if (span->log_count == 2 * LOGGED_ITERATIONS) {
        Stamp *log = me->log + span->log_start;
        __builtin_memcpy(log, log + LOGGED_ITERATIONS, LOGGED_ITERATIONS * sizeof *log);
        span->log_count = LOGGED_ITERATIONS;
    } else {
        me->log = stamps_grow(me->log, me->log_capacity, MAX(4 * me->log_capacity, KERNEL_PAGE_BYTES));
        me->log_capacity = MAX(4 * me->log_capacity, KERNEL_PAGE_BYTES);
    }
}

void span_log_iteration(ToolThread *me, Span *span)
{
    if (span->log_count == 2 * LOGGED_ITERATIONS || span->log_start + span->log_count == me->log_capacity)
        make_room_in_log(me, span);
    me->log[span->log_start + span->log_count++] = me->now;
    span->open.iterations++;
}

uint32_t span_distance(const ToolThread *me, const Span *span, Stamp stamp, uint32_t least, bool *is_exact)
{
    const Stamp *log = me->log + span->log_start;
    uint32_t current = span->log_count - 1;
    if (least <= current ? stamp < log[current - least + 1] : stamp < log[0] && least <= current + 1)
        return least;
    if (stamp < log[0]) {
        uint64_t ticks_each = MAX((log[current] - log[0]) / TICK / current, 1);
        uint64_t distance = current + (log[0] - stamp + TICK - 1) / TICK / ticks_each;
        *is_exact = false;
        return (uint32_t)MIN(distance, least);
    }
    uint32_t low = 0;
    for (uint32_t count = current; count > 1; count -= count / 2)
        low += log[low + count / 2] <= stamp ? count / 2 : 0;
    return current - low;
}

static size_t frames_begun_by(const ToolThread *me, Stamp stamp)
{
    const Frame *first = me->frames;
    for (size_t count = me->record->calls.count; count > 1; count -= count / 2)
        first = first[count / 2].start <= stamp ? first + count / 2 : first;
    return (size_t)(first - me->frames);
}

bool timeline_blend(const ToolThread *me, Stamp a, Stamp b, Stamp *both)
{
    *both = stamp_site(a) == stamp_site(b) ? a : a - stamp_site(a);
    if (a == b || !a || !b || frames_begun_by(me, a) != frames_begun_by(me, b))
        return a == b;
    if (MIN(a, b) > me->quiet.start + TICK && MAX(a, b) < me->quiet.end)
        return true;
    unsigned place = timeline_search(me, a);
    if (stamp_site(a) != stamp_site(b) || me->bounds[place] > b || b >= me->bounds[place + 1])
        return false;
    const Span *span = &me->spans[place / 2];
    bool is_exact;
    return place % 2 == 0 || !span->loop || span->is_tangled || MAX(a, b) < me->log[span->log_start] ||
           span_distance(me, span, a, UINT32_MAX, &is_exact) == span_distance(me, span, b, UINT32_MAX, &is_exact);
}

void timeline_mute(ToolThread *me, Span *span)
{
    span->is_muted = me->frames[span->frame + 1].has_muted = true;
    timeline_review(me);
}

void timeline_unmute(ToolThread *me)
{
    for (uint32_t i = me->frame->first_span; i < me->span_count; i++)
        me->spans[i].is_muted = false;
    timeline_review(me);
}

void timeline_begin(ToolThread *me)
{
    me->quiet = NO_QUIET;
    grow_spans(me);
    timeline_keep(me, 0);
}
