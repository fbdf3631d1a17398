#include "flow/runtime/replay.h"

#include "flow/runtime/links.h"
#include "flow/runtime/touch.h"

static uint64_t *trace;

void replay_begin_trace(ToolThread *me)
{
    if (!trace) {
        uintptr_t room = (uintptr_t)heap_take_pages(TRACE_ALIGNMENT + TRACE_END_BYTES + MOST_RECORD_BYTES);
        trace =
            (uint64_t *)(((room + TRACE_ALIGNMENT - 1) & -(uintptr_t)TRACE_ALIGNMENT) + TRACE_END_BYTES - TRACE_BYTES);
    }
    me->thread->cpu.trace = trace;
}

static inline void enter(ToolThread *me, ToolBlock *block, const TraceRecord *record)
{
    const Frame *frame = me->frame;
    me->sp = record->sp;
    if (me->is_calling || record->sp > frame->sp || block->loop != frame->loop || block->routine != frame->routine ||
        !frame->last) {
        scopes_enter_block(me, block, record);
    } else {
        edges_count(me, frame->last, block);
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

static void replay_until(ToolThread *me, const uint64_t *end)
{
    me->fs_base = guest_fs_base();
    for (const uint64_t *at = trace; at < end;) {
        const TraceRecord *record = (const TraceRecord *)at;
        ToolBlock *block = heap_pointer(record->block);
        at = record->words + block->words;
        enter(me, block, record);
        if (block->site_count && me->is_tracking)
            touch_block(me, block, record->words, block->site_count);
        me->is_calling = block->is_call;
        me->has_paused |= block->is_pause;
        if (block->has_result)
            note_result(me, block, at[-1]);
    }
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
        enter(me, heap_pointer(record->block), record);
        unsigned site_count = 0;
        while (site_count < block->site_count && sites[block->first_site + site_count].step < step)
            site_count++;
        if (me->is_tracking)
            touch_block(me, block, record->words, site_count);
    }
    me->work -= block->count - step;
    me->frame->last = NULL;
}
