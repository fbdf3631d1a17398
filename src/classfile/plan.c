#include "classfile/plan.h"

#include "classfile/soundness.h"

typedef struct {
    bool starts_block;
    bool is_target;
    bool is_handler;
    bool is_call;
    bool is_return;
    uint16_t own_range_end; /* of a handler that handles its own first instruction */
} Mark;

bool member_is_root_constructor(Member member)
{
    return name_is(member.name, "<init>") && name_is(member.owner, "java/lang/Object");
}

/* Returns whether the method ever tells a callee anything, and so has something to put back. */
static bool mark_code(Mark *marks, const ClassFile *file, const Method *method)
{
    bool tells = reader_has_more(&method->handlers);
    marks[0].starts_block = true;
    EACH_BYTECODE (bytecode, method->code, 0) {
        Mark *mark = &marks[bytecode.offset];
        mark->is_return = bytecode_is_return(&bytecode);
        mark->is_call =
            bytecode_is_call(&bytecode) && !member_is_root_constructor(class_member(file, (unsigned)bytecode.operand));
        tells |= mark->is_call;
        mark[bytecode.length].starts_block |= mark->is_call || bytecode.target_count || !bytecode_goes_on(&bytecode);
        for (uint32_t i = 0; i < bytecode.target_count; i++) {
            Mark *target = &marks[bytecode_target(&bytecode, i)];
            target->starts_block = target->is_target = true;
        }
    }
    for (Reader handlers = method->handlers; reader_has_more(&handlers);) {
        Handler handler = handler_next(&handlers);
        Mark *target = &marks[handler.target];
        target->starts_block = target->is_target = target->is_handler = true;
        if (handler.start <= handler.target && handler.end > handler.target && handler.end > target->own_range_end)
            target->own_range_end = handler.end;
    }
    return tells;
}

static Probe choose_probe(const Mark *first, const Mark *last, bool tells)
{
    if (last->is_call)
        return PROBE_CALL;
    if (last->is_return && tells)
        return PROBE_LEAVE;
    return first->is_handler ? PROBE_CATCH : PROBE_COUNT;
}

static void equip_block(Plan *plan, PlannedBlock *block, const Mark *marks, bool tells)
{
    const Mark *first = &marks[block->offset];
    bool is_entry = block->offset == 0 && !first->is_target;
    block->probe = is_entry ? PROBE_NONE : choose_probe(first, &marks[block->last_offset], tells);
    block->count_word = is_entry ? NO_WORD : (int32_t)plan->word_count++;
    block->callee_word = marks[block->last_offset].is_call ? (int32_t)plan->word_count++ : NO_WORD;
    /* Such is the handler of `synchronized`. C1 won't compile a call there, and a stack overflow would never end. */
    bool waits = first->own_range_end > 0 && first->own_range_end < block->end;
    block->probe_offset = waits ? first->own_range_end : block->offset;
}

Refusal plan_make(Plan *plan, const ClassFile *file, const Method *method)
{
    *plan = (Plan){0};
    Refusal refusal = method_check(file, method);
    if (refusal)
        return refusal;
    FREED Mark *marks = calloc(method->code.left + 1, sizeof *marks);
    if (!marks)
        return REFUSAL_NO_MEMORY;
    bool tells = mark_code(marks, file, method);
    size_t count = 1;
    for (size_t offset = 1; offset < method->code.left; offset++)
        count += marks[offset].starts_block;
    plan->blocks = calloc(count, sizeof *plan->blocks);
    if (!plan->blocks)
        return REFUSAL_NO_MEMORY;
    EACH_BYTECODE (bytecode, method->code, 0) {
        if (marks[bytecode.offset].starts_block)
            plan->blocks[plan->block_count++].offset = bytecode.offset;
        plan->blocks[plan->block_count - 1].last_offset = bytecode.offset;
        plan->blocks[plan->block_count - 1].end = bytecode.offset + bytecode.length;
    }
    for (uint32_t i = 0; i < plan->block_count; i++)
        equip_block(plan, &plan->blocks[i], marks, tells);
    return REFUSAL_NONE;
}

void plan_clear(Plan *plan)
{
    free(plan->blocks);
}
