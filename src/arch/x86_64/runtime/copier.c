#include "arch/x86_64/runtime/copier.h"

enum {
    VEX_NOT_R = 0x80,
    VEX_NOT_X = 0x40,
    VEX_NOT_B = 0x20,
    PREFIX_REPEAT = 0xf3,
    OPCODE_GROUP_15 = 0xae,
    EXTENSION_WRITE_GS_BASE = 3,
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

static void lend_register(RawCode *code, const GuestInstruction *instruction, Gpr name, bool *holds)
{
    if (!*holds && instruction->registers_read & 1 << name)
        load(code, name, guest_register(name));
    *holds |= uses(instruction, name);
}

static void load_kept_registers(Copier *copier, const GuestInstruction *instruction)
{
    if (uses(instruction, GPR_R11))
        displace_cursor(copier);
    lend_register(copier->code, instruction, GPR_R10, &copier->holds_r10);
    lend_register(copier->code, instruction, GPR_R11, &copier->holds_r11);
}

static void store_kept_registers(RawCode *code, const GuestInstruction *instruction)
{
    for (Gpr name = GPR_R10; name <= GPR_R11; name++)
        if (instruction->registers_written & 1 << name)
            store(code, guest_register(name), name);
}

static Gpr spill_unused(RawCode *code, const GuestInstruction *instruction, Gpr highest)
{
    Gpr name = highest;
    while (uses(instruction, name) || name == GPR_RSP || name == GPR_RBP)
        name--;
    store(code, in_guest(GUEST_SPILL), name);
    return name;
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
    return spill_unused(copier->code, instruction, GPR_RDI);
}

static void write_gs_base(RawCode *code, Gpr from)
{
    put_byte(code, PREFIX_REPEAT);
    put_rex(code, REX_W, GPR_NONE, GPR_NONE, from);
    put_byte(code, OPCODE_ESCAPE);
    put_with_register(code, 0, OPCODE_GROUP_15, EXTENSION_WRITE_GS_BASE, from & 7);
}

/* Returns the register that keeps the runtime's base meanwhile, or GPR_NONE if the instruction needs neither. */
static Gpr lend_gs_base(RawCode *code, const GuestInstruction *instruction)
{
    if (!instruction->is_gs_relative)
        return GPR_NONE;
    Gpr keeper = spill_unused(code, instruction, GPR_R9);
    load(code, keeper, in_guest(GUEST_SELF));
    store(code, at_base(keeper, GUEST_SECOND_SPILL), GPR_RAX);
    load(code, GPR_RAX, at_base(keeper, GUEST_GS_BASE));
    write_gs_base(code, GPR_RAX);
    load(code, GPR_RAX, at_base(keeper, GUEST_SECOND_SPILL));
    return keeper;
}

static void take_back_gs_base(RawCode *code, Gpr keeper)
{
    if (keeper == GPR_NONE)
        return;
    write_gs_base(code, keeper);
    load(code, keeper, in_guest(GUEST_SPILL));
}

/* Up to the ModRM byte, with the bits that extend the base and the index made to suit the new base. */
static void copy_opcode(RawCode *code, const GuestInstruction *instruction, Gpr base)
{
    const uint8_t *bytes = instruction->common.bytes;
    size_t at = 0;
    for (; at < instruction->opcode_at; at++)
        if ((bytes[at] & ~(REX_W | REX_R | REX_X | REX_B)) != REX)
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
static Memory readdress(Copier *copier, const GuestInstruction *instruction)
{
    uint64_t addr = instruction->common.pc_operand;
    if (addr <= INT32_MAX && instruction->common.length + 2 <= INSTRUCTION_MAX_BYTES)
        return at_base(GPR_NONE, (int32_t)addr);
    Gpr scratch = take_scratch(copier, instruction);
    move_constant(copier->code, scratch, addr);
    return at_base(scratch, 0);
}

static Gpr copy_plain(Copier *copier, const GuestInstruction *instruction)
{
    RawCode *code = copier->code;
    Memory operand = instruction->is_pc_relative ? readdress(copier, instruction) : at_base(GPR_NONE, 0);
    Gpr keeper = lend_gs_base(code, instruction);
    if (instruction->is_pc_relative)
        copy_with_operand(code, instruction, operand);
    else
        put_bytes(code, instruction->common.bytes, instruction->common.length);
    take_back_gs_base(code, keeper);
    if (operand.base >= GPR_R8)
        return keeper;
    load(code, operand.base, in_guest(GUEST_SPILL));
    return operand.base;
}

static void emulate_gs_base(RawCode *code, const GuestInstruction *instruction)
{
    bool reads = instruction->role == ROLE_READS_GS_BASE;
    put_with_memory(code, instruction->is_wide ? REX_W : 0, reads ? OPCODE_LOAD : OPCODE_STORE,
                    instruction->first_register, in_guest(GUEST_GS_BASE));
    if (!reads && !instruction->is_wide)
        store32_constant(code, in_guest(GUEST_GS_BASE + sizeof(uint32_t)), 0);
}

void copier_copy(Copier *copier, const GuestInstruction *instruction)
{
    if (instruction->common.is_filler && instruction->common.flow == FLOW_NEXT)
        return;
    load_kept_registers(copier, instruction);
    if (instruction->role != ROLE_PLAIN)
        emulate_gs_base(copier->code, instruction);
    else
        copier->spilled = copy_plain(copier, instruction);
    store_kept_registers(copier->code, instruction);
}

static void load_target_from_memory(Copier *copier, const GuestInstruction *instruction)
{
    RawCode *code = copier->code;
    Memory memory = instruction->memory;
    load_kept_registers(copier, instruction);
    if (instruction->is_pc_relative) {
        memory = readdress(copier, instruction);
        memory.prefix = instruction->memory.prefix;
    }
    copier->spilled = lend_gs_base(code, instruction);
    if (instruction->has_32_bit_address)
        put_byte(code, PREFIX_32_BIT_ADDRESS);
    load(code, GPR_R10, memory);
    take_back_gs_base(code, copier->spilled);
}

void copier_load_target(Copier *copier, const GuestInstruction *instruction)
{
    Gpr name = instruction->first_register;
    if (name == GPR_R10 || name == GPR_R11)
        load(copier->code, GPR_R10, guest_register(name));
    else if (name != GPR_NONE)
        move(copier->code, GPR_R10, name);
    else
        load_target_from_memory(copier, instruction);
    copier->holds_r10 = false;
    copier_restore_cursor(copier);
}

Gpr copier_load_address(Copier *copier, Memory memory, bool has_32_bits)
{
    bool is_kept = memory.base == GPR_R10 || memory.base == GPR_R11;
    if (memory.base != GPR_NONE && memory.index == GPR_NONE && memory.offset == 0 && !is_kept && !has_32_bits)
        return memory.base;
    uint16_t used = (uint16_t)(1U << memory.base | 1U << memory.index);
    load_kept_registers(copier, &(GuestInstruction){.registers_used = used, .registers_read = used});
    memory.prefix = 0;
    (has_32_bits ? lea32 : lea)(copier->code, GPR_R10, memory);
    copier->holds_r10 = false;
    return GPR_R10;
}

Gpr copier_load_constant(Copier *copier, uint64_t value)
{
    move_constant(copier->code, GPR_R10, value);
    copier->holds_r10 = false;
    return GPR_R10;
}
