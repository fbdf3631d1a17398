/* A switch is some arrangement of these, with the first perhaps far ahead and the values perhaps kept on the stack:
 *
 *     lea    table(%rip), %rdx
 *     cmp    $5, %eax
 *     ja     default
 *     movslq (%rdx,%rax,4), %rax
 *     add    %rdx, %rax
 *     jmp    *%rax
 *
 * The table is the same on every path, so only the nearest write of each value is looked at. */
#include "arch/x86_64/backtrack.h"

#include "arch/x86_64/decoder.h"

enum {
    MOST_DEPTH = 8,
    MOST_STEPS_BACK = 24,
};

/* A whole register, or a place in memory. */
typedef struct {
    bool is_memory;
    ZydisRegister base, index;
    int64_t displacement;
} Place;

/* A constant, plus perhaps an entry of a table, plus perhaps something unknown. */
typedef struct {
    uint64_t constant;
    bool has_unknown;
    const Instruction *load; /* of the entry, or NULL */
    Place index;
    uint64_t table_addr;
    uint32_t entry_bytes;
} Value;

static const Value unknown = {.has_unknown = true};

static bool decode(const Instruction *instruction, Decoded *decoded)
{
    return instruction && instruction->bytes && decode_fully(instruction->bytes, instruction->length, decoded);
}

static Place in_register(ZydisRegister name)
{
    return (Place){.base = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name)};
}

static Place place_of(const Instruction *instruction, const ZydisDecodedOperand *operand)
{
    if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY)
        return in_register(operand->type == ZYDIS_OPERAND_TYPE_REGISTER ? operand->reg.value : ZYDIS_REGISTER_NONE);
    return (Place){true, operand->mem.base, operand->mem.index,
                   (int64_t)instruction->pc_operand ?: operand->mem.disp.value};
}

static bool is_same(Place a, Place b)
{
    return (a.is_memory || a.base) && a.is_memory == b.is_memory && a.base == b.base && a.index == b.index &&
           a.displacement == b.displacement;
}

/* A compiler that knows the callee may keep a value in any register but that of the result. */
static bool writes(const Instruction *instruction, const void *data)
{
    const Place *place = data;
    if (instruction_is_call(instruction))
        return is_same(*place, in_register(ZYDIS_REGISTER_RAX));
    Decoded decoded;
    if (!decode(instruction, &decoded))
        return false;
    for (size_t i = 0; i < decoded.info.operand_count; i++)
        if ((decoded.operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) &&
            is_same(*place, place_of(instruction, &decoded.operands[i])))
            return true;
    return false;
}

static bool is_copy(const Decoded *decoded)
{
    ZydisMnemonic mnemonic = decoded->info.mnemonic;
    return mnemonic == ZYDIS_MNEMONIC_MOV || mnemonic == ZYDIS_MNEMONIC_MOVZX || mnemonic == ZYDIS_MNEMONIC_MOVSX ||
           mnemonic == ZYDIS_MNEMONIC_MOVSXD || mnemonic == ZYDIS_MNEMONIC_CDQE || mnemonic == ZYDIS_MNEMONIC_MOVQ;
}

static Value sum(Value a, Value b)
{
    if (a.load && b.load)
        return unknown;
    Value result = a.load ? a : b;
    result.constant = a.constant + b.constant;
    result.has_unknown = a.has_unknown || b.has_unknown;
    return result;
}

static Value value_before(Paths *paths, const Instruction *at, Place place, int depth);

static Value address_of(Paths *paths, const Instruction *at, const ZydisDecodedOperand *operand, int depth)
{
    if (at->pc_operand)
        return (Value){.constant = at->pc_operand};
    Value addr = {.constant = (uint64_t)operand->mem.disp.value};
    if (operand->mem.base)
        addr = sum(addr, value_before(paths, at, in_register(operand->mem.base), depth));
    if (operand->mem.index)
        addr = sum(addr,
                   operand->mem.scale > 1 ? unknown : value_before(paths, at, in_register(operand->mem.index), depth));
    return addr;
}

static Value entry_of(Paths *paths, const Instruction *at, const ZydisDecodedOperand *operand, int depth)
{
    Value addr = address_of(paths, at, operand, depth);
    /* Where gcc knows the index it may still read the table. */
    bool is_one_entry = at->pc_operand && (operand->size == 32 || at->flow == FLOW_JUMP_INDIRECT);
    if (!addr.constant || !(addr.has_unknown || addr.load || is_one_entry))
        return unknown;
    return (Value){.load = at,
                   .index = in_register(operand->mem.scale > 1 ? operand->mem.index : operand->mem.base),
                   .table_addr = addr.constant,
                   .entry_bytes = operand->size / 8U};
}

static Value value_of(Paths *paths, const Instruction *at, const ZydisDecodedOperand *operand, int depth)
{
    if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
        return (Value){.constant = operand->imm.value.u};
    Place place = place_of(at, operand);
    bool is_on_stack = !place.index && (place.base == ZYDIS_REGISTER_RSP || place.base == ZYDIS_REGISTER_RBP);
    return place.is_memory && !is_on_stack ? entry_of(paths, at, operand, depth)
                                           : value_before(paths, at, place, depth);
}

static Value value_before(Paths *paths, const Instruction *at, Place place, int depth)
{
    const Instruction *writer = depth++ < MOST_DEPTH ? paths->nearest_before(paths, at, writes, &place) : NULL;
    Decoded decoded;
    if (!decode(writer, &decoded))
        return unknown;
    if (is_copy(&decoded))
        return value_of(paths, writer, &decoded.operands[1], depth);
    if (decoded.info.mnemonic == ZYDIS_MNEMONIC_LEA)
        return address_of(paths, writer, &decoded.operands[1], depth);
    if (decoded.info.mnemonic == ZYDIS_MNEMONIC_ADD)
        return sum(value_before(paths, writer, place, depth), value_of(paths, writer, &decoded.operands[1], depth));
    return unknown;
}

/* The state of a walk back from the load of an entry to the check of its index. */
typedef struct {
    Place index;
    Place checked;
    uint64_t count; /* that the check lets through */
    enum {
        NO_BRANCH_YET,
        PASSES_BELOW,
        PASSES_UP_TO,
        CHECK_FOUND,
    } stage;
} Guard;

static bool note_branch(Guard *guard, ZydisMnemonic mnemonic, bool is_taken)
{
    if (mnemonic == (is_taken ? ZYDIS_MNEMONIC_JBE : ZYDIS_MNEMONIC_JNBE))
        guard->stage = PASSES_UP_TO;
    else if (mnemonic == (is_taken ? ZYDIS_MNEMONIC_JB : ZYDIS_MNEMONIC_JNB))
        guard->stage = PASSES_BELOW;
    return guard->stage != NO_BRANCH_YET;
}

static bool note_comparison(Guard *guard, const Instruction *at, const Decoded *decoded)
{
    const ZydisDecodedOperand *limit = &decoded->operands[1];
    if ((decoded->info.mnemonic != ZYDIS_MNEMONIC_CMP && decoded->info.mnemonic != ZYDIS_MNEMONIC_SUB) ||
        limit->type != ZYDIS_OPERAND_TYPE_IMMEDIATE)
        return false;
    guard->checked = place_of(at, &decoded->operands[0]);
    guard->count =
        (limit->imm.value.u & UINT64_MAX >> (64 - decoded->operands[0].size)) + (guard->stage == PASSES_UP_TO);
    guard->stage = CHECK_FOUND;
    return true;
}

static bool note_index_source(Guard *guard, const Instruction *at, const Decoded *decoded)
{
    const ZydisDecodedOperand *source = &decoded->operands[1];
    bool scales = decoded->info.mnemonic == ZYDIS_MNEMONIC_LEA && !source->mem.base && !source->mem.disp.value;
    guard->index = scales ? in_register(source->mem.index) : place_of(at, source);
    return scales || is_copy(decoded);
}

static bool step_back(Guard *guard, const Instruction *at, const Instruction *next)
{
    Decoded decoded;
    if (!decode(at, &decoded))
        return false;
    if (at->flow == FLOW_BRANCH && guard->stage == NO_BRANCH_YET)
        return note_branch(guard, decoded.info.mnemonic, at->target == next->addr);
    bool awaits_flags = guard->stage == PASSES_BELOW || guard->stage == PASSES_UP_TO;
    if (awaits_flags && decoded.info.cpu_flags && decoded.info.cpu_flags->modified)
        return note_comparison(guard, at, &decoded);
    if (guard->stage == CHECK_FOUND && writes(at, &guard->checked)) {
        guard->checked = place_of(at, &decoded.operands[1]);
        return is_copy(&decoded);
    }
    return !writes(at, &guard->index) || note_index_source(guard, at, &decoded);
}

static uint32_t count_entries(Paths *paths, const Value *target)
{
    if (target->load->pc_operand)
        return 1;
    Guard guard = {.index = target->index};
    const Instruction *next = target->load;
    for (int i = 0; i < MOST_STEPS_BACK; i++) {
        const Instruction *at = paths->only_before(paths, next);
        if (!step_back(&guard, at, next))
            break;
        if (is_same(guard.index, guard.checked) && guard.count < UINT32_MAX)
            return (uint32_t)guard.count;
        next = at;
    }
    return UINT32_MAX;
}

bool backtrack_jump_table(Paths *paths, const Instruction *jump, JumpTable *table)
{
    Decoded decoded;
    Value target = decode(jump, &decoded) ? value_of(paths, jump, &decoded.operands[0], 0) : unknown;
    if (!target.load || target.has_unknown || target.entry_bytes == 0 || target.entry_bytes > sizeof(uint64_t))
        return false;
    *table = (JumpTable){target.table_addr, target.constant, target.entry_bytes, count_entries(paths, &target)};
    return true;
}

bool backtrack_passes_nonzero(Paths *paths, const Instruction *call)
{
    Place argument = in_register(ZYDIS_REGISTER_RDI);
    const Instruction *at = paths->only_before(paths, call);
    for (int i = 0; at && i < MOST_STEPS_BACK && !writes(at, &argument); i++)
        at = paths->only_before(paths, at);
    Decoded decoded;
    return decode(at, &decoded) && writes(at, &argument) && is_copy(&decoded) &&
           decoded.operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE && decoded.operands[1].imm.value.u != 0;
}
