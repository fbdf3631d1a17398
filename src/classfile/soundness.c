#include "classfile/soundness.h"

#include "classfile/bytecode.h"

enum {
    NO_INSTRUCTION = -2,
    UNREACHED = -1,
    FIRST_VERSION_WITH_ANY_PADDING = 51,
};

typedef struct {
    const Method *method;
    int32_t *depths; /* of the stack, by offset */
    uint32_t *pending;
    size_t pending_count;
} Flow;

static int parameters_width(Name descriptor)
{
    int width = 0;
    Name rest = descriptor_parameters(descriptor);
    for (Name type; (type = descriptor_next(&rest)).length > 0;)
        width += (int)type_width(type);
    return width;
}

static int stack_change(const ClassFile *file, const Bytecode *bytecode)
{
    int change = opcodes[bytecode->opcode].pushes - opcodes[bytecode->opcode].pops;
    if (bytecode->form == FORM_DIMENSIONS)
        return change - bytecode->second;
    if (bytecode->form != FORM_FIELD && !bytecode_is_call(bytecode))
        return change;
    Name descriptor = class_member(file, (unsigned)bytecode->operand).descriptor;
    if (bytecode_is_call(bytecode))
        return change - parameters_width(descriptor) + (int)type_width(descriptor_result(descriptor));
    bool is_read = bytecode->opcode == OP_GETSTATIC || bytecode->opcode == OP_GETFIELD;
    return change + (is_read ? 1 : -1) * (int)type_width(descriptor);
}

static bool is_instruction(const Flow *flow, int64_t offset)
{
    return offset >= 0 && offset < (int64_t)flow->method->code.left && flow->depths[offset] != NO_INSTRUCTION;
}

static bool reach(Flow *flow, int64_t offset, int depth)
{
    if (!is_instruction(flow, offset) || depth < 0 || depth > flow->method->max_stack)
        return false;
    if (flow->depths[offset] == UNREACHED) {
        flow->depths[offset] = depth;
        flow->pending[flow->pending_count++] = (uint32_t)offset;
    }
    return true;
}

/* Rewriting pads a switch with zeros. */
static bool has_sound_padding(const ClassFile *file, const Method *method, const Bytecode *bytecode)
{
    if (!bytecode_is_switch(bytecode) || file->version >= FIRST_VERSION_WITH_ANY_PADDING)
        return true;
    Reader padding = reader_from(method->code, bytecode->offset + 1);
    return reader_unsigned(&padding, switch_padding(bytecode->offset)) == 0;
}

static bool mark_instructions(const ClassFile *file, const Flow *flow)
{
    const Method *method = flow->method;
    for (size_t offset = 0; offset < method->code.left; offset++)
        flow->depths[offset] = NO_INSTRUCTION;
    size_t decoded = 0;
    EACH_BYTECODE (bytecode, method->code, 0) {
        if (bytecode_locals_end(&bytecode) > method->max_locals || !has_sound_padding(file, method, &bytecode) ||
            (bytecode_names_constant(&bytecode) && bytecode.operand >= file->constant_count))
            return false;
        flow->depths[bytecode.offset] = UNREACHED;
        decoded += bytecode.length;
    }
    return decoded == method->code.left;
}

/* Unreachable code too, since it is moved like the rest. */
static bool check_targets(const Flow *flow)
{
    EACH_BYTECODE (bytecode, flow->method->code, 0)
        for (uint32_t i = 0; i < bytecode.target_count; i++)
            if (!is_instruction(flow, bytecode_target(&bytecode, i)))
                return false;
    return true;
}

static bool reach_handlers(const ClassFile *file, Flow *flow)
{
    for (Reader handlers = flow->method->handlers; reader_has_more(&handlers);) {
        Handler handler = handler_next(&handlers);
        if (handler.start >= handler.end || !is_instruction(flow, handler.start) ||
            (handler.end != flow->method->code.left && !is_instruction(flow, handler.end)) ||
            handler.type_index >= file->constant_count || !reach(flow, handler.target, 1))
            return false;
    }
    return true;
}

static bool follow_stack(const ClassFile *file, Flow *flow)
{
    while (flow->pending_count > 0) {
        uint32_t offset = flow->pending[--flow->pending_count];
        Reader code = reader_from(flow->method->code, offset);
        Bytecode bytecode;
        if (!bytecode_next(&code, offset, &bytecode))
            return false;
        int depth = flow->depths[offset] + stack_change(file, &bytecode);
        for (uint32_t i = 0; i < bytecode.target_count; i++)
            if (!reach(flow, bytecode_target(&bytecode, i), depth))
                return false;
        bool is_jsr = bytecode.opcode == OP_JSR || bytecode.opcode == OP_JSR_W;
        if (bytecode_goes_on(&bytecode) && !reach(flow, offset + bytecode.length, depth - is_jsr))
            return false;
    }
    return true;
}

Refusal method_check(const ClassFile *file, const Method *method)
{
    FREED int32_t *depths = malloc(method->code.left * sizeof *depths);
    FREED uint32_t *pending = malloc(method->code.left * sizeof *pending);
    if (!depths || !pending)
        return REFUSAL_NO_MEMORY;
    Flow flow = {method, depths, pending, 0};
    bool is_sound = parameters_width(method->descriptor) + !(method->access & ACCESS_STATIC) <= method->max_locals &&
                    mark_instructions(file, &flow) && check_targets(&flow) && reach(&flow, 0, 0) &&
                    reach_handlers(file, &flow) && follow_stack(file, &flow);
    return is_sound ? REFUSAL_NONE : REFUSAL_UNVERIFIABLE;
}
