/* Lets the files of this folder write code that reads like assembly: emit(code, MOV, reg(RAX), mem(RSP, 8)). */
#pragma once

#include "arch/x86_64/emitter.h"
#include "arch/x86_64/facts.h"

#include <Zydis/Zydis.h>

enum {
    WORD_BYTES = 8
};

#define RAX ZYDIS_REGISTER_RAX
#define RBX ZYDIS_REGISTER_RBX
#define RCX ZYDIS_REGISTER_RCX
#define RDX ZYDIS_REGISTER_RDX
#define RSI ZYDIS_REGISTER_RSI
#define RDI ZYDIS_REGISTER_RDI
#define RSP ZYDIS_REGISTER_RSP
#define R8 ZYDIS_REGISTER_R8
#define R9 ZYDIS_REGISTER_R9
#define R10 ZYDIS_REGISTER_R10
#define R11 ZYDIS_REGISTER_R11
#define EAX ZYDIS_REGISTER_EAX
#define ECX ZYDIS_REGISTER_ECX
#define EDX ZYDIS_REGISTER_EDX
#define ESI ZYDIS_REGISTER_ESI
#define R8D ZYDIS_REGISTER_R8D
#define R9D ZYDIS_REGISTER_R9D
#define AL ZYDIS_REGISTER_AL

/* As the CPU numbers them. The lowest bit inverts one. */
typedef enum {
    IF_BELOW = 2,
    IF_NOT_BELOW = 3,
    IF_EQUAL = 4,
    IF_NOT_EQUAL = 5,
    IF_NOT_NEGATIVE = 9,
    IF_NOT_GREATER = 14,
} Condition;

typedef ZydisEncoderOperand Operand;

static inline Operand reg(ZydisRegister name)
{
    return (Operand){.type = ZYDIS_OPERAND_TYPE_REGISTER, .reg.value = name};
}

static inline Operand imm(int64_t value)
{
    return (Operand){.type = ZYDIS_OPERAND_TYPE_IMMEDIATE, .imm.s = value};
}

static inline Operand mem(ZydisRegister base, int64_t displacement)
{
    return (Operand){.type = ZYDIS_OPERAND_TYPE_MEMORY, .mem = {.base = base, .displacement = displacement, .size = 8}};
}

static inline Operand mem32(ZydisRegister base, int64_t displacement)
{
    Operand operand = mem(base, displacement);
    operand.mem.size = 4;
    return operand;
}

/* The word at a fixed address within reach of the code. */
static inline Operand mem_at(uint64_t addr)
{
    return mem(ZYDIS_REGISTER_RIP, (int64_t)addr);
}

void emit_instruction(Emitter *code, ZydisInstructionAttributes prefixes, ZydisMnemonic mnemonic,
                      const Operand *operands, size_t count);

#define emit_prefixed(code, prefixes, mnemonic, ...)                                                                   \
    emit_instruction(code, prefixes, ZYDIS_MNEMONIC_##mnemonic, (Operand[]){__VA_ARGS__},                              \
                     sizeof((Operand[]){__VA_ARGS__}) / sizeof(Operand))
#define emit(code, mnemonic, ...) emit_prefixed(code, 0, mnemonic, __VA_ARGS__)
#define emit_locked(code, mnemonic, ...) emit_prefixed(code, ZYDIS_ATTRIB_HAS_LOCK, mnemonic, __VA_ARGS__)
#define emit_bare(code, mnemonic) emit_instruction(code, 0, ZYDIS_MNEMONIC_##mnemonic, NULL, 0)

void emit_branch(Emitter *code, Condition condition, Label label);
void emit_push(Emitter *code, ZydisRegister name);
void emit_pop(Emitter *code, ZydisRegister name);
/* Moves the stack pointer down by `bytes`, or up if negative, and keeps the flags. */
void emit_reserve_stack(Emitter *code, int32_t bytes);

/* Steps past the red zone and saves rax, rcx and rdx. The flags can then be kept in rax, since popf is slow. */
void emit_save_scratch(Emitter *code);
void emit_save_flags(Emitter *code);
void emit_restore_flags_and_scratch(Emitter *code);

/* Steps past the red zone and saves the flags and these registers. For code whose speed doesn't matter. */
void emit_save_all(Emitter *code, const ZydisRegister *names, size_t count);
void emit_restore_all(Emitter *code, const ZydisRegister *names, size_t count);

int32_t emitter_stack_bytes(const Emitter *code);
