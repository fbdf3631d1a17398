/* Where each way from one block to another leads in the tree. docs/count.md gives the rules. */
#include "translate/runtime/tool.h"

#include "count/runtime/contexts.h"
#include "translate/runtime/lookup.h"

/* Any address of a PLT or of unbounded code may be some function's entry. */
static bool is_entry(const Routine *routine, int32_t offset)
{
    return offset == 0 || routine->is_plt || !routine->bytes;
}

static bool is_call(const Routine *from, Way way, const Routine *to, int32_t offset)
{
    if (way == WAY_CALL || way == WAY_INDIRECT_CALL)
        return from != to || is_entry(to, offset);
    return from != to && is_entry(to, offset);
}

ToolBlock *tool_describe_block(Thread *thread, const BlockText *text)
{
    bool has_callee =
        text->has_fixed_target && is_call(text->place.routine, text->way, text->target.routine, text->target.offset);
    return slots_for_block(thread, text, has_callee);
}

int32_t tool_site_offset(const Block *block)
{
    return slot_offset(block->tool->slot);
}

void tool_emit_entry(RawCode *code, const Block *block, const BlockText *text)
{
    emit_increment(code, slot_offset(block->tool->slot), guest_flags_are_dead(text->instructions, text->count));
}

void tool_emit_landing(RawCode *code)
{
    emit_increment(code, offsetof(Edge, count), false);
    emit_cursor_path(code, &(CursorPath){1, {{offsetof(Edge, callee), false}}}, 0);
}

static bool uses_callee_slot(const Block *from, Way way)
{
    return from->tool->has_callee && (way == WAY_CALL || way == WAY_JUMP);
}

static void path_add(CursorPath *path, int32_t offset, bool may_be_null)
{
    path->loads[path->count].offset = offset;
    path->loads[path->count++].may_be_null = may_be_null;
}

Passage tool_plan_passage(const Block *from, Way way, const Block *to)
{
    const Region *source = from->tool->region;
    const Region *target = to->tool->region;
    Passage passage = {0};
    if (uses_callee_slot(from, way))
        path_add(&passage.path, slot_offset(from->tool->slot + 1U), true);
    else if (from->routine != to->routine || is_call(from->routine, way, to->routine, to->offset))
        return (Passage){.is_looked_up = true};
    else if (source == target)
        return passage;
    else if (source->index > 0)
        path_add(&passage.path, offsetof(Counters, home), false);
    if (target->index > 0)
        path_add(&passage.path, directory_offset(target), true);
    passage.is_looked_up = !region_is_in_directory(target);
    return passage;
}

static int32_t site_at(const Block *block, unsigned step)
{
    return block->offset + (int32_t)block_bytes_before(block, step);
}

static int32_t last_site(const Block *block)
{
    return block->offset + block->size - block->steps[block->count - 1].length;
}

static Arrival arrive_in(Thread *thread, Context *context, const Block *to)
{
    thread->cpu.cursor = context_counters(thread->tool, context, to->tool->region);
    return (Arrival){thread->cpu.cursor, false};
}

static Edge *edge_to(ToolThread *tool, Context *caller, int32_t site, const Block *to)
{
    const Region *region = to->tool->region;
    Edge *edge = edge_find(tool, caller, site, region);
    if (edge)
        return edge;
    Context *callee = context_callee(tool, caller, site, region->routine);
    return edge_add(tool, caller, site, region, context_counters(tool, callee, region));
}

static Arrival arrive_by_edge(Thread *thread, Context *caller, int32_t site, const Block *to)
{
    Edge *edge = edge_to(thread->tool, caller, site, to);
    edge->count++;
    thread->cpu.cursor = edge->callee;
    return (Arrival){edge, true};
}

static Arrival arrive_by_slot(Thread *thread, const Block *from, const Block *to)
{
    Counters *counters = thread->cpu.cursor;
    uint64_t *slot = &counters->slots[from->tool->slot + 1];
    if (!*slot) {
        Context *callee = context_callee(thread->tool, counters_context(counters), last_site(from), to->routine->tool);
        *slot = (uintptr_t)record_counters(&callee->home);
    }
    return arrive_in(thread, counters_context((Counters *)*slot), to);
}

/* A PLT's jump is its caller's call, unless it has pushed a symbol for the loader to bind. Then the loader's is. */
static Arrival arrive_from_linkage(Thread *thread, Context *context, const Block *from, const Block *to)
{
    int32_t site = last_site(from);
    if (from->routine->is_plt && from->tool->pushes) {
        to->routine->tool->is_linkage = true;
        return arrive_by_edge(thread, context, site, to);
    }
    while (context_routine(context)->is_linkage && !context->is_past_limit && context_parent(context)) {
        site = context->key.site;
        context = context_parent(context);
    }
    return arrive_by_edge(thread, context, site, to);
}

static bool is_in_function_of(Cursor cursor, const Block *block)
{
    return context_routine(counters_context(cursor)) == block->routine->tool;
}

/* Its edge has no count, but past the limit it is all that shows who led there. */
static Context *context_without_call(Thread *thread, Context *context, int32_t site, const Block *to)
{
    return context_ancestor(context, to->routine->tool)
               ?: counters_context(edge_to(thread->tool, context, site, to)->callee);
}

/* What a longjmp, an exception or a switch of stacks ends with. The stack pointer tells which frame goes on. */
static Arrival arrive_in_frame(Thread *thread, Context *context, int32_t site, const Block *to)
{
    Cursor frame = lookup_take_frame(thread, to, is_in_function_of);
    arrive_in(thread,
              frame ? context_adopt(thread->tool, counters_context(frame))
                    : context_without_call(thread, context, site, to),
              to);
    return (Arrival){0};
}

Arrival tool_pass(Thread *thread, const Block *from, Way way, const Block *to)
{
    Context *context = counters_context(thread->cpu.cursor);
    if (uses_callee_slot(from, way))
        return arrive_by_slot(thread, from, to);
    if (way == WAY_UNPAIRED_RETURN && (to->offset != 0 || !to->routine->bytes) && !to->routine->is_plt)
        return arrive_in_frame(thread, context, last_site(from), to);
    if (way == WAY_INDIRECT_JUMP && from->routine != to->routine && from->routine->tool->is_linkage)
        return arrive_from_linkage(thread, context, from, to);
    if (is_call(from->routine, way, to->routine, to->offset))
        return arrive_by_edge(thread, context, last_site(from), to);
    if (from->routine == to->routine)
        return arrive_in(thread, context, to);
    if (way == WAY_INDIRECT_JUMP)
        return arrive_in_frame(thread, context, last_site(from), to);
    return arrive_in(thread, context_without_call(thread, context, last_site(from), to), to);
}

void tool_cut(Thread *thread, const Block *block, unsigned step)
{
    Counters *counters = thread->cpu.cursor;
    counters->slots[block->tool->slot]--;
    if (step == 0)
        return;
    runtime_lock();
    const ToolBlock *start = slots_for_start(thread, block, step);
    runtime_unlock();
    context_counters(thread->tool, counters_context(counters), start->region)->slots[start->slot]++;
}

void tool_enter_handler(Thread *thread, const Block *from, unsigned step, const Block *handler)
{
    arrive_by_edge(thread, counters_context(thread->cpu.cursor), site_at(from, step), handler);
}

/* A handler that changes the PC to a function's entry has made a call, as Go's does to preempt a goroutine. */
void tool_leave_handler(Thread *thread, const Block *from, Cursor interrupted, const Block *to)
{
    Context *context = counters_context(interrupted ?: thread->cpu.cursor);
    int32_t site = interrupted ? 0 : last_site(from);
    if (context_routine(context) == to->routine->tool)
        arrive_in(thread, context, to);
    else if (to->offset == 0)
        arrive_by_edge(thread, context, site, to);
    else
        arrive_in_frame(thread, context, site, to);
}

static void count_syscall(Thread *thread, long number, int times)
{
    if ((unsigned long)number < COUNTED_SYSCALLS)
        thread->tool->tree->syscalls[number] += (uint64_t)(int64_t)times;
}

void tool_before_syscall(Thread *thread, const SystemCall *call)
{
    count_syscall(thread, call->number, 1);
}

void tool_after_syscall(Thread *thread, const SystemCall *call, long result)
{
    if (result == GATE_RESTART)
        count_syscall(thread, call->number, -1);
}

void tool_begin_process(void)
{
    slots_close_regions();
}

void tool_begin_thread(Thread *thread, Beginning beginning, const Block *first)
{
    runtime_lock();
    ToolThread *tool = thread->tool = heap_take(sizeof *tool);
    runtime_unlock();
    ThreadTree *tree = store_take(thread, sizeof *tree);
    tree->process = (int32_t)KERNEL(getpid, 0);
    tree->thread = (int32_t)KERNEL(gettid, 0);
    *tool = (ToolThread){.thread = thread, .tree = tree};
    store_push(&TREE_HEADER->threads, &tree->next, tree);
    Context *context = beginning == BEGIN_AS_CLONE ? context_adopt(tool, counters_context(thread->cpu.cursor))
                                                   : context_root(tool, first->routine->tool);
    arrive_in(thread, context_without_call(thread, context, 0, first), first);
}

void tool_end_thread(Thread *thread)
{
    table_clear(&thread->tool->table);
}
