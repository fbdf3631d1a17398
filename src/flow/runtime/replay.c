#include "flow/runtime/replay.h"

#include "flow/runtime/links.h"
#include "flow/runtime/touch.h"

static uint64_t *trace;
static ToolBlock no_block;

void replay_begin_trace(ToolThread *me)
{
    if (!trace) {
        uintptr_t room = (uintptr_t)heap_take_pages(TRACE_ALIGNMENT + TRACE_END_BYTES + MOST_RECORD_BYTES);
        trace =
            (uint64_t *)(((room + TRACE_ALIGNMENT - 1) & -(uintptr_t)TRACE_ALIGNMENT) + TRACE_END_BYTES - TRACE_BYTES);
    }
    me->thread->cpu.trace = trace;
}

/* `last` is the block before, unless that did something after which a glance at its edges won't do. */
HOT void enter(ToolThread *me, ToolBlock *last, ToolBlock *block, const TraceRecord *record)
{
    KnownEdge edge = *edges_known(last, record->block);
    me->sp = record->sp;
    if (edge.to != record->block) {
        scopes_enter_block(me, block, record);
    } else {
        edges_count_known(edge);
        if (block->is_head)
            scopes_next_iteration(me);
    }
    me->frame->last = block;
    me->work += block->count;
}

static void note_result(ToolThread *me, const ToolBlock *block, uint64_t result)
{
    me->result = result;
    if (block->routine->kind == CODE_POSIX_MEMALIGN && me->frame->allocator == CODE_POSIX_MEMALIGN)
        me->result = (uint32_t)result == 0 ? *(const uint64_t *)me->arguments[0] : 0;
}

HOT void replay_records(ToolThread *me, const uint64_t *end, bool has_threads)
{
    ToolBlock *last = &no_block;
    for (const uint64_t *at = trace; at < end;) {
        const TraceRecord *record = (const TraceRecord *)at;
        ToolBlock *block = heap_pointer(record->block);
        at = record->words + block->words;
        enter(me, last, block, record);
        if (me->is_tracking)
            touch_block(me, block, record->words, block->site_count, has_threads);
        last = block;
        if (!block->is_eventful)
            continue;
        last = &no_block;
        me->is_calling = block->is_call;
        me->has_paused |= block->is_pause;
        if (block->has_result)
            note_result(me, block, at[-1]);
    }
}

static void replay_until(ToolThread *me, const uint64_t *end)
{
    me->fs_base = guest_fs_base();
    if (me->turn_start)
        replay_records(me, end, true);
    else
        replay_records(me, end, false);
    me->record->work = me->work;
    me->thread->cpu.trace = trace;
}

void replay(ToolThread *me)
{
    replay_until(me, me->thread->cpu.trace);
}

/* What is left of the block will run as another, which no edge leads to. */
void replay_cut(ToolThread *me, const ToolBlock *block, unsigned step)
{
    const uint64_t *end = me->thread->cpu.trace;
    const TraceRecord *record = (const TraceRecord *)(end - block->words) - 1;
    bool is_replayed = end == trace;
    replay_until(me, is_replayed ? end : (const uint64_t *)record);
    if (!is_replayed && step == 0)
        return;
    if (!is_replayed) {
        enter(me, &no_block, heap_pointer(record->block), record);
        unsigned site_count = 0;
        while (site_count < block->site_count && site_facts[block->first_site + site_count].step < step)
            site_count++;
        if (me->is_tracking)
            touch_block(me, block, record->words, site_count, true);
    }
    me->work -= block->count - step;
    me->frame->last = NULL;
}
