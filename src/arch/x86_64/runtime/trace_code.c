#include "arch/x86_64/runtime/trace_code.h"

enum {
    EVEX = 0x62,
    VEX_NO_SOURCE = 0x78,
    VEX_WIDE = 0x80,
    VEX_256_BITS = 4,
    VEX_PREFIX_66 = 1,
    VEX_PREFIX_F3 = 2,
    VEX_PREFIX_F2 = 3,
    EVEX_FIXED_BIT = 4,
    EVEX_NOT_HIGH_R = 0x10,
    EVEX_NOT_HIGH_V = 8,
    OPCODE_STORE_VECTOR = 0x7f,
    OPCODE_MASK_TO_GPR = 0x93,
    OPCODE_LOAD_BYTE = 0xb6,
    OPCODE_SIGNS_TO_GPR = 0xd7,
    NARROW_MASK_BITS = 16,
};

void emit_trace_record(RawCode *code, uint32_t block, unsigned words, ExitId full)
{
    put_bytes(code, (const uint8_t[]){PREFIX_NO_EFFECT, PREFIX_NO_EFFECT}, 2);
    move(code, GPR_R10, GPR_RCX);
    put_bytes(code, (const uint8_t[]){PREFIX_GS, OPCODE_ESCAPE, OPCODE_LOAD_BYTE}, 3);
    put_memory_operand(code, GPR_RCX, in_guest(GUEST_TRACE + 2));
    uint8_t *has_room = hop(code, OPCODE_JUMP_IF_RCX_ZERO);
    move(code, GPR_RCX, GPR_R10);
    emit_exit(code, full);
    land(code, has_room);
    move(code, GPR_RCX, GPR_R10);
    store32_constant(code, at_base(GPR_R11, offsetof(TraceRecord, block)), block);
    store(code, at_base(GPR_R11, offsetof(TraceRecord, sp)), GPR_RSP);
    lea(code, GPR_R11, at_base(GPR_R11, (int32_t)(sizeof(TraceRecord) + words * sizeof(uint64_t))));
    store(code, in_guest(GUEST_TRACE), GPR_R11);
}

static int32_t word_offset(unsigned words_to_end)
{
    return -(int32_t)(words_to_end * sizeof(uint64_t));
}

static void emit_word(Copier *copier, Gpr from, unsigned words_to_end)
{
    copier_restore_cursor(copier);
    store(copier->code, at_base(GPR_R11, word_offset(words_to_end)), from);
}

/* The byte that follows LONG_VEX or EVEX, which has the registers' high bits inverted. */
static unsigned vex_registers(unsigned reg, unsigned other)
{
    return (~((is_extended(reg) ? REX_R : 0U) | (is_extended(other) ? REX_B : 0U)) & 7) << 5 | VEX_FIRST_MAP;
}

/* kmovw or kmovq, or vpmovmskb; into r10. */
static void emit_mask(Copier *copier, const Access *access)
{
    unsigned form = access->mask_bytes ? VEX_PREFIX_66 | (access->mask_bytes > 16 ? VEX_256_BITS : 0)
                    : access->form.lanes > NARROW_MASK_BITS ? VEX_WIDE | VEX_PREFIX_F2
                                                            : 0;
    put_byte(copier->code, LONG_VEX);
    put_byte(copier->code, vex_registers(GPR_R10, access->mask));
    put_byte(copier->code, VEX_NO_SOURCE | form);
    put_byte(copier->code, access->mask_bytes ? OPCODE_SIGNS_TO_GPR : OPCODE_MASK_TO_GPR);
    put_byte(copier->code, MODRM_REGISTER | (GPR_R10 & 7) << 3 | (access->mask & 7));
    copier->holds_r10 = false;
}

/* vmovdqu or vmovdqu32. The offset is a long one, since EVEX would scale a short one. */
static void emit_indices(RawCode *code, const Access *access, unsigned words_to_end)
{
    bool is_evex = access->mask_bytes == 0;
    unsigned length_bits = access->index_register_bytes / 32;
    put_byte(code, is_evex ? EVEX : LONG_VEX);
    put_byte(code, vex_registers(access->index, GPR_R11) | (is_evex && access->index < 16 ? EVEX_NOT_HIGH_R : 0));
    put_byte(code, VEX_NO_SOURCE | VEX_PREFIX_F3 | (is_evex ? EVEX_FIXED_BIT : length_bits * VEX_256_BITS));
    if (is_evex)
        put_byte(code, length_bits << 5 | EVEX_NOT_HIGH_V);
    put_byte(code, OPCODE_STORE_VECTOR);
    put_byte(code, MODRM_LONG_OFFSET | (access->index & 7) << 3 | (GPR_R11 & 7));
    put_long(code, (uint32_t)word_offset(words_to_end));
}

static Gpr load_address(Copier *copier, const GuestInstruction *instruction, const Access *access)
{
    if (instruction->is_pc_relative)
        return copier_load_constant(copier, instruction->common.pc_operand);
    if (access->memory.base == GPR_NONE && access->memory.index == GPR_NONE &&
        instruction->common.constant > UINT32_MAX && !instruction->modrm_at)
        return copier_load_constant(copier, instruction->common.constant);
    return copier_load_address(copier, access->memory, instruction->has_32_bit_address);
}

void emit_trace_access(Copier *copier, const GuestInstruction *instruction, const Access *access, unsigned words_to_end)
{
    emit_word(copier, load_address(copier, instruction, access), words_to_end);
    if (access->form.shape < SHAPE_MASKED)
        return;
    emit_mask(copier, access);
    emit_word(copier, GPR_R10, words_to_end - 1);
    if (access->form.shape == SHAPE_SCATTERED)
        emit_indices(copier->code, access, words_to_end - 2);
}

void emit_trace_access_end(Copier *copier, const Access *access, unsigned words_to_end)
{
    if (access->form.shape == SHAPE_REPEATED)
        emit_word(copier, access->memory.base, words_to_end - 1);
}

void emit_trace_arguments(Copier *copier, unsigned words_to_end)
{
    static const Gpr arguments[TRACED_ARGUMENTS] = {GPR_RDI, GPR_RSI, GPR_RDX};
    for (unsigned i = 0; i < TRACED_ARGUMENTS; i++)
        emit_word(copier, arguments[i], words_to_end - i);
}

void emit_trace_result(Copier *copier, unsigned words_to_end)
{
    emit_word(copier, GPR_RAX, words_to_end);
}
