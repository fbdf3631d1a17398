#include "arch/instruction.h"

#include "arch/x86_64/decoder.h"
#include "arch/x86_64/opcodes.h"
#include "arch/x86_64/reference_scan.h"

#include <string.h>

enum {
    OPCODE_SHORT_BRANCH_GROUP = 0x70,
    MODRM_ADDRESSING_MASK = 0xc7,
    DIRECT_CALL_BYTES = 5,
    LONGEST_CALL_BYTES = 8,
};

static Flow flow_of(const ZydisDecodedInstruction *info)
{
    bool direct = info->raw.imm[0].is_relative;
    switch (info->mnemonic) {
    case ZYDIS_MNEMONIC_JMP:
        return direct ? FLOW_JUMP : FLOW_JUMP_INDIRECT;
    case ZYDIS_MNEMONIC_CALL:
        return direct ? FLOW_CALL : FLOW_CALL_INDIRECT;
    case ZYDIS_MNEMONIC_RET:
        return FLOW_RETURN;
    case ZYDIS_MNEMONIC_UD0:
    case ZYDIS_MNEMONIC_UD1:
    case ZYDIS_MNEMONIC_UD2:
    case ZYDIS_MNEMONIC_HLT:
        return FLOW_TRAP;
    default:
        return direct ? FLOW_BRANCH : FLOW_NEXT;
    }
}

static bool is_movable(const ZydisDecodedInstruction *info, Flow flow)
{
    switch (info->meta.category) {
    case ZYDIS_CATEGORY_SYSCALL: /* a thread may sleep in it, and be cancelled there by unwinding */
    case ZYDIS_CATEGORY_INTERRUPT:
        return false;
    default:
        return flow != FLOW_TRAP && info->mnemonic != ZYDIS_MNEMONIC_XBEGIN &&
               info->meta.branch_type != ZYDIS_BRANCH_TYPE_FAR;
    }
}

static bool grows_stack(const Decoded *decoded)
{
    const ZydisDecodedOperand *first = &decoded->operands[0];
    return decoded->info.mnemonic == ZYDIS_MNEMONIC_PUSH ||
           (decoded->info.mnemonic == ZYDIS_MNEMONIC_SUB && first->type == ZYDIS_OPERAND_TYPE_REGISTER &&
            first->reg.value == ZYDIS_REGISTER_RSP);
}

static void note_operands(const Decoded *decoded, Instruction *instruction)
{
    const ZydisDecodedInstruction *info = &decoded->info;
    if (info->raw.imm[0].is_relative)
        instruction->target = instruction_end(instruction) + (uint64_t)info->raw.imm[0].value.s;
    else if (info->raw.imm[0].size >= 32)
        instruction->constant = info->raw.imm[0].value.u;

    for (size_t i = 0; i < info->operand_count_visible; i++) {
        const ZydisDecodedOperand *operand = &decoded->operands[i];
        if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY)
            continue;
        if (operand->mem.base == ZYDIS_REGISTER_RIP) {
            instruction->pc_operand = instruction_end(instruction) + (uint64_t)operand->mem.disp.value;
            instruction->pc_operand_at = info->raw.disp.offset;
        } else if (operand->mem.base == ZYDIS_REGISTER_EIP) {
            instruction->is_movable = false;
        } else if (info->raw.disp.size >= 32 && !instruction->constant) {
            instruction->constant = (uint64_t)operand->mem.disp.value;
        }
    }
}

void instruction_describe(const Decoded *decoded, const uint8_t *bytes, uint64_t addr, Instruction *instruction)
{
    ZydisMnemonic mnemonic = decoded->info.mnemonic;
    Flow flow = flow_of(&decoded->info);
    *instruction = (Instruction){
        .addr = addr,
        .bytes = bytes,
        .flow = flow,
        .length = decoded->info.length,
        .is_filler = mnemonic == ZYDIS_MNEMONIC_NOP || mnemonic == ZYDIS_MNEMONIC_INT3,
        .is_landing = mnemonic == ZYDIS_MNEMONIC_ENDBR64,
        .is_movable = mnemonic != ZYDIS_MNEMONIC_ENDBR64 && is_movable(&decoded->info, flow),
        .grows_stack = grows_stack(decoded),
    };
    note_operands(decoded, instruction);
}

bool instruction_decode(const uint8_t *bytes, size_t available, uint64_t addr, Instruction *instruction)
{
    Decoded decoded;
    if (!decode_fully(bytes, available, &decoded))
        return false;
    instruction_describe(&decoded, bytes, addr, instruction);
    return true;
}

size_t instruction_call_length_before(const uint8_t *end, size_t before)
{
    if (before >= DIRECT_CALL_BYTES && end[-DIRECT_CALL_BYTES] == OPCODE_CALL)
        return DIRECT_CALL_BYTES;
    for (size_t length = 2; length <= LONGEST_CALL_BYTES && length <= before; length++) {
        Instruction call;
        if (instruction_decode(end - length, length, 0, &call) && call.length == length && instruction_is_call(&call))
            return length;
    }
    return 0;
}

static bool may_precede_displacement(uint8_t previous, uint8_t byte)
{
    return byte == OPCODE_CALL || byte == OPCODE_JUMP || (byte & MODRM_ADDRESSING_MASK) == MODRM_PC_RELATIVE ||
           (previous == OPCODE_ESCAPE && (byte & 0xf0) == OPCODE_BRANCH);
}

void instruction_scan_references(const uint8_t *bytes, size_t size, uint64_t addr, uint64_t low, uint64_t high,
                                 ReferenceVisitor *visit, void *data)
{
    uint8_t previous = 0;
    for (size_t at = 0; at + 1 + sizeof(int32_t) <= size; previous = bytes[at++]) {
        int32_t displacement;
        memcpy(&displacement, bytes + at + 1, sizeof displacement);
        uint64_t target = addr + at + 1 + sizeof displacement + (uint64_t)(int64_t)displacement;
        if (target - low < high - low && may_precede_displacement(previous, bytes[at]))
            visit(addr + at, target, data);
    }
}

void instruction_scan_short_branches(const uint8_t *bytes, size_t size, uint64_t addr, ReferenceVisitor *visit,
                                     void *data)
{
    for (size_t at = 0; at + 2 <= size; at++)
        if (bytes[at] == OPCODE_SHORT_JUMP || (bytes[at] & 0xf0) == OPCODE_SHORT_BRANCH_GROUP ||
            (bytes[at] & 0xfc) == FIRST_COUNTER_BRANCH_OPCODE)
            visit(addr + at, addr + at + 2 + (uint64_t)(int64_t)(int8_t)bytes[at + 1], data);
}
