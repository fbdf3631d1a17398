#include "flow/runtime/scopes.h"

#include "flow/runtime/heap_blocks.h"
#include "flow/runtime/links.h"

#define NO_QUIET ((Quiet){.end = 1}) /* only the lack of a stamp lies in it */

enum {
    FIRST_CAPACITY = 32,
    LOGGED_ITERATIONS = 1 << 16, /* a longer distance is estimated */
    LONG_CALL_WORK = 2000,       /* less would not pay for a task */
    LONG_CALL_WORK_IN_TANGLE = 200000,
    NO_SITE = 1 << SITE_BITS,
    MOST_SIBLINGS = 8,
    MOST_SPANS_FOR_CALLS = SPAN_BITS / 2, /* the other bits of a cell are left to loops */
    SEARCHED_SCOPES = 64,
};

/* Returns the items, which have moved. */
static void *stack_grow(ToolThread *me, OpenStack *stack, uint32_t item_bytes)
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

static void grow_spans(ToolThread *me)
{
    size_t count = me->bounds ? 2 * me->span_count + 2 : 0;
    me->spans = stack_grow(me, &me->record->loops, sizeof(Span));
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
}

static inline void keep_spans(ToolThread *me, uint32_t count)
{
    if (count < me->span_count)
        me->quiet = me->spans[count].quiet_below;
    note_span_count(me, count);
}

static Span *push_span(ToolThread *me, Stamp start, bool is_tangled)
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

static inline void log_iteration(ToolThread *me, Span *span)
{
    if (span->log_count == 2 * LOGGED_ITERATIONS) {
        Stamp *log = me->log + span->log_start;
        __builtin_memcpy(log, log + LOGGED_ITERATIONS, LOGGED_ITERATIONS * sizeof *log);
        span->log_count = LOGGED_ITERATIONS;
    } else if (span->log_start + span->log_count == me->log_capacity) {
        me->log = stamps_grow(me->log, me->log_capacity, MAX(4 * me->log_capacity, KERNEL_PAGE_BYTES));
        me->log_capacity = MAX(4 * me->log_capacity, KERNEL_PAGE_BYTES);
    }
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

bool timeline_confuses(const ToolThread *me, Stamp a, Stamp b)
{
    if (a == b || !a || !b || stamp_site(a) != stamp_site(b))
        return a == b;
    unsigned place = timeline_search(me, a);
    if (me->bounds[place] > b || b >= me->bounds[place + 1] || frames_begun_by(me, a) != frames_begun_by(me, b))
        return false;
    const Span *span = &me->spans[place / 2];
    bool is_exact;
    return place % 2 == 0 || !span->loop || span->is_tangled || MAX(a, b) < me->log[span->log_start] ||
           span_distance(me, span, a, UINT32_MAX, &is_exact) == span_distance(me, span, b, UINT32_MAX, &is_exact);
}

static bool is_in_loop(const ToolThread *me, const ToolLoop *loop)
{
    int32_t span = me->frame->loop_span;
    for (int left = SEARCHED_SCOPES; span >= 0 && left > 0 && me->spans[span].loop != loop; left--)
        span = me->spans[span].outer;
    return span >= 0 && me->spans[span].loop == loop;
}

static void publish_loop(ToolThread *me, ToolLoop *loop)
{
    loop->record = store_take(me->thread, sizeof *loop->record);
    loop->record->spot = loop->spot;
    store_push(&process_record->loops, &loop->record->next, loop->record);
}

static void begin_loop(ToolThread *me, ToolLoop *loop)
{
    Frame *frame = me->frame;
    if (!loop->record)
        publish_loop(me, loop);
    bool is_outermost = !loop->runner || (loop->runner != me && !is_in_loop(me, loop));
    loop->runner = loop->runner ?: me;
    Span *span = push_span(me, 0, loop->is_tangled);
    const Span *outer = frame->loop_span < 0 ? NULL : &me->spans[frame->loop_span];
    span->open = (OpenLoop){{store_ref(loop->record), is_outermost, me->is_tracking, me->work},
                            outer ? outer->open.open.record : 0,
                            process_record->drops,
                            0,
                            0};
    span->loop = loop;
    span->sp = me->sp;
    span->outer = frame->loop_span;
    span->doubts = span->log_count = 0;
    span->log_start = outer ? outer->log_start + outer->log_count : 0;
    span->previous_start = me->now;
    span->iteration_work = me->work;
    log_iteration(me, span);
    frame->loop = loop;
    frame->loop_span = (int32_t)me->span_count - 1;
}

static inline void end_iteration(const ToolThread *me, Span *span)
{
    span->open.longest_work = MAX(span->open.longest_work, me->work - span->iteration_work);
    span->iteration_work = me->work;
}

void scopes_next_iteration(ToolThread *me)
{
    unsigned index = (unsigned)me->frame->loop_span;
    Span *span = &me->spans[index];
    end_iteration(me, span);
    if (me->span_count != index + 1)
        keep_spans(me, index + 1);
    if (span->is_tangled) {
        span->open.iterations++;
        return;
    }
    span->previous_start = span_end(me, index);
    me->horizon = me->quiet.horizon = me->quiet.filled_end = me->bounds[2 * index + 2] = me->now += TICK;
    log_iteration(me, span);
}

/* A loop that is tested at the top comes to its head once more than it has iterations. */
static void end_loop(ToolThread *me, uint32_t doubts)
{
    Frame *frame = me->frame;
    unsigned index = (unsigned)frame->loop_span;
    Span *span = &me->spans[index];
    ToolLoop *loop = span->loop;
    bool has_only_tested = frame->last && frame->last->is_test && frame->last->loop == loop;
    end_iteration(me, span);
    span->open.iterations -= has_only_tested;
    loop->record->doubts |= doubts | span->doubts;
    loop_record_close(loop->record, &span->open, me->work, process_record->drops);
    loop->last_start = span_start(me, index);
    loop->last_iteration_start = has_only_tested ? span->previous_start : span_end(me, index);
    if (span->open.open.is_outermost && loop->runner == me)
        loop->runner = NULL;
    if (span->outer >= 0)
        me->spans[span->outer].doubts |= span->outer >= SPAN_BITS - 1 ? span->doubts : span->doubts & DOUBT_THREADS;
    frame->loop = loop->parent;
    frame->loop_span = span->outer;
    keep_spans(me, index);
}

static void move_to_loop(ToolThread *me, ToolLoop *loop, bool is_at_head)
{
    Frame *frame = me->frame;
    while (frame->loop != loop && frame->loop && (!loop || frame->loop->depth >= loop->depth))
        end_loop(me, 0);
    if (frame->loop == loop) {
        if (is_at_head)
            scopes_next_iteration(me);
        return;
    }
    move_to_loop(me, loop->parent, false);
    begin_loop(me, loop);
    loop->record->doubts |= is_at_head ? 0 : DOUBT_MIDWAY;
}

static bool is_in_routine(const ToolThread *me, const ToolRoutine *routine)
{
    for (const Frame *frame = me->frame - 1; frame > me->frames && me->frame - frame < SEARCHED_SCOPES; frame--)
        if (frame->routine == routine)
            return true;
    return false;
}

static inline void note_tracking(ToolThread *me)
{
    me->charged = me->frame->charged;
    me->is_tracking = me->frame->is_chosen && !me->frame->is_silent;
}

static void begin_own_routine(ToolThread *me, ToolRoutine *routine)
{
    if (!routine->record) {
        routine->record = store_take(me->thread, sizeof *routine->record);
        routine->record->spot = routine->spot;
        store_push(&process_record->functions, &routine->record->next, routine->record);
    }
    bool is_outermost = !routine->runner || (routine->runner != me && !is_in_routine(me, routine));
    routine->runner = routine->runner ?: me;
    me->frame->open = (OpenScope){store_ref(routine->record), is_outermost, false, me->work};
    me->frame->inner_work = me->frame->inner_critical_work = 0;
}

static inline void begin_routine(ToolThread *me, const ToolBlock *block, const TraceRecord *record)
{
    Frame *frame = me->frame;
    ToolRoutine *routine = frame->routine = block->routine;
    frame->last = NULL;
    frame->is_chosen |= routine->plan->is_chosen;
    if (routine->kind == CODE_OWN)
        begin_own_routine(me, routine);
    if (routine->kind >= CODE_FREE && !frame->is_silent) {
        frame->is_silent = true;
        frame->allocator = block->has_arguments ? routine->kind : CODE_FREE;
        for (size_t i = 0; block->has_arguments && i < TRACED_ARGUMENTS; i++)
            me->arguments[i] = record->words[i];
    }
    note_tracking(me);
}

static inline void end_routine(ToolThread *me)
{
    Frame *frame = me->frame;
    while (frame->loop)
        end_loop(me, frame->last && frame->last->is_call ? DOUBT_ABANDONED : 0);
    if (!frame->open.record)
        return;
    ToolRoutine *routine = frame->routine;
    uint64_t work = me->work - frame->open.started_work;
    uint64_t critical_work = work - frame->inner_work + frame->inner_critical_work;
    if (frame->open.is_outermost) {
        routine->record->work += work;
        routine->record->critical_work += critical_work;
        routine->runner = routine->runner == me ? NULL : routine->runner;
    } else if (frame[-1].routine == routine) {
        frame[-1].inner_work += work;
        frame[-1].inner_critical_work = MAX(frame[-1].inner_critical_work, critical_work);
    }
    frame->open.record = 0;
}

static inline void push_frame(ToolThread *me, uint64_t sp)
{
    OpenStack *stack = &me->record->calls;
    if (stack->count == stack->capacity)
        me->frames = stack_grow(me, stack, sizeof(Frame));
    Frame *frame = me->frame = &me->frames[stack->count++];
    const Frame *caller = frame - 1;
    frame->open.record = 0;
    frame->sp = sp;
    frame->routine = NULL;
    frame->last = NULL;
    frame->loop = NULL;
    frame->start = me->now += TICK;
    frame->called_work = me->work;
    frame->call = frame->charged = frame_site_of_call(caller);
    frame->first_span = me->span_count;
    frame->loop_span = caller->loop_span;
    frame->allocator = CODE_OWN;
    frame->is_silent = caller->is_silent;
    frame->is_chosen = caller->is_chosen;
    frame->is_stand_in = frame->has_muted = false;
}

/* Later code in the caller is checked against it, to see whether it could be a task. */
static void remember_long_call(ToolThread *me, const Frame *callee)
{
    const Frame *frame = me->frame;
    uint32_t first = frame->loop ? (uint32_t)frame->loop_span + 1 : frame->first_span;
    if (frame->open.is_outermost)
        links_find(me, 0, callee->call, callee->call, LINK_CALL)->count += me->work - callee->called_work;
    for (uint32_t i = first; i < me->span_count; i++)
        links_find(me, 0, me->spans[i].call, callee->call, LINK_FOLLOWER)->count += frame->open.is_outermost;
    if (me->span_count - first == MOST_SIBLINGS || me->span_count >= MOST_SPANS_FOR_CALLS)
        keep_spans(me, first);
    if (me->span_count >= MOST_SPANS_FOR_CALLS)
        return;
    Span *span = push_span(me, callee->start, false);
    span->open.open.record = 0;
    span->loop = NULL;
    span->sp = callee->sp;
    span->frame = (uint32_t)(frame - me->frames);
    span->call = callee->call;
    span->noted = NO_SITE;
}

void timeline_mute(ToolThread *me, Span *span)
{
    span->is_muted = me->frames[span->frame + 1].has_muted = true;
    timeline_review(me);
}

static void unmute_siblings(ToolThread *me)
{
    for (uint32_t i = me->frame->first_span; i < me->span_count; i++)
        me->spans[i].is_muted = false;
    timeline_review(me);
}

static inline void pop_frame(ToolThread *me)
{
    end_routine(me);
    const Frame *callee = me->frame--;
    me->record->calls.count--;
    if (me->span_count != callee->first_span)
        keep_spans(me, callee->first_span);
    if (callee->has_muted)
        unmute_siblings(me);
    note_tracking(me);
    if (callee->allocator > CODE_FREE && callee->last && callee->last->has_result)
        heap_blocks_note(me, callee->allocator, callee->charged);
    uint64_t least_work = me->quiet.end != NO_QUIET.end ? LONG_CALL_WORK_IN_TANGLE : LONG_CALL_WORK;
    if (me->work - callee->called_work >= least_work && me->frame->open.record && me->is_tracking &&
        !callee->is_stand_in)
        remember_long_call(me, callee);
}

static inline void count_arrival(ToolThread *me, ToolBlock *from, const ToolBlock *block)
{
    if (from && !from->has_result)
        edges_count(me, from, block, true);
    else
        edges_count_known((KnownEdge){0, edges_find(me, NULL, block, true)});
}

static void enter_by_jump(ToolThread *me, const ToolBlock *block, const TraceRecord *record)
{
    Frame *frame = me->frame;
    count_arrival(me, frame->last, block);
    frame->charged = frame_site_of_call(frame);
    end_routine(me);
    keep_spans(me, frame->first_span);
    begin_routine(me, block, record);
}

void scopes_enter_block(ToolThread *me, ToolBlock *block, const TraceRecord *record)
{
    if (me->is_calling) {
        me->is_calling = false;
        count_arrival(me, me->frame->last, block);
        push_frame(me, me->sp);
        begin_routine(me, block, record);
    } else {
        while (me->sp > me->frame->sp)
            pop_frame(me);
        if (me->frame->routine != block->routine)
            enter_by_jump(me, block, record);
        else if (me->frame->last)
            edges_count(me, me->frame->last, block, false);
    }
    if (block->loop != me->frame->loop || block->is_head)
        move_to_loop(me, block->loop, block->is_head);
}

/* The stand-in stays until the handler has returned to the code that ends it, wherever its stack lies. */
void scopes_enter_handler(ToolThread *me)
{
    push_frame(me, guest_sp(&me->thread->cpu) + RETURN_ADDRESS_BYTES);
    me->frame->is_stand_in = true;
    me->frame->was_calling = me->is_calling;
    me->is_calling = true;
}

void scopes_leave_handler(ToolThread *me)
{
    const Frame *stand_in = me->frame;
    while (stand_in > me->frames && !stand_in->is_stand_in)
        stand_in--;
    while (stand_in > me->frames && me->frame >= stand_in)
        pop_frame(me);
    me->is_calling = stand_in->was_calling;
}

/* The first frame has no code, and the second is never returned from. */
void scopes_begin_thread(ToolThread *me)
{
    me->quiet = NO_QUIET;
    grow_spans(me);
    keep_spans(me, 0);
    me->frames = stack_grow(me, &me->record->calls, sizeof(Frame));
    me->frames[me->record->calls.count++] =
        (Frame){.sp = UINT64_MAX, .loop_span = -1, .is_chosen = !FLOW_HEADER->has_choice};
    push_frame(me, UINT64_MAX);
    note_tracking(me);
}

void scopes_end_thread(ToolThread *me)
{
    while (me->frame > me->frames)
        pop_frame(me);
    heap_release_pages(me->log, me->log_capacity * sizeof *me->log);
}
