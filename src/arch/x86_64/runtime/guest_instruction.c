#include "arch/x86_64/runtime/guest_instruction.h"

#include "arch/x86_64/register_numbers.h"

enum {
    VECTOR_STATE_MASK = 0xe6, /* SSE, AVX and AVX-512, for xsave */
    SHORT_VEX_BYTES = 2,
    LEGACY_SYSCALL_VECTOR = 0x80,
};

uint64_t guest_decoding_begin(GuestCpu *cpu)
{
    uint64_t fs_base;
    __asm__ volatile("rdfsbase %0; wrfsbase %1; xsave64 %c2(%1)"
                     : "=&r"(fs_base)
                     : "r"(cpu), "i"(GUEST_VECTORS), "a"(VECTOR_STATE_MASK), "d"(0)
                     : "memory");
    return fs_base;
}

void guest_decoding_end(GuestCpu *cpu, uint64_t fs_base)
{
    __asm__ volatile("wrfsbase %0; xrstor64 %c2(%1)"
                     :
                     : "r"(fs_base), "r"(cpu), "i"(GUEST_VECTORS), "a"(VECTOR_STATE_MASK), "d"(0)
                     : "memory");
}

static bool is_high_byte(ZydisRegister name)
{
    return name >= ZYDIS_REGISTER_AH && name <= ZYDIS_REGISTER_BH;
}

static uint16_t gpr_bit(ZydisRegister name)
{
    return (uint16_t)(1U << gpr_of(name));
}

/* Some instructions that are said only to write a register, as bsf is, may leave it as it was. */
static bool is_move(ZydisMnemonic mnemonic)
{
    return mnemonic == ZYDIS_MNEMONIC_MOV || mnemonic == ZYDIS_MNEMONIC_LEA || mnemonic == ZYDIS_MNEMONIC_MOVZX ||
           mnemonic == ZYDIS_MNEMONIC_MOVSX || mnemonic == ZYDIS_MNEMONIC_MOVSXD;
}

static bool note_register(GuestInstruction *instruction, ZydisMnemonic mnemonic, const ZydisDecodedOperand *operand)
{
    ZydisRegister name = operand->reg.value;
    bool is_written = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
    instruction->registers_used |= gpr_bit(name);
    instruction->registers_written |= is_written ? gpr_bit(name) : 0;
    bool is_replaced = is_move(mnemonic) && operand->actions == ZYDIS_OPERAND_ACTION_WRITE && operand->size >= 32;
    instruction->registers_read |= is_replaced ? 0 : gpr_bit(name);
    instruction->has_high_byte |= is_high_byte(name);
    return name != ZYDIS_REGISTER_GS || !is_written;
}

static bool note_memory(GuestInstruction *instruction, const ZydisDecodedInstruction *info,
                        const ZydisDecodedOperand *operand)
{
    const ZydisDecodedOperandMem *memory = &operand->mem;
    bool is_accessed = memory->type != ZYDIS_MEMOP_TYPE_AGEN && info->mnemonic != ZYDIS_MNEMONIC_NOP;
    uint8_t prefix = segment_prefix(memory->segment);
    instruction->registers_used |= gpr_bit(memory->base) | gpr_bit(memory->index);
    instruction->registers_read |= gpr_bit(memory->base) | gpr_bit(memory->index);
    instruction->may_fault |= is_accessed;
    instruction->may_write_code |=
        operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE && memory->base != ZYDIS_REGISTER_RSP;
    instruction->is_gs_relative |= is_accessed && prefix == PREFIX_GS;
    instruction->is_pc_relative |= memory->base == ZYDIS_REGISTER_RIP;
    if (operand->encoding == ZYDIS_OPERAND_ENCODING_MODRM_RM)
        instruction->memory = (Memory){prefix, gpr_of(memory->base), gpr_of(memory->index), info->raw.sib.scale,
                                       (int32_t)memory->disp.value};
    return memory->base != ZYDIS_REGISTER_EIP;
}

static bool note_operands(GuestInstruction *instruction, const Decoded *decoded)
{
    bool is_supported = true;
    for (size_t i = 0; i < decoded->info.operand_count; i++) {
        const ZydisDecodedOperand *operand = &decoded->operands[i];
        if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
            is_supported &= note_register(instruction, decoded->info.mnemonic, operand);
        else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
            is_supported &= note_memory(instruction, &decoded->info, operand);
    }
    const ZydisDecodedOperand *first = &decoded->operands[0];
    bool is_register = decoded->info.operand_count > 0 && first->type == ZYDIS_OPERAND_TYPE_REGISTER;
    instruction->first_register = is_register ? gpr_of(first->reg.value) : GPR_NONE;
    return is_supported;
}

static void note_encoding(GuestInstruction *instruction, const ZydisDecodedInstruction *info)
{
    bool is_legacy =
        info->encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY || info->encoding == ZYDIS_INSTRUCTION_ENCODING_3DNOW;
    bool is_short = info->encoding == ZYDIS_INSTRUCTION_ENCODING_VEX && info->raw.vex.size == SHORT_VEX_BYTES;
    instruction->encoding = is_legacy ? ENCODING_LEGACY : is_short ? ENCODING_SHORT_VEX : ENCODING_LONG_VEX;
    instruction->opcode = info->opcode;
    instruction->rex = info->attributes & ZYDIS_ATTRIB_HAS_REX ? instruction->common.bytes[info->raw.rex.offset] : 0;
    instruction->opcode_at = info->raw.prefix_count;
    instruction->modrm_at = info->raw.modrm.offset;
    instruction->rest_at =
        (uint8_t)(info->raw.modrm.offset + 1 + !!(info->attributes & ZYDIS_ATTRIB_HAS_SIB) + info->raw.disp.size / 8);
    instruction->has_32_bit_address = info->address_width == 32;
    instruction->is_wide = info->operand_width == 64;
}

static bool note_mnemonic(GuestInstruction *instruction, const ZydisDecodedInstruction *info)
{
    switch (info->mnemonic) {
    case ZYDIS_MNEMONIC_ADD:
    case ZYDIS_MNEMONIC_AND:
    case ZYDIS_MNEMONIC_CMP:
    case ZYDIS_MNEMONIC_NEG:
    case ZYDIS_MNEMONIC_OR:
    case ZYDIS_MNEMONIC_SUB:
    case ZYDIS_MNEMONIC_TEST:
    case ZYDIS_MNEMONIC_XOR:
        instruction->sets_all_flags = true;
        return true;
    case ZYDIS_MNEMONIC_DIV:
    case ZYDIS_MNEMONIC_IDIV:
        instruction->may_fault = true;
        return true;
    case ZYDIS_MNEMONIC_RET:
        instruction->popped_bytes = (uint16_t)info->raw.imm[0].value.u;
        return true;
    case ZYDIS_MNEMONIC_SYSCALL:
        instruction->role = ROLE_SYSCALL;
        return true;
    case ZYDIS_MNEMONIC_RDGSBASE:
        instruction->role = ROLE_READS_GS_BASE;
        return true;
    case ZYDIS_MNEMONIC_WRGSBASE:
        instruction->role = ROLE_WRITES_GS_BASE;
        return true;
    case ZYDIS_MNEMONIC_INT:
    case ZYDIS_MNEMONIC_INT1:
    case ZYDIS_MNEMONIC_INT3:
        instruction->common.flow = FLOW_TRAP;
        return info->raw.imm[0].value.u != LEGACY_SYSCALL_VECTOR;
    case ZYDIS_MNEMONIC_IRET:
    case ZYDIS_MNEMONIC_IRETD:
    case ZYDIS_MNEMONIC_IRETQ:
    case ZYDIS_MNEMONIC_SYSENTER:
    case ZYDIS_MNEMONIC_XBEGIN:
        return false;
    default:
        return true;
    }
}

/* Such an instruction would need two spilled registers. */
static bool lacks_scratch(const GuestInstruction *instruction)
{
    const unsigned kept = 1 << GPR_R10 | 1 << GPR_R11;
    return instruction->is_gs_relative && instruction->is_pc_relative &&
           (instruction->has_high_byte || (instruction->registers_used & kept) == kept);
}

DecodeResult guest_instruction_decode(const uint8_t *bytes, size_t available, uint64_t addr,
                                      GuestInstruction *instruction)
{
    Decoded decoded;
    ZyanStatus status = decode_with_status(bytes, available, &decoded);
    if (!ZYAN_SUCCESS(status))
        return status == ZYDIS_STATUS_NO_MORE_DATA ? DECODE_NEEDS_MORE_BYTES : DECODE_UNKNOWN;
    const ZydisDecodedInstruction *info = &decoded.info;
    *instruction = (GuestInstruction){.reads_flags = info->cpu_flags && info->cpu_flags->tested};
    instruction_describe(&decoded, bytes, addr, &instruction->common);
    note_encoding(instruction, info);
    bool is_supported = note_operands(instruction, &decoded) && note_mnemonic(instruction, info) &&
                        !lacks_scratch(instruction) && info->meta.branch_type != ZYDIS_BRANCH_TYPE_FAR;
    return is_supported ? DECODED : DECODE_UNSUPPORTED;
}

bool guest_flags_are_dead(const GuestInstruction *instructions, size_t count)
{
    for (size_t i = 0; i < count && !instructions[i].reads_flags && !instructions[i].may_fault; i++)
        if (instructions[i].sets_all_flags)
            return true;
    return false;
}
