/* The translator's tool for control and data flow. Blocks only write a trace, which is replayed when it is full and
 * before each system call or signal. The cursor is the end of that trace. */
#include "translate/runtime/tool.h"

#include "flow/runtime/kernel.h"
#include "flow/runtime/links.h"
#include "flow/runtime/marks.h"
#include "flow/runtime/replay.h"
#include "flow/runtime/timeline.h"
#include "flow/runtime/turns.h"

enum {
    REPLAYS_PER_TURN = 512
};

ProcessRecord *process_record;
static uint32_t thread_count;

Passage tool_plan_passage(UNUSED const Block *from, UNUSED Way way, UNUSED const Block *to)
{
    return (Passage){0};
}

int32_t tool_site_offset(UNUSED const Block *block)
{
    return 0;
}

Arrival tool_pass(Thread *thread, UNUSED const Block *from, UNUSED Way way, UNUSED const Block *to)
{
    thread->cpu.cursor = (Cursor)thread->cpu.trace;
    return (Arrival){ANY_CURSOR, false};
}

static bool blend_cells(Cell *into, const Cell *other, const void *me)
{
    Cell both = {.notes = into->notes};
    if (into->notes != other->notes || into->mark || !timeline_blend(me, into->write, other->write, &both.write) ||
        !timeline_blend(me, into->read, other->read, &both.read) ||
        !timeline_blend(me, into->earlier_read, other->earlier_read, &both.earlier_read))
        return false;
    *into = both;
    return true;
}

/* Another thread's timeline might tell apart what this one's can't. */
void tool_attend(Thread *thread)
{
    ToolThread *me = thread->tool;
    replay(me);
    if (!me->turn_start)
        shadow_compact_if_due(blend_cells, me);
    if ((++me->replays >= REPLAYS_PER_TURN || me->has_paused) && turn_is_wanted()) {
        turn_give_up(me);
        turn_take(me);
    }
    me->has_paused = false;
}

void tool_cut(Thread *thread, const Block *block, unsigned step)
{
    replay_cut(thread->tool, block->tool, step);
}

void tool_enter_handler(Thread *thread, UNUSED const Block *from, UNUSED unsigned step, UNUSED const Block *handler)
{
    replay(thread->tool);
    scopes_enter_handler(thread->tool);
}

void tool_leave_handler(Thread *thread, UNUSED const Block *from, UNUSED Cursor interrupted, UNUSED const Block *to)
{
    scopes_leave_handler(thread->tool);
}

void tool_before_syscall(Thread *thread, const SystemCall *call)
{
    replay(thread->tool);
    if (!kernel_call_needs_turn(call))
        turn_give_up(thread->tool);
}

void tool_after_syscall(Thread *thread, const SystemCall *call, long result)
{
    ToolThread *me = thread->tool;
    if (!me->has_turn) {
        turn_reclaim(me);
        turn_take(me);
    }
    if (result != GATE_RESTART)
        kernel_note_call(me, call, result);
}

void tool_begin_process(void)
{
    code_disown_records();
    process_record = NULL;
}

static void begin_records(ToolThread *me)
{
    process_record = store_take(me->thread, sizeof *process_record);
    process_record->id = (int32_t)KERNEL(getpid, 0);
    store_push(&FLOW_HEADER->processes, &process_record->next, process_record);
    thread_count = 0;
    turns_begin();
    shadow_begin(process_record);
    links_begin(me);
    marks_begin();
}

/* A forked child starts afresh: the calls and loops that it was born in are its parent's. */
void tool_begin_thread(Thread *thread, UNUSED Beginning beginning, UNUSED const Block *first)
{
    runtime_lock();
    ToolThread *me = thread->tool = heap_take(sizeof *me);
    runtime_unlock();
    me->thread = thread;
    if (!process_record)
        begin_records(me);
    me->vfork_parent = thread->leaves_slots ? thread->parent->tool : NULL;
    me->number =
        me->vfork_parent ? me->vfork_parent->number : (uint16_t)__atomic_fetch_add(&thread_count, 1, __ATOMIC_RELAXED);
    me->record = store_take(thread, sizeof *me->record);
    *me->record =
        (ThreadRecord){.process = (int32_t)KERNEL(getpid, 0), .id = (int32_t)KERNEL(gettid, 0), .number = me->number};
    store_push(&process_record->threads, &me->record->next, me->record);
    turn_take(me);
    replay_begin_trace(me);
    scopes_begin_thread(me);
}

void tool_end_thread(Thread *thread)
{
    scopes_end_thread(thread->tool);
    turn_give_up(thread->tool);
}
