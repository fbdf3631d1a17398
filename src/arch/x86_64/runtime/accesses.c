#include "arch/x86_64/runtime/accesses.h"

#include "arch/x86_64/register_numbers.h"

enum {
    CANARY_OFFSET = 0x28
};

static bool touches_no_data(const ZydisDecodedInstruction *info)
{
    switch (info->meta.category) {
    case ZYDIS_CATEGORY_NOP:
    case ZYDIS_CATEGORY_WIDENOP:
    case ZYDIS_CATEGORY_PREFETCH:
    case ZYDIS_CATEGORY_PREFETCHWT1:
    case ZYDIS_CATEGORY_CLFLUSHOPT:
    case ZYDIS_CATEGORY_CLWB:
        return true;
    default:
        return info->mnemonic == ZYDIS_MNEMONIC_CLFLUSH;
    }
}

static bool is_data(const ZydisDecodedOperand *operand)
{
    const ZydisDecodedOperandMem *memory = &operand->mem;
    if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY || operand->size == 0)
        return false;
    bool is_stack = operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN && memory->segment == ZYDIS_REGISTER_SS;
    bool is_canary = memory->segment == ZYDIS_REGISTER_FS && !memory->base && memory->disp.value == CANARY_OFFSET;
    return (memory->type == ZYDIS_MEMOP_TYPE_MEM || memory->type == ZYDIS_MEMOP_TYPE_VSIB) && !is_stack && !is_canary;
}

/* In the other classes the mask chooses among the results, and all of the operand is read. */
static bool masks_memory(const ZydisDecodedInstruction *info, bool writes)
{
    switch (info->meta.exception_class) {
    case ZYDIS_EXCEPTION_CLASS_E4NF:
    case ZYDIS_EXCEPTION_CLASS_E6NF:
    case ZYDIS_EXCEPTION_CLASS_E9NF:
        return writes;
    default:
        return info->avx.broadcast.mode == ZYDIS_BROADCAST_MODE_INVALID;
    }
}

static bool is_masked_move(ZydisMnemonic mnemonic)
{
    return mnemonic == ZYDIS_MNEMONIC_VMASKMOVPS || mnemonic == ZYDIS_MNEMONIC_VMASKMOVPD ||
           mnemonic == ZYDIS_MNEMONIC_VPMASKMOVD || mnemonic == ZYDIS_MNEMONIC_VPMASKMOVQ ||
           mnemonic == ZYDIS_MNEMONIC_MASKMOVDQU || mnemonic == ZYDIS_MNEMONIC_VMASKMOVDQU;
}

static bool has_wide_indices(ZydisMnemonic mnemonic)
{
    switch (mnemonic) {
    case ZYDIS_MNEMONIC_VGATHERQPS:
    case ZYDIS_MNEMONIC_VGATHERQPD:
    case ZYDIS_MNEMONIC_VPGATHERQD:
    case ZYDIS_MNEMONIC_VPGATHERQQ:
    case ZYDIS_MNEMONIC_VSCATTERQPS:
    case ZYDIS_MNEMONIC_VSCATTERQPD:
    case ZYDIS_MNEMONIC_VPSCATTERQD:
    case ZYDIS_MNEMONIC_VPSCATTERQQ:
        return true;
    default:
        return false;
    }
}

static void divide(Access *access, Shape shape, unsigned element_bytes, unsigned lanes)
{
    access->form.shape = shape;
    access->form.bytes = (uint16_t)element_bytes;
    access->form.lanes = (uint8_t)lanes;
    access->form.words = 2;
}

static void mask_by(Access *access, ZydisRegister mask)
{
    bool is_vector = vector_of(mask) != NO_VECTOR;
    access->mask = (uint8_t)(is_vector ? vector_of(mask) : mask - ZYDIS_REGISTER_K0);
    access->mask_bytes = (uint8_t)(is_vector ? vector_bytes(mask) : 0);
    access->form.mask_stride = (uint8_t)(is_vector ? access->form.bytes : 1);
}

static void describe_scattered(Access *access, const Decoded *decoded, const ZydisDecodedOperand *operand)
{
    const ZydisDecodedInstruction *info = &decoded->info;
    unsigned element_bytes = operand->size / 8;
    unsigned index_bytes = has_wide_indices(info->mnemonic) ? sizeof(uint64_t) : sizeof(uint32_t);
    divide(access, SHAPE_SCATTERED, element_bytes,
           info->avx.vector_length / 8 / (element_bytes > index_bytes ? element_bytes : index_bytes));
    access->index = (uint8_t)vector_of(operand->mem.index);
    access->index_register_bytes = (uint8_t)vector_bytes(operand->mem.index);
    access->form.index_bytes = (uint8_t)index_bytes;
    access->form.scale_bits = access->memory.scale_bits;
    access->form.words += access->index_register_bytes / sizeof(uint64_t);
    mask_by(access, info->avx.mask.reg ?: decoded->operands[2].reg.value);
}

static void describe_shape(Access *access, const Decoded *decoded, const ZydisDecodedOperand *operand)
{
    const ZydisDecodedInstruction *info = &decoded->info;
    ZydisInstructionCategory category = info->meta.category;
    unsigned bytes = access->form.bytes;
    unsigned element_bytes = operand->element_size / 8 ?: bytes;
    if (operand->mem.type == ZYDIS_MEMOP_TYPE_VSIB) {
        describe_scattered(access, decoded, operand);
    } else if (info->attributes & (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE)) {
        divide(access, SHAPE_REPEATED, bytes, 1);
    } else if (is_masked_move(info->mnemonic)) {
        element_bytes = operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN ? 1 : element_bytes;
        divide(access, SHAPE_MASKED, element_bytes, bytes / element_bytes);
        mask_by(access, decoded->operands[1].reg.value);
    } else if (info->avx.mask.reg > ZYDIS_REGISTER_K0 && masks_memory(info, access->form.writes)) {
        bool is_compressed = category == ZYDIS_CATEGORY_COMPRESS || category == ZYDIS_CATEGORY_EXPAND;
        divide(access, is_compressed ? SHAPE_COMPRESSED : SHAPE_MASKED, element_bytes, bytes / element_bytes);
        mask_by(access, info->avx.mask.reg);
    }
}

static Access describe(const Decoded *decoded, const ZydisDecodedOperand *operand)
{
    const ZydisDecodedOperandMem *memory = &operand->mem;
    Access access = {
        .form = {.bytes = operand->size / 8,
                 .reads = operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ,
                 .writes = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE,
                 .prefix = segment_prefix(memory->segment),
                 .words = 1},
        .memory = {0, gpr_of(memory->base), gpr_of(memory->index), decoded->info.raw.sib.scale,
                   (int32_t)memory->disp.value},
    };
    access.is_on_stack = access.memory.base == GPR_RSP;
    describe_shape(&access, decoded, operand);
    access.form.is_simple = access.form.shape == SHAPE_PLAIN && !access.form.prefix;
    return access;
}

void accesses_decode(const GuestInstruction *instruction, Accesses *accesses)
{
    *accesses = (Accesses){0};
    Decoded decoded;
    bool may_matter = instruction->may_fault || instruction->opcode == OPCODE_NOP;
    if (!may_matter || !decode_fully(instruction->common.bytes, instruction->common.length, &decoded) ||
        touches_no_data(&decoded.info))
        return;
    accesses->is_pause = decoded.info.mnemonic == ZYDIS_MNEMONIC_PAUSE;
    for (size_t i = decoded.info.operand_count; i-- > 0 && accesses->count < MOST_ACCESSES;)
        if (is_data(&decoded.operands[i]))
            accesses->of[accesses->count++] = describe(&decoded, &decoded.operands[i]);
}

static int64_t index_of_lane(const AccessForm *form, const void *indices, unsigned lane)
{
    return form->index_bytes == sizeof(int64_t) ? ((const int64_t *)indices)[lane] : ((const int32_t *)indices)[lane];
}

Range access_lane(const AccessForm *form, const uint64_t *words, unsigned lane)
{
    if (form->shape == SHAPE_REPEATED)
        return words[1] >= words[0] ? (Range){words[0], words[1]}
                                    : (Range){words[1] + form->bytes, words[0] + form->bytes};
    if (!(words[1] >> ((lane + 1) * form->mask_stride - 1) & 1))
        return (Range){0};
    unsigned place =
        form->shape == SHAPE_COMPRESSED ? (unsigned)__builtin_popcountll(words[1] & ((UINT64_C(1) << lane) - 1)) : lane;
    uint64_t addr =
        words[0] + (form->shape == SHAPE_SCATTERED ? (uint64_t)index_of_lane(form, words + 2, lane) << form->scale_bits
                                                   : (uint64_t)place * form->bytes);
    return (Range){addr, addr + form->bytes};
}
