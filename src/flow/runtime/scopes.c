#include "flow/runtime/scopes.h"

#include "flow/runtime/heap_blocks.h"
#include "flow/runtime/links.h"
#include "flow/runtime/timeline.h"

enum {
    LONG_CALL_WORK = 2000, /* less would not pay for a task */
    LONG_CALL_WORK_IN_TANGLE = 200000,
    NO_SITE = 1 << SITE_BITS,
    MOST_SIBLINGS = 8,
    MOST_SPANS_FOR_CALLS = SPAN_BITS / 2, /* the other bits of a cell are left to loops */
    SEARCHED_SCOPES = 64,
};

static bool is_in_loop(const ToolThread *me, const ToolLoop *loop)
{
    int32_t span = me->frame->loop_span;
    for (int left = SEARCHED_SCOPES; span >= 0 && left > 0 && me->spans[span].loop != loop; left--)
        span = me->spans[span].outer;
    return span >= 0 && me->spans[span].loop == loop;
}

static RARE void publish_loop(ToolThread *me, ToolLoop *loop)
{
    loop->record = store_take(me->thread, sizeof *loop->record);
    loop->record->spot = loop->spot;
    store_push(&process_record->loops, &loop->record->next, loop->record);
}

static FLAT void begin_loop(ToolThread *me, ToolLoop *loop)
{
    Frame *frame = me->frame;
    if (!loop->record)
        publish_loop(me, loop);
    bool is_outermost = !loop->runner || (loop->runner != me && !is_in_loop(me, loop));
    loop->runner = loop->runner ?: me;
    Span *span = timeline_push(me, 0, loop->is_tangled);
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
    span_log_iteration(me, span);
    frame->loop = loop;
    frame->loop_span = (int32_t)me->span_count - 1;
}

static inline void end_iteration(const ToolThread *me, Span *span)
{
    span->open.longest_work = MAX(span->open.longest_work, me->work - span->iteration_work);
    span->iteration_work = me->work;
}

FLAT void scopes_next_iteration(ToolThread *me)
{
    unsigned index = (unsigned)me->frame->loop_span;
    Span *span = &me->spans[index];
    end_iteration(me, span);
    if (SELDOM(me->span_count != index + 1))
        timeline_keep(me, index + 1);
    if (span->is_tangled) {
        span->open.iterations++;
        return;
    }
    span->previous_start = span_end(me, index);
    me->horizon = me->quiet.horizon = me->quiet.filled_end = me->bounds[2 * index + 2] = me->now += TICK;
    span_log_iteration(me, span);
}

/* A loop that is tested at the top comes to its head once more than it has iterations. */
static FLAT void end_loop(ToolThread *me, uint32_t doubts)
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
    timeline_keep(me, index);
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
    if (frame->loop != loop->parent)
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

static RARE void publish_routine(ToolThread *me, ToolRoutine *routine)
{
    routine->record = store_take(me->thread, sizeof *routine->record);
    routine->record->spot = routine->spot;
    store_push(&process_record->functions, &routine->record->next, routine->record);
}

static inline void begin_own_routine(ToolThread *me, ToolRoutine *routine)
{
    if (!routine->record)
        publish_routine(me, routine);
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
    frame->is_chosen |= routine->is_chosen;
    if (routine->kind == CODE_OWN)
        begin_own_routine(me, routine);
    if (SELDOM(routine->kind >= CODE_FREE) && !frame->is_silent) {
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
    while (SELDOM(frame->loop))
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
        me->frames = open_stack_grow(me, stack, sizeof(Frame));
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
static APART void remember_long_call(ToolThread *me, const Frame *callee)
{
    const Frame *frame = me->frame;
    uint32_t first = frame->loop ? (uint32_t)frame->loop_span + 1 : frame->first_span;
    if (frame->open.is_outermost)
        links_find_again(me, 0, callee->call, callee->call, LINK_CALL)->count += me->work - callee->called_work;
    for (uint32_t i = first; i < me->span_count; i++)
        links_find_again(me, 0, me->spans[i].call, callee->call, LINK_FOLLOWER)->count += frame->open.is_outermost;
    if (me->span_count - first == MOST_SIBLINGS || me->span_count >= MOST_SPANS_FOR_CALLS)
        timeline_keep(me, first);
    if (me->span_count >= MOST_SPANS_FOR_CALLS)
        return;
    Span *span = timeline_push(me, callee->start, false);
    span->open.open.record = 0;
    span->loop = NULL;
    span->sp = callee->sp + RETURN_ADDRESS_BYTES;
    span->frame = (uint32_t)(frame - me->frames);
    span->call = callee->call;
    span->noted = NO_SITE;
}

static inline void pop_frame(ToolThread *me)
{
    end_routine(me);
    const Frame *callee = me->frame--;
    me->record->calls.count--;
    if (me->span_count != callee->first_span)
        timeline_keep(me, callee->first_span);
    if (SELDOM(callee->has_muted))
        timeline_unmute(me);
    note_tracking(me);
    if (SELDOM(callee->allocator > CODE_FREE) && callee->last && callee->last->has_result)
        heap_blocks_note(me, callee->allocator, callee->charged);
    uint64_t least_work = me->quiet.end != NO_QUIET.end ? LONG_CALL_WORK_IN_TANGLE : LONG_CALL_WORK;
    if (SELDOM(me->work - callee->called_work >= least_work) && me->frame->open.record && me->is_tracking &&
        !callee->is_stand_in)
        remember_long_call(me, callee);
}

static inline void count_arrival(ToolThread *me, ToolBlock *from, const ToolBlock *block)
{
    if (USUALLY(from && !from->has_result))
        edges_count(me, from, block, true);
    else
        edges_count_known((KnownEdge){0, edges_find(me, NULL, block, true)});
}

static APART void enter_by_jump(ToolThread *me, const ToolBlock *block, const TraceRecord *record)
{
    Frame *frame = me->frame;
    count_arrival(me, frame->last, block);
    frame->charged = frame_site_of_call(frame);
    end_routine(me);
    timeline_keep(me, frame->first_span);
    begin_routine(me, block, record);
}

static inline void follow_loops(ToolThread *me, const ToolBlock *block)
{
    if (block->loop != me->frame->loop || block->is_head)
        move_to_loop(me, block->loop, block->is_head);
}

void scopes_call(ToolThread *me, const ToolBlock *block, const TraceRecord *record)
{
    count_arrival(me, me->frame->last, block);
    push_frame(me, me->sp);
    begin_routine(me, block, record);
    follow_loops(me, block);
}

void scopes_return(ToolThread *me, const ToolBlock *block, const TraceRecord *record)
{
    while (me->sp > me->frame->sp)
        pop_frame(me);
    if (SELDOM(me->frame->routine != block->routine))
        enter_by_jump(me, block, record);
    else if (me->frame->last)
        edges_count(me, me->frame->last, block, false);
    follow_loops(me, block);
}

void scopes_jump(ToolThread *me, const ToolBlock *block, const TraceRecord *record)
{
    if (SELDOM(me->sp > me->frame->sp || me->frame->routine != block->routine)) {
        scopes_return(me, block, record);
        return;
    }
    edges_count(me, me->frame->last, block, false);
    follow_loops(me, block);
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
    timeline_begin(me);
    me->frames = open_stack_grow(me, &me->record->calls, sizeof(Frame));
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
