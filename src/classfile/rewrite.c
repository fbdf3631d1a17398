#include "classfile/rewrite.h"

#include "classfile/code_tables.h"

enum {
    FRAME_WIDTH = 2,
    PROBE_STACK = FRAME_WIDTH + 1,
    IMPLIED_INTEGERS = 6,
    BRANCH_BYTES = 3,
    CALL_BYTES = 3,
};

/* The first are numbered as the probes that call them. */
typedef enum {
    HELPER_ENTER = PROBE_CATCH + 1,
    HELPER_ENTER_AND_CALL,
    HELPER_IS_OWN,
    HELPER_OWN_CLASS,
    HELPER_COUNT,
} Helper;

static const struct {
    const char *name, *descriptor;
} helpers[HELPER_COUNT] = {
    [PROBE_COUNT] = {"count", "(JI)V"},
    [PROBE_CALL] = {"call", "(JI)V"},
    [PROBE_LEAVE] = {"leave", "(JI)V"},
    [PROBE_CATCH] = {"caught", "(JI)V"},
    [HELPER_ENTER] = {"enter", "(I)J"},
    [HELPER_ENTER_AND_CALL] = {"enterAndCall", "(I)J"},
    [HELPER_IS_OWN] = {"isOwn", "(Ljava/lang/Object;)Z"},
    [HELPER_OWN_CLASS] = {"ownClass", "()Ljava/lang/Class;"},
};

typedef struct {
    Pool pool;
    uint16_t helper_indexes[HELPER_COUNT];

    /* Of the method at hand. */
    const Plan *plan;
    Layout layout;
    Writer code;
} Rewriter;

static void emit_helper(Rewriter *rewriter, unsigned helper)
{
    uint16_t *index = &rewriter->helper_indexes[helper];
    *index = *index ?: pool_add_method(&rewriter->pool, PROBES_CLASS, helpers[helper].name, helpers[helper].descriptor);
    write_u1(&rewriter->code, OP_INVOKESTATIC);
    write_u2(&rewriter->code, *index);
}

static void emit_frame_access(Rewriter *rewriter, uint8_t opcode, uint8_t implied_opcode)
{
    unsigned local = rewriter->layout.method->max_locals;
    Writer *code = &rewriter->code;
    if (local < IMPLIED_LOCALS) {
        write_u1(code, implied_opcode + local);
    } else if (local <= UINT8_MAX) {
        write_bytes(code, (uint8_t[]){opcode, (uint8_t)local}, 2);
    } else {
        write_bytes(code, (uint8_t[]){OP_WIDE, opcode}, 2);
        write_u2(code, local);
    }
}

static void emit_integer(Writer *code, unsigned value)
{
    if (value < IMPLIED_INTEGERS) {
        write_u1(code, OP_ICONST_0 + value);
    } else if (value <= INT8_MAX) {
        write_bytes(code, (uint8_t[]){OP_BIPUSH, (uint8_t)value}, 2);
    } else {
        write_u1(code, OP_SIPUSH);
        write_u2(code, value);
    }
}

static void emit_probe(Rewriter *rewriter, const PlannedBlock *block)
{
    emit_frame_access(rewriter, OP_LLOAD, OP_LLOAD_0);
    emit_integer(&rewriter->code, (unsigned)block->count_word);
    emit_helper(rewriter, block->probe);
}

static void emit_guard(Rewriter *rewriter, Guard guard)
{
    Writer *code = &rewriter->code;
    write_u1(code, OP_ALOAD_1);
    emit_helper(rewriter, HELPER_IS_OWN);
    write_u1(code, OP_IFEQ);
    write_u2(code, BRANCH_BYTES + (guard == GUARD_GIVES_CLASS ? CALL_BYTES : 0) + 1);
    if (guard == GUARD_GIVES_CLASS)
        emit_helper(rewriter, HELPER_OWN_CLASS);
    write_u1(code, guard == GUARD_GIVES_CLASS ? OP_ARETURN : OP_RETURN);
    rewriter->layout.guard_end = (uint32_t)code->size;
    /* The method may start with a frame of its own, and two can't share an offset. */
    write_u1(code, OP_NOP);
}

static void emit_entry(Rewriter *rewriter, uint32_t id)
{
    const Plan *plan = rewriter->plan;
    bool calls = plan->block_count > 0 && plan->blocks->probe == PROBE_NONE && plan->blocks->callee_word != NO_WORD;
    write_u1(&rewriter->code, OP_LDC_W);
    write_u2(&rewriter->code, pool_add_integer(&rewriter->pool, id));
    emit_helper(rewriter, calls ? HELPER_ENTER_AND_CALL : HELPER_ENTER);
    if (rewriter->layout.keeps_frame)
        emit_frame_access(rewriter, OP_LSTORE, OP_LSTORE_0);
    else
        write_u1(&rewriter->code, OP_POP2);
}

/* With its old distances, which aim_branches() replaces. */
static void copy_instruction(Rewriter *rewriter, const Bytecode *bytecode)
{
    Reader rest = reader_from(rewriter->layout.method->code, bytecode->offset);
    Reader bytes = reader_take(&rest, bytecode->length);
    if (bytecode_is_switch(bytecode)) {
        uint32_t padding = switch_padding((uint32_t)rewriter->code.size);
        write_bytes(&rewriter->code, (uint8_t[4]){bytecode->opcode}, 1 + padding);
        reader_take(&bytes, 1 + switch_padding(bytecode->offset));
    }
    write_rest(&rewriter->code, bytes);
}

static void emit_body(Rewriter *rewriter)
{
    const Method *method = rewriter->layout.method;
    const Plan *plan = rewriter->plan;
    uint32_t next = 0;
    EACH_BYTECODE (bytecode, method->code, 0) {
        uint32_t label = (uint32_t)rewriter->code.size;
        if (next < plan->block_count && plan->blocks[next].probe_offset == bytecode.offset &&
            plan->blocks[next++].probe != PROBE_NONE)
            emit_probe(rewriter, &plan->blocks[next - 1]);
        rewriter->layout.moves[bytecode.offset] = (Move){true, label, (uint32_t)rewriter->code.size};
        copy_instruction(rewriter, &bytecode);
    }
    uint32_t end = (uint32_t)rewriter->code.size;
    rewriter->layout.moves[method->code.left] = (Move){true, end, end};
}

/* Where a switch's target lies in it, from the end of its padding. */
static size_t switch_target_at(const Bytecode *bytecode, uint32_t index)
{
    if (index == 0)
        return 0;
    return sizeof(int32_t) * (bytecode->form == FORM_TABLE ? 2 + index : 1 + 2 * index);
}

static bool aim_branches(Rewriter *rewriter)
{
    const Move *moves = rewriter->layout.moves;
    EACH_BYTECODE (bytecode, rewriter->layout.method->code, 0) {
        uint32_t offset = moves[bytecode.offset].instruction;
        for (uint32_t i = 0; i < bytecode.target_count; i++) {
            int32_t distance = (int32_t)(moves[bytecode_target(&bytecode, i)].label - offset);
            size_t at = offset + 1;
            if (bytecode_is_switch(&bytecode))
                at += switch_padding(offset) + switch_target_at(&bytecode, i);
            if (bytecode.form != FORM_BRANCH) {
                write_u2_at(&rewriter->code, at, (uint32_t)distance >> 16);
                at += 2;
            } else if (distance != (int16_t)distance) {
                return false;
            }
            write_u2_at(&rewriter->code, at, (uint32_t)distance);
        }
    }
    return true;
}

static Refusal write_code(Rewriter *rewriter, Writer *out)
{
    const Method *method = rewriter->layout.method;
    unsigned max_stack = method->max_stack + PROBE_STACK;
    unsigned max_locals = method->max_locals + (rewriter->layout.keeps_frame ? FRAME_WIDTH : 0);
    if (rewriter->code.size > UINT16_MAX)
        return REFUSAL_TOO_LONG;
    if (max_stack > UINT16_MAX || max_locals > UINT16_MAX)
        return REFUSAL_FULL_FRAME;
    if (!aim_branches(rewriter))
        return REFUSAL_FAR_BRANCH;
    size_t mark = write_attribute_start(out, method->code_attribute.name_index);
    write_u2(out, max_stack);
    write_u2(out, max_locals);
    write_u4(out, (uint32_t)rewriter->code.size);
    write_bytes(out, rewriter->code.bytes, rewriter->code.size);
    if (!code_tables_rewrite(&rewriter->pool, &rewriter->layout, out))
        return REFUSAL_UNVERIFIABLE;
    write_attribute_end(out, mark);
    return REFUSAL_NONE;
}

/* The instructions before a late probe count from the anchor of the block before, unless that ended in a switch whose
 * padding has changed. */
static void anchor_block_start(const Layout *layout, const PlannedBlock *block, MethodOrder *order)
{
    Anchor before = order->anchors[order->anchor_count - 1];
    uint32_t start = layout->moves[block->offset].instruction;
    if (start - before.new_offset != block->offset - before.old_offset)
        order->anchors[order->anchor_count++] =
            (Anchor){(uint16_t)start, (uint16_t)block->offset, before.last_offset, before.callee_word};
}

static Refusal report_anchors(const Rewriter *rewriter, MethodOrder *order)
{
    const Plan *plan = rewriter->plan;
    order->anchors = malloc((2 * plan->block_count + 1) * sizeof(Anchor));
    if (!order->anchors)
        return REFUSAL_NO_MEMORY;
    for (uint32_t i = 0; i < plan->block_count; i++) {
        const PlannedBlock *block = &plan->blocks[i];
        if (i > 0 && block->probe_offset != block->offset)
            anchor_block_start(&rewriter->layout, block, order);
        order->anchors[order->anchor_count++] =
            (Anchor){(uint16_t)rewriter->layout.moves[block->probe_offset].instruction, (uint16_t)block->probe_offset,
                     (uint16_t)block->last_offset, (int16_t)block->callee_word};
    }
    order->code_length = (uint32_t)rewriter->code.size;
    order->word_count = plan->word_count;
    return REFUSAL_NONE;
}

static Refusal rewrite_method(Rewriter *rewriter, const Method *method, MethodOrder *order, Writer *out)
{
    CLEARED_BY(plan_clear) Plan plan;
    Refusal refusal = plan_make(&plan, rewriter->pool.file, method);
    FREED Move *moves = calloc(method->code.left + 1, sizeof *moves);
    if (refusal || !moves)
        return refusal ?: REFUSAL_NO_MEMORY;
    if (order->treatment != TREATMENT_FULL)
        plan.block_count = plan.word_count = 0;
    rewriter->plan = &plan;
    rewriter->layout = (Layout){method, moves, .keeps_frame = plan.word_count > 0};
    rewriter->code.size = 0;
    if (order->guard)
        emit_guard(rewriter, order->guard);
    if (order->treatment)
        emit_entry(rewriter, order->id);
    emit_body(rewriter);
    refusal = write_code(rewriter, out) ?: report_anchors(rewriter, order);
    rewriter->plan = NULL;
    return refusal;
}

static void write_after_pool(Rewriter *rewriter, MethodOrder *orders, Writer *out)
{
    const ClassFile *file = rewriter->pool.file;
    const uint8_t *copied_to = file->pool_end;
    for (size_t i = 0; i < file->method_count; i++) {
        const Method *method = &file->methods[i];
        if (!method_has_code(method) || (!orders[i].treatment && !orders[i].guard))
            continue;
        Reader old = method->code_attribute.whole;
        write_bytes(out, copied_to, (size_t)(old.bytes - copied_to));
        size_t size_before = out->size;
        orders[i].refusal = rewrite_method(rewriter, method, &orders[i], out);
        if (orders[i].refusal)
            out->size = size_before;
        copied_to = old.bytes + (orders[i].refusal ? 0 : old.left);
    }
    write_bytes(out, copied_to, (size_t)(file->whole.bytes + file->whole.left - copied_to));
}

static void rewriter_clear(Rewriter *rewriter)
{
    pool_clear(&rewriter->pool);
    writer_clear(&rewriter->code);
}

Refusal class_rewrite(const ClassFile *file, MethodOrder *orders, Writer *out)
{
    CLEARED_BY(rewriter_clear) Rewriter rewriter = {.pool = pool_open(file)};
    CLEARED_BY(writer_clear) Writer rest = {0};
    write_after_pool(&rewriter, orders, &rest);
    const Pool *pool = &rewriter.pool;
    if (pool->count > UINT16_MAX)
        return REFUSAL_FULL_POOL;
    write_bytes(out, file->whole.bytes, (size_t)(file->pool_end - file->whole.bytes));
    write_u2_at(out, POOL_COUNT_AT, pool->count);
    write_bytes(out, pool->added.bytes, pool->added.size);
    write_bytes(out, rest.bytes, rest.size);
    return out->failed || rest.failed || pool->added.failed || rewriter.code.failed ? REFUSAL_NO_MEMORY : REFUSAL_NONE;
}
