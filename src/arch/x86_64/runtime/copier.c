#include "arch/x86_64/runtime/copier.h"

enum {
    LONG_VEX = 0xc4,
    VEX_NOT_R = 0x80,
    VEX_NOT_X = 0x40,
    VEX_NOT_B = 0x20,
    VEX_FIRST_MAP = 1,
};

static bool uses(const GuestInstruction *instruction, Gpr name)
{
    return instruction->registers_used & 1 << name;
}

void copier_park_cursor(Copier *copier)
{
    if (!copier->has_parked_cursor)
        store(copier->code, in_guest(GUEST_CURSOR), GPR_R11);
    copier->has_parked_cursor = true;
}

void copier_restore_cursor(Copier *copier)
{
    if (copier->is_cursor_displaced)
        load(copier->code, GPR_R11, in_guest(GUEST_CURSOR));
    copier->is_cursor_displaced = copier->holds_r11 = false;
}

static void displace_cursor(Copier *copier)
{
    copier_park_cursor(copier);
    copier->is_cursor_displaced = true;
}

static void load_kept_registers(Copier *copier, const GuestInstruction *instruction)
{
    if (uses(instruction, GPR_R11) && !copier->holds_r11) {
        displace_cursor(copier);
        load(copier->code, GPR_R11, guest_register(GPR_R11));
        copier->holds_r11 = true;
    }
    if (uses(instruction, GPR_R10) && !copier->holds_r10) {
        load(copier->code, GPR_R10, guest_register(GPR_R10));
        copier->holds_r10 = true;
    }
}

static void store_kept_registers(RawCode *code, const GuestInstruction *instruction)
{
    for (Gpr name = GPR_R10; name <= GPR_R11; name++)
        if (instruction->registers_written & 1 << name)
            store(code, guest_register(name), name);
}

/* Takes a register that the instruction doesn't use. Only one of the first eight has to be put back. */
static Gpr take_scratch(Copier *copier, const GuestInstruction *instruction)
{
    if (!instruction->has_high_byte && !uses(instruction, GPR_R10)) {
        copier->holds_r10 = false;
        return GPR_R10;
    }
    if (!instruction->has_high_byte && !uses(instruction, GPR_R11)) {
        displace_cursor(copier);
        copier->holds_r11 = false;
        return GPR_R11;
    }
    Gpr name = GPR_RDI;
    while (uses(instruction, name) || name == GPR_RSP || name == GPR_RBP)
        name--;
    store(copier->code, in_guest(GUEST_SPILL), name);
    return name;
}

static void compute_address(RawCode *code, const GuestInstruction *instruction, Gpr scratch)
{
    uint64_t addr = instruction->common.pc_operand;
    if (!instruction->is_gs_relative) {
        move_constant(code, scratch, addr);
        return;
    }
    Memory memory = instruction->memory;
    load(code, scratch, in_guest(GUEST_GS_BASE));
    if (memory.base != GPR_NONE)
        lea(code, scratch, at_sum(memory.base, scratch, 0));
    lea(code, scratch, (Memory){0, scratch, memory.index, memory.scale_bits, memory.offset});
}

/* Up to the ModRM byte, with the bits that extend the base and the index made to suit the new base. */
static void copy_opcode(RawCode *code, const GuestInstruction *instruction, Gpr base)
{
    const uint8_t *bytes = instruction->common.bytes;
    size_t at = 0;
    for (; at < instruction->opcode_at; at++)
        if (bytes[at] != PREFIX_GS && (bytes[at] & ~(REX_W | REX_R | REX_X | REX_B)) != REX)
            put_byte(code, bytes[at]);
    unsigned vex_bits = VEX_NOT_X | (is_extended(base) ? 0 : VEX_NOT_B);
    if (instruction->encoding == ENCODING_LEGACY) {
        put_rex(code, instruction->rex & ~(REX_X | REX_B), GPR_NONE, GPR_NONE, base);
    } else if (instruction->encoding == ENCODING_SHORT_VEX) {
        put_byte(code, LONG_VEX);
        put_byte(code, (bytes[at + 1] & VEX_NOT_R) | vex_bits | VEX_FIRST_MAP);
        put_byte(code, bytes[at + 1] & ~VEX_NOT_R);
        at += 2;
    } else {
        put_byte(code, bytes[at]);
        put_byte(code, (bytes[at + 1] & ~(VEX_NOT_X | VEX_NOT_B)) | vex_bits);
        at += 2;
    }
    put_bytes(code, bytes + at, instruction->modrm_at - at);
}

static void copy_with_operand(RawCode *code, const GuestInstruction *instruction, Memory memory)
{
    const uint8_t *bytes = instruction->common.bytes;
    copy_opcode(code, instruction, memory.base);
    put_memory_operand(code, (bytes[instruction->modrm_at] & MODRM_REG_MASK) >> 3, memory);
    put_bytes(code, bytes + instruction->rest_at, instruction->common.length - instruction->rest_at);
}

/* A program that is linked at a fixed address lies low enough to be reached without a register. */
static bool has_low_operand(const GuestInstruction *instruction)
{
    return !instruction->is_gs_relative && instruction->common.pc_operand <= INT32_MAX &&
           instruction->common.length + 2 <= INSTRUCTION_MAX_BYTES;
}

static Gpr copy_readdressed(Copier *copier, const GuestInstruction *instruction)
{
    RawCode *code = copier->code;
    if (has_low_operand(instruction)) {
        copy_with_operand(code, instruction, at_base(GPR_NONE, (int32_t)instruction->common.pc_operand));
        return GPR_NONE;
    }
    Gpr scratch = take_scratch(copier, instruction);
    compute_address(code, instruction, scratch);
    copy_with_operand(code, instruction, at_base(scratch, 0));
    if (is_extended(scratch))
        return GPR_NONE;
    load(code, scratch, in_guest(GUEST_SPILL));
    return scratch;
}

static void emulate_gs_base(RawCode *code, const GuestInstruction *instruction)
{
    bool reads = instruction->role == ROLE_READS_GS_BASE;
    put_with_memory(code, instruction->is_wide ? REX_W : 0, reads ? OPCODE_LOAD : OPCODE_STORE,
                    instruction->first_register, in_guest(GUEST_GS_BASE));
    if (!reads && !instruction->is_wide)
        store32_constant(code, in_guest(GUEST_GS_BASE + sizeof(uint32_t)), 0);
}

Gpr copier_copy(Copier *copier, const GuestInstruction *instruction)
{
    Gpr spilled = GPR_NONE;
    if (instruction->common.is_filler && instruction->common.flow == FLOW_NEXT)
        return spilled;
    load_kept_registers(copier, instruction);
    if (instruction->role != ROLE_PLAIN)
        emulate_gs_base(copier->code, instruction);
    else if (instruction->is_pc_relative || instruction->is_gs_relative)
        spilled = copy_readdressed(copier, instruction);
    else
        put_bytes(copier->code, instruction->common.bytes, instruction->common.length);
    store_kept_registers(copier->code, instruction);
    return spilled;
}

void copier_load_target(Copier *copier, const GuestInstruction *instruction)
{
    RawCode *code = copier->code;
    Gpr name = instruction->first_register;
    if (name == GPR_R10 || name == GPR_R11) {
        load(code, GPR_R10, guest_register(name));
    } else if (name != GPR_NONE) {
        move(code, GPR_R10, name);
    } else {
        Memory memory = instruction->memory;
        load_kept_registers(copier, instruction);
        if (instruction->is_pc_relative || instruction->is_gs_relative) {
            compute_address(code, instruction, GPR_R10);
            memory = (Memory){memory.prefix, GPR_R10, GPR_NONE, 0, 0};
        }
        if (instruction->has_32_bit_address)
            put_byte(code, PREFIX_32_BIT_ADDRESS);
        load(code, GPR_R10, memory);
    }
    copier->holds_r10 = false;
    copier_restore_cursor(copier);
}
