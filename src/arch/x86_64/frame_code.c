#include "arch/frame_code.h"

#include "arch/instruction.h"
#include "arch/x86_64/assembly.h"
#include "arch/x86_64/decoder.h"

#define RBP ZYDIS_REGISTER_RBP

enum {
    MOST_STEPS = 1500,
    MOST_PROLOGUE_STEPS = 24,
    UNKNOWN_BASE = -1,
};

/* One way through the code, and what it has made of the two registers. */
typedef struct {
    uint64_t addr;
    StackSlot sp;
    StackSlot fp;
    int32_t own_fp_offset; /* where this way has itself pushed the frame pointer, or 0 */
    WayOut way;
} Walker;

static bool is_register(const ZydisDecodedOperand *operand, ZydisRegister name)
{
    return operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
           ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, operand->reg.value) == name;
}

static StackSlot value_of(const Walker *walker, ZydisRegister name, int64_t added)
{
    StackSlot slot = name == RSP ? walker->sp : name == RBP ? walker->fp : (StackSlot){UNKNOWN_BASE, 0};
    return (StackSlot){slot.base, (int32_t)(slot.offset + added)};
}

/* What an instruction leaves in the register that is its first operand. */
static StackSlot result_of(const Walker *walker, const Decoded *decoded)
{
    ZydisMnemonic mnemonic = decoded->info.mnemonic;
    const ZydisDecodedOperand *source = &decoded->operands[1];
    if ((mnemonic == ZYDIS_MNEMONIC_ADD || mnemonic == ZYDIS_MNEMONIC_SUB) &&
        source->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
        return value_of(walker, decoded->operands[0].reg.value,
                        mnemonic == ZYDIS_MNEMONIC_ADD ? source->imm.value.s : -source->imm.value.s);
    if (mnemonic == ZYDIS_MNEMONIC_MOV && source->type == ZYDIS_OPERAND_TYPE_REGISTER)
        return value_of(walker, source->reg.value, 0);
    if (mnemonic == ZYDIS_MNEMONIC_LEA && source->mem.index == ZYDIS_REGISTER_NONE)
        return value_of(walker, source->mem.base, source->mem.disp.value);
    return (StackSlot){UNKNOWN_BASE, 0};
}

static void pop(Walker *walker, bool into_fp)
{
    if (into_fp && !(walker->own_fp_offset && walker->sp.offset == walker->own_fp_offset))
        walker->way = (WayOut){.saved_fp = walker->sp, .restores_fp = true};
    walker->sp.offset += WORD_BYTES;
}

static void follow_stack(Walker *walker, const Decoded *decoded)
{
    const ZydisDecodedOperand *first = &decoded->operands[0];
    bool is_written = decoded->info.operand_count_visible > 0 && first->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
    if (decoded->info.meta.category == ZYDIS_CATEGORY_PUSH) {
        walker->sp.offset -= WORD_BYTES;
        walker->own_fp_offset = is_register(first, RBP) ? walker->sp.offset : walker->own_fp_offset;
    } else if (decoded->info.meta.category == ZYDIS_CATEGORY_POP) {
        pop(walker, is_register(first, RBP));
    } else if (decoded->info.mnemonic == ZYDIS_MNEMONIC_LEAVE) {
        walker->sp = walker->fp;
        pop(walker, true);
    } else if (is_written && is_register(first, RSP)) {
        walker->sp = result_of(walker, decoded);
    } else if (is_written && is_register(first, RBP)) {
        /* Go loads it back, where others pop it. */
        const ZydisDecodedOperand *source = &decoded->operands[1];
        if (decoded->info.mnemonic == ZYDIS_MNEMONIC_MOV && source->type == ZYDIS_OPERAND_TYPE_MEMORY &&
            source->mem.base == RSP)
            walker->way = (WayOut){.saved_fp = value_of(walker, RSP, source->mem.disp.value), .restores_fp = true};
        walker->fp = result_of(walker, decoded);
    }
}

static void queue_at(GArray *queue, GHashTable *seen, Walker walker, uint64_t addr)
{
    walker.addr = addr;
    if (g_hash_table_add(seen, (void *)addr))
        g_array_append_val(queue, walker);
}

bool frame_find_way_out(CodePlace place, WayOut *way)
{
    g_autoptr(GArray) queue = g_array_new(FALSE, FALSE, sizeof(Walker));
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    queue_at(queue, seen, (Walker){.sp = {REGISTER_SP, 0}, .fp = {REGISTER_FP, 0}}, place.addr);
    for (guint next = 0; next < MIN(queue->len, MOST_STEPS); next++) {
        Walker walker = g_array_index(queue, Walker, next);
        size_t available;
        const uint8_t *bytes = place.source(place.data, walker.addr, &available);
        Instruction instruction;
        Decoded decoded;
        if (!bytes || !instruction_decode(bytes, available, walker.addr, &instruction) ||
            !decode_fully(bytes, available, &decoded))
            continue;
        if (instruction.flow == FLOW_RETURN && walker.sp.base != UNKNOWN_BASE && walker.sp.offset >= 0) {
            *way = walker.way;
            way->return_addr = walker.sp;
            way->caller_sp = value_of(&walker, RSP, WORD_BYTES);
            return true;
        }
        follow_stack(&walker, &decoded);
        if (instruction_falls_through(&instruction))
            queue_at(queue, seen, walker, instruction_end(&instruction));
        if (instruction_is_direct_jump(&instruction))
            queue_at(queue, seen, walker, instruction.target);
    }
    return false;
}

uint32_t frame_bytes_below_fp(const uint8_t *entry, size_t size)
{
    Walker walker = {.sp = {REGISTER_SP, 0}, .fp = {UNKNOWN_BASE, 0}};
    int32_t bytes = 0;
    Decoded decoded;
    for (int step = 0; step < MOST_PROLOGUE_STEPS && decode_fully(entry, size, &decoded); step++) {
        follow_stack(&walker, &decoded);
        if (decoded.info.meta.category == ZYDIS_CATEGORY_CALL || walker.sp.base == UNKNOWN_BASE)
            break;
        bytes = walker.fp.base == REGISTER_SP ? MAX(bytes, walker.fp.offset - walker.sp.offset) : bytes;
        entry += decoded.info.length;
        size -= decoded.info.length;
    }
    return (uint32_t)bytes;
}

static uint64_t register_value(const Registers *registers, ZydisRegister name)
{
    /* From the order of their encodings to that of DWARF. */
    static const uint8_t numbers[] = {0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15};
    return ZydisRegisterGetClass(name) == ZYDIS_REGCLASS_GPR64 ? registers->value[numbers[ZydisRegisterGetId(name)]]
                                                               : 0;
}

/* Of a copy's two, the destination comes first, and is the likelier to be fresh memory. */
uint64_t instruction_touched_addr(const uint8_t *bytes, size_t available, const Registers *registers)
{
    Decoded decoded;
    for (size_t i = 0, count = decode_fully(bytes, available, &decoded) ? decoded.info.operand_count : 0; i < count;
         i++) {
        const ZydisDecodedOperand *operand = &decoded.operands[i];
        if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY)
            continue;
        uint64_t base = operand->mem.base == ZYDIS_REGISTER_RIP ? registers->value[REGISTER_PC] + decoded.info.length
                                                                : register_value(registers, operand->mem.base);
        return base + register_value(registers, operand->mem.index) * operand->mem.scale +
               (uint64_t)operand->mem.disp.value;
    }
    return 0;
}

static bool code_starts_with(CodePlace place, size_t bytes_before, const char *opcode)
{
    size_t available = 0;
    const uint8_t *bytes = place.source(place.data, place.addr - bytes_before, &available);
    return bytes && available >= strlen(opcode) && memcmp(bytes, opcode, strlen(opcode)) == 0;
}

/* A stub jumps straight on, unless it must be bound: then it pushes its number and goes to the first stub, which pushes
 * the module's identity and jumps to the binder. */
int32_t stub_stack_bytes(CodePlace place)
{
    static const char push_from_memory[] = "\xff\x35", jump_by_memory[] = "\xff\x25", jump[] = "\xe9";
    const size_t push_bytes = strlen(push_from_memory) + sizeof(int32_t);
    if (code_starts_with(place, 0, jump_by_memory))
        return (code_starts_with(place, push_bytes, push_from_memory) ? 3 : 1) * WORD_BYTES;
    return (code_starts_with(place, 0, push_from_memory) || code_starts_with(place, 0, jump) ? 2 : 1) * WORD_BYTES;
}

uint64_t stub_slot_addr(CodePlace place)
{
    size_t available = 0;
    const uint8_t *bytes = place.source(place.data, place.addr, &available);
    Instruction first;
    if (!bytes || !instruction_decode(bytes, available, place.addr, &first))
        return 0;
    return first.is_landing ? stub_slot_addr((CodePlace){place.source, place.data, instruction_end(&first)})
                            : first.pc_operand;
}

/* The trampoline is libc's, which gives it rules. */
int32_t frame_signal_registers_offset(G_GNUC_UNUSED CodePlace place)
{
    return 0;
}
