#include "arch/x86_64/relocate.h"

#include "arch/x86_64/assembly.h"
#include "arch/x86_64/decoder.h"
#include "arch/x86_64/opcodes.h"

static Decoded decode_again(const Instruction *instruction)
{
    Decoded decoded = {0};
    decode_fully(instruction->bytes, instruction->length, &decoded);
    return decoded;
}

/* The bytes are copied rather than encoded again, which could change a length or drop a prefix. */
static void emit_copy(Emitter *code, const Instruction *instruction, uint64_t bias)
{
    if (!instruction->pc_operand_at) {
        emit_bytes(code, instruction->bytes, instruction->length);
        return;
    }
    size_t rest_at = instruction->pc_operand_at + sizeof(int32_t);
    emit_bytes(code, instruction->bytes, instruction->pc_operand_at);
    emit_displacement(code, instruction->pc_operand + bias, instruction->length - rest_at);
    emit_bytes(code, instruction->bytes + rest_at, instruction->length - rest_at);
}

typedef struct {
    Operand operand;
    ZydisInstructionAttributes prefixes;
} Destination;

/* Where an indirect jump or call finds its destination, given how far our code has moved the stack pointer. */
static Destination destination_of(const Emitter *code, const Instruction *instruction, uint64_t bias)
{
    Decoded decoded = decode_again(instruction);
    const ZydisDecodedOperand *from = &decoded.operands[0];
    if (from->type == ZYDIS_OPERAND_TYPE_REGISTER)
        return (Destination){.operand = reg(from->reg.value)};

    Operand operand = mem(from->mem.base, from->mem.disp.value);
    operand.mem.index = from->mem.index;
    operand.mem.scale = from->mem.scale;
    if (instruction->pc_operand_at)
        operand = mem_at(instruction->pc_operand + bias);
    else if (from->mem.base == RSP)
        operand.mem.displacement += emitter_stack_bytes(code);
    return (Destination){operand,
                         decoded.info.attributes & (ZYDIS_ATTRIB_HAS_SEGMENT_FS | ZYDIS_ATTRIB_HAS_SEGMENT_GS)};
}

static void emit_store_word(Emitter *code, int32_t stack_offset, uint64_t word)
{
    emit(code, MOV, mem32(RSP, stack_offset), imm((int32_t)word));
    emit(code, MOV, mem32(RSP, stack_offset + 4), imm((int32_t)(word >> 32)));
}

static void emit_call(Emitter *code, const Instruction *call, uint64_t bias)
{
    if (call->flow == FLOW_CALL_INDIRECT) {
        /* Read first, and kept in the red zone: the operand may be the very word that the return address replaces. */
        emit_reserve_stack(code, WORD_BYTES);
        Destination destination = destination_of(code, call, bias);
        emit_prefixed(code, destination.prefixes, PUSH, destination.operand);
        emitter_note_stack(code, WORD_BYTES);
        emit_reserve_stack(code, -WORD_BYTES);
        emit_store_word(code, 0, instruction_end(call) + bias);
        emit(code, JMP, mem(RSP, -WORD_BYTES));
    } else {
        emit_reserve_stack(code, WORD_BYTES);
        emit_store_word(code, 0, instruction_end(call) + bias);
        emit_jump_to(code, call->target + bias);
    }
    emitter_note_stack(code, -WORD_BYTES);
}

void emit_relocated(Emitter *code, const Instruction *instruction, uint64_t bias)
{
    if (instruction_is_call(instruction))
        emit_call(code, instruction, bias);
    else
        emit_copy(code, instruction, bias);
}

void emit_relocated_branch(Emitter *code, const Instruction *branch, Label taken)
{
    uint8_t opcode = decode_again(branch).info.opcode;
    if (opcode < FIRST_COUNTER_BRANCH_OPCODE) {
        emit_branch(code, (Condition)(opcode & CONDITION_MASK), taken);
        return;
    }
    /* jrcxz and loop have no long form, so they hop to a jump that has. */
    emit_bytes(code, branch->bytes, branch->length - 1U);
    emit_bytes(code, &(uint8_t){SHORT_JUMP_BYTES}, 1);
    emit_short_jump_to(code, emitter_addr(code) + SHORT_JUMP_BYTES + NEAR_JUMP_BYTES);
    emit_jump(code, taken);
}

void emit_branch_if_jump_stays(Emitter *code, const Instruction *jump, uint64_t bias, const Range *ranges, size_t count,
                               Label stays)
{
    Label inside = emitter_new_label(code);
    Label leaves = emitter_new_label(code);
    emit_save_scratch(code);
    Destination destination = destination_of(code, jump, bias);
    emit_prefixed(code, destination.prefixes, MOV, reg(RCX), destination.operand);
    emit_save_flags(code);
    for (size_t i = 0; i < count; i++) {
        emit(code, MOV, reg(RDX), imm(-(int64_t)(ranges[i].start + bias)));
        emit(code, ADD, reg(RDX), reg(RCX));
        emit(code, CMP, reg(RDX), imm((int64_t)range_size(ranges[i])));
        emit_branch(code, IF_BELOW, inside);
    }
    emit_restore_flags_and_scratch(code);
    emit_jump(code, leaves);

    emitter_bind(code, inside);
    emit_restore_flags_and_scratch(code);
    emit_jump(code, stays);
    emitter_bind(code, leaves);
}

void emit_drop_return_address(Emitter *code)
{
    emitter_note_stack(code, WORD_BYTES);
    emit_reserve_stack(code, -WORD_BYTES);
}
