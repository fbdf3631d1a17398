#include "flow/runtime/replay.h"

#include "arch/x86_64/runtime/player_code.h"
#include "flow/runtime/links.h"
#include "flow/runtime/touch.h"
#include "translate/runtime/request.h"

#define UNTYPED(function) ((void (*)(void))(function))

static uint64_t *trace;
static ToolBlock *no_block; /* its player is the stopper */
static RawCode players;

static void rewind_trace(const ToolThread *me)
{
    me->thread->cpu.trace = trace;
    me->thread->cpu.cursor = (Cursor)trace;
}

void replay_begin_trace(ToolThread *me)
{
    if (!trace) {
        uintptr_t room = (uintptr_t)heap_take_pages(TRACE_ALIGNMENT + TRACE_END_BYTES + MOST_RECORD_BYTES);
        trace =
            (uint64_t *)(((room + TRACE_ALIGNMENT - 1) & -(uintptr_t)TRACE_ALIGNMENT) + TRACE_END_BYTES - TRACE_BYTES);
    }
    rewind_trace(me);
    me->last = no_block;
}

/* While a trace is played, only the thread has the last block. Its frame is told when something else is to happen.
 * Returns whether the trace goes on. */
static inline bool leave(ToolThread *me, const TraceRecord *next, const ToolBlock *to)
{
    me->frame->last = me->last;
    if (SELDOM(to == no_block)) {
        me->is_calling = me->last->is_call;
        return false;
    }
    me->sp = next->sp;
    return true;
}

static void leave_by_call(ToolThread *me, const TraceRecord *next, ToolBlock *to)
{
    if (leave(me, next, to))
        scopes_call(me, to, next);
}

static void leave_by_return(ToolThread *me, const TraceRecord *next, ToolBlock *to)
{
    if (leave(me, next, to))
        scopes_return(me, to, next);
}

static void leave_by_jump(ToolThread *me, const TraceRecord *next, ToolBlock *to)
{
    if (leave(me, next, to))
        scopes_jump(me, to, next);
}

/* For a block that no player leads to. */
static ToolBlock *enter(ToolThread *me, const TraceRecord *record)
{
    ToolBlock *block = heap_pointer(record->block);
    bool is_call = me->is_calling;
    me->is_calling = false;
    me->sp = record->sp;
    (is_call ? scopes_call : scopes_return)(me, block, record);
    return block;
}

static void note_pause(ToolThread *me)
{
    me->has_paused = true;
}

static void note_result(ToolThread *me, uint64_t result)
{
    me->result = result;
}

static void note_aligned_block(ToolThread *me, uint64_t result)
{
    if (me->frame->allocator == CODE_POSIX_MEMALIGN)
        me->result = (uint32_t)result == 0 ? *(const uint64_t *)me->arguments[0] : 0;
}

static void emit_access(RawCode *code, const ToolBlock *block, SiteId site, unsigned word)
{
    const AccessForm *form = &site_facts[site].form;
    bool is_quick = form->is_simple && form->bytes <= LINE_BYTES;
    PlayerStep step = {NULL,
                       word,
                       !is_quick,
                       block->is_system,
                       {block->is_system ? offsetof(ToolThread, charged) : site, is_quick ? form->bytes : site}};
    void (*const functions[])(void) = {is_quick ? NULL : UNTYPED(touch_in_parts),
                                       is_quick && form->reads ? UNTYPED(touch_read) : NULL,
                                       is_quick && form->writes ? UNTYPED(touch_write) : NULL};
    for (size_t i = 0; i < sizeof functions / sizeof *functions; i++)
        if ((step.function = functions[i]))
            emit_player_step(code, &step);
}

static void emit_accesses(RawCode *code, const ToolBlock *block)
{
    RawCode skip = emit_player_skip(code, offsetof(ToolThread, is_tracking));
    for (unsigned i = 0, word = 0; i < block->site_count; word += site_facts[block->first_site + i++].form.words)
        emit_access(code, block, block->first_site + i, word);
    put_distance(&skip, raw_addr(code));
}

static void emit_events(RawCode *code, const ToolBlock *block)
{
    bool is_aligning = block->routine->kind == CODE_POSIX_MEMALIGN;
    if (block->is_pause)
        emit_player_call(code, UNTYPED(note_pause));
    if (block->has_result)
        emit_player_step(code, &(PlayerStep){is_aligning ? UNTYPED(note_aligned_block) : UNTYPED(note_result),
                                             .word = block->words - 1U});
}

static void begin_players(void)
{
    cursor_follows_trace = true;
    players.at = (uint8_t *)TOOL_CODE_ADDR;
    KERNEL(madvise, TOOL_CODE_ADDR + HUGE_PAGE_BYTES, CACHE_END - TOOL_CODE_ADDR - HUGE_PAGE_BYTES, MADV_HUGEPAGE);
    emit_play_function(&players);
    no_block = heap_take(sizeof *no_block);
    no_block->player.body_addr = raw_addr(&players);
    emit_stopper(&players);
}

void replay_make_player(ToolBlock *block)
{
    static const PlayerNotes notes = {offsetof(ToolThread, last), offsetof(ToolThread, sp), offsetof(ToolThread, work)};
    if (!players.at)
        begin_players();
    if (raw_addr(&players) + (2 * (size_t)block->site_count + 8) * MOST_PLAYER_STEP_BYTES > CACHE_END)
        request_stop(STOP_CACHE_FULL, 0, NULL, 0);
    block->player.near_addr = raw_addr(&players);
    if (block->is_head)
        emit_player_call(&players, UNTYPED(scopes_next_iteration));
    block->player.body_addr = raw_addr(&players);
    emit_player_notes(&players, notes, block->count);
    if (block->site_count > 0)
        emit_accesses(&players, block);
    emit_events(&players, block);
    emit_player_end(&players, block->words, !block->is_call && !block->has_result,
                    block->is_call      ? UNTYPED(leave_by_call)
                    : block->has_result ? UNTYPED(leave_by_return)
                                        : UNTYPED(leave_by_jump));
}

static void replay_until(ToolThread *me, TraceRecord *end)
{
    const TraceRecord *first = (const TraceRecord *)trace;
    me->fs_base = guest_fs_base();
    end->block = heap_ref(no_block);
    if (first != end)
        ((PlayFunction *)TOOL_CODE_ADDR)(me, first, &enter(me, first)->player, HEAP_ADDR,
                                         STORE_ADDR + offsetof(EdgeRecord, count));
    me->last = no_block;
    me->record->work = me->work;
    rewind_trace(me);
}

void replay(ToolThread *me)
{
    replay_until(me, (TraceRecord *)me->thread->cpu.trace);
}

static void replay_in_part(ToolThread *me, ToolBlock *block, const TraceRecord *record, unsigned step)
{
    me->last = enter(me, record);
    me->work += block->count;
    const uint64_t *words = record->words;
    for (SiteId site = block->first_site; site < block_exit_site(block) && site_facts[site].step < step;
         words += site_facts[site++].form.words)
        touch_in_parts(me, words, block->is_system ? me->charged : site, site);
}

/* What is left of the block will run as another, which no edge leads to. */
void replay_cut(ToolThread *me, ToolBlock *block, unsigned step)
{
    uint64_t *end = me->thread->cpu.trace;
    if (end != trace) {
        TraceRecord *record = (TraceRecord *)(end - block->words) - 1;
        replay_until(me, record);
        if (step == 0)
            return;
        record->block = heap_ref(block);
        replay_in_part(me, block, record, step);
    }
    me->work -= block->count - step;
    me->frame->last = NULL;
    me->last = no_block;
}
