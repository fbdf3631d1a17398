/* Writes the few kinds of instruction that the translator needs, byte by byte. The emitter that probes use needs GLib,
 * and its encoder would take longer than the rest of a translation. Nothing here changes the flags. */
#pragma once

#include "arch/x86_64/opcodes.h"
#include "arch/x86_64/runtime/guest.h"

/* The caller sees to it that there is room. */
typedef struct {
    uint8_t *at;
    uint64_t bias; /* from there to where the code will run */
} RawCode;

enum {
    PREFIX_NO_EFFECT = 0x3e,
    PREFIX_FS = 0x64,
    PREFIX_GS = 0x65,
    PREFIX_16_BIT_OPERAND = 0x66,
    PREFIX_32_BIT_ADDRESS = 0x67,
    REX = 0x40,
    REX_B = 1,
    REX_X = 2,
    REX_R = 4,
    REX_W = 8,
    LONG_VEX = 0xc4,
    VEX_FIRST_MAP = 1,
    MODRM_REG_MASK = 0x38,
    MODRM_HAS_SIB = 4,
    MODRM_BYTE_OFFSET = 0x40,
    MODRM_LONG_OFFSET = 0x80,
    MODRM_REGISTER = 0xc0,
    SIB_NO_INDEX = 4 << 3,
    SIB_NO_BASE = 5,
    OPCODE_PUSH = 0x50,
    OPCODE_COMPARE_BYTE = 0x80,
    OPCODE_COMPARE = 0x81,
    OPCODE_STORE = 0x89,
    OPCODE_LOAD = 0x8b,
    OPCODE_LEA = 0x8d,
    OPCODE_NOP = 0x90,
    OPCODE_MOVE_CONSTANT = 0xb8,
    OPCODE_RETURN = 0xc3,
    OPCODE_STORE_CONSTANT = 0xc7,
    OPCODE_JUMP_IF_RCX_ZERO = 0xe3,
    OPCODE_GROUP_5 = 0xff,
    EXTENSION_INCREMENT = 0,
    EXTENSION_JUMP = 4,
    EXTENSION_COMPARE = 7,
    CONDITION_NOT_EQUAL = 5,
    JUMP_BYTES = 5,
    BRANCH_BYTES = 6,
    CACHE_LINE_BYTES = 64,
};

typedef struct {
    uint8_t prefix; /* or 0 */
    uint8_t base;   /* both a Gpr */
    uint8_t index;
    uint8_t scale_bits;
    int32_t offset;
} Memory;

#define RAW_INLINE static inline __attribute__((always_inline))

RAW_INLINE Memory at_base(Gpr base, int32_t offset)
{
    return (Memory){0, base, GPR_NONE, 0, offset};
}

RAW_INLINE Memory at_sum(Gpr base, Gpr index, int32_t offset)
{
    return (Memory){0, base, index, 0, offset};
}

RAW_INLINE Memory in_guest(int32_t offset)
{
    return (Memory){PREFIX_GS, GPR_NONE, GPR_NONE, 0, offset};
}

RAW_INLINE Memory guest_register(Gpr name)
{
    return in_guest((int32_t)(name * sizeof(uint64_t)));
}

RAW_INLINE uint64_t raw_addr(const RawCode *code)
{
    return (uintptr_t)code->at + code->bias;
}

RAW_INLINE void put_byte(RawCode *code, unsigned byte)
{
    *code->at++ = (uint8_t)byte;
}

RAW_INLINE void put_long(RawCode *code, uint32_t value)
{
    __builtin_memcpy(code->at, &value, sizeof value);
    code->at += sizeof value;
}

RAW_INLINE void put_bytes(RawCode *code, const uint8_t *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        put_byte(code, bytes[i]);
}

RAW_INLINE bool is_extended(unsigned name)
{
    return name & GPR_R8;
}

RAW_INLINE void put_rex(RawCode *code, unsigned bits, unsigned reg, unsigned index, unsigned base)
{
    bits |= (is_extended(reg) ? REX_R : 0) | (is_extended(index) ? REX_X : 0) | (is_extended(base) ? REX_B : 0);
    if (bits)
        put_byte(code, REX | bits);
}

RAW_INLINE void put_memory_operand(RawCode *code, unsigned reg, Memory memory)
{
    unsigned modrm = (reg & 7) << 3;
    unsigned sib = memory.index == GPR_NONE ? SIB_NO_INDEX : memory.scale_bits << 6 | (memory.index & 7) << 3;
    if (memory.base == GPR_NONE) {
        put_byte(code, modrm | MODRM_HAS_SIB);
        put_byte(code, sib | SIB_NO_BASE);
        put_long(code, (uint32_t)memory.offset);
        return;
    }
    unsigned base = memory.base & 7;
    bool has_offset = memory.offset != 0 || base == GPR_RBP;
    bool is_short = memory.offset == (int8_t)memory.offset;
    bool has_sib = memory.index != GPR_NONE || base == GPR_RSP;
    modrm |= !has_offset ? 0 : is_short ? MODRM_BYTE_OFFSET : MODRM_LONG_OFFSET;
    put_byte(code, modrm | (has_sib ? MODRM_HAS_SIB : base));
    if (has_sib)
        put_byte(code, sib | base);
    if (has_offset && is_short)
        put_byte(code, (uint8_t)memory.offset);
    else if (has_offset)
        put_long(code, (uint32_t)memory.offset);
}

RAW_INLINE void put_with_memory(RawCode *code, unsigned width, unsigned opcode, unsigned reg, Memory memory)
{
    if (memory.prefix)
        put_byte(code, memory.prefix);
    put_rex(code, width, reg, memory.index, memory.base);
    put_byte(code, opcode);
    put_memory_operand(code, reg, memory);
}

RAW_INLINE void put_with_register(RawCode *code, unsigned width, unsigned opcode, unsigned reg, Gpr other)
{
    put_rex(code, width, reg, GPR_NONE, other);
    put_byte(code, opcode);
    put_byte(code, MODRM_REGISTER | (reg & 7) << 3 | (other & 7));
}

RAW_INLINE void load(RawCode *code, Gpr to, Memory from)
{
    put_with_memory(code, REX_W, OPCODE_LOAD, to, from);
}

RAW_INLINE void load32(RawCode *code, Gpr to, Memory from)
{
    put_with_memory(code, 0, OPCODE_LOAD, to, from);
}

RAW_INLINE void store(RawCode *code, Memory to, Gpr from)
{
    put_with_memory(code, REX_W, OPCODE_STORE, from, to);
}

RAW_INLINE void store32_constant(RawCode *code, Memory to, uint32_t value)
{
    put_with_memory(code, 0, OPCODE_STORE_CONSTANT, 0, to);
    put_long(code, value);
}

RAW_INLINE void lea(RawCode *code, Gpr to, Memory from)
{
    put_with_memory(code, REX_W, OPCODE_LEA, to, from);
}

RAW_INLINE void lea32(RawCode *code, Gpr to, Memory from)
{
    put_with_memory(code, 0, OPCODE_LEA, to, from);
}

RAW_INLINE void move(RawCode *code, Gpr to, Gpr from)
{
    put_with_register(code, REX_W, OPCODE_LOAD, to, from);
}

RAW_INLINE void move32(RawCode *code, Gpr to, Gpr from)
{
    put_with_register(code, 0, OPCODE_LOAD, to, from);
}

RAW_INLINE void move_constant(RawCode *code, Gpr to, uint64_t value)
{
    bool is_wide = value > UINT32_MAX;
    put_rex(code, is_wide ? REX_W : 0, GPR_NONE, GPR_NONE, to);
    put_byte(code, OPCODE_MOVE_CONSTANT | (to & 7));
    put_long(code, (uint32_t)value);
    if (is_wide)
        put_long(code, (uint32_t)(value >> 32));
}

/* The last four bytes of a jump, a branch or a call. */
RAW_INLINE void put_distance(RawCode *code, uint64_t target_addr)
{
    put_long(code, (uint32_t)(target_addr - (raw_addr(code) + sizeof(uint32_t))));
}

RAW_INLINE void jump(RawCode *code, uint64_t target_addr)
{
    put_byte(code, OPCODE_JUMP);
    put_distance(code, target_addr);
}

RAW_INLINE void branch(RawCode *code, unsigned condition, uint64_t target_addr)
{
    put_byte(code, OPCODE_ESCAPE);
    put_byte(code, OPCODE_BRANCH | condition);
    put_distance(code, target_addr);
}

RAW_INLINE void hop_to(RawCode *code, unsigned opcode, uint64_t target_addr)
{
    put_byte(code, opcode);
    put_byte(code, (uint8_t)(target_addr - (raw_addr(code) + 1)));
}

/* A short jump forward, to where land() is later given its result. */
RAW_INLINE uint8_t *hop(RawCode *code, unsigned opcode)
{
    hop_to(code, opcode, 0);
    return code->at;
}

RAW_INLINE void land(const RawCode *code, uint8_t *hop_end)
{
    hop_end[-1] = (uint8_t)(code->at - hop_end);
}

/* Bytes that are to be changed while other threads run them must share a cache line. */
RAW_INLINE void keep_in_one_line(RawCode *code, unsigned size)
{
    unsigned room = CACHE_LINE_BYTES - raw_addr(code) % CACHE_LINE_BYTES;
    for (; room < size && room > 0; room--)
        put_byte(code, room > 1 ? PREFIX_16_BIT_OPERAND : OPCODE_NOP);
}
