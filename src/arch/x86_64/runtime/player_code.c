#include "arch/x86_64/runtime/player_code.h"

/* The functions that are called keep these. */
#define CONTEXT GPR_RBP
#define RECORD GPR_RBX
#define BASE (GPR_R11 + 1)

enum {
    OPCODE_POP = 0x58,
    OPCODE_TEST_BYTE = 0x84,
    CONDITION_EQUAL = 4,
};

static const Gpr kept[] = {CONTEXT, RECORD, BASE};

static void emit_stack_move(RawCode *code, unsigned opcode, Gpr name)
{
    put_rex(code, 0, GPR_NONE, GPR_NONE, name);
    put_byte(code, opcode | (name & 7));
}

static void emit_jump_to_player(RawCode *code)
{
    load32(code, GPR_RAX, at_base(RECORD, offsetof(TraceRecord, player)));
    lea(code, GPR_RAX, at_sum(GPR_RAX, BASE, 0));
    put_with_register(code, 0, OPCODE_GROUP_5, EXTENSION_JUMP, GPR_RAX);
}

/* Three pushes also align the stack. */
void emit_play_function(RawCode *code)
{
    static const Gpr arguments[] = {GPR_RDI, GPR_RSI, GPR_RDX};
    for (size_t i = 0; i < sizeof kept / sizeof *kept; i++) {
        emit_stack_move(code, OPCODE_PUSH, kept[i]);
        move(code, kept[i], arguments[i]);
    }
    emit_jump_to_player(code);
}

void emit_stopper(RawCode *code)
{
    for (size_t i = sizeof kept / sizeof *kept; i-- > 0;)
        emit_stack_move(code, OPCODE_POP, kept[i]);
    put_byte(code, OPCODE_RETURN);
}

static void emit_call_with_context(RawCode *code, uintptr_t function)
{
    move(code, GPR_RDI, CONTEXT);
    put_byte(code, OPCODE_CALL);
    put_distance(code, function);
}

void emit_player_entry(RawCode *code, void (*enter)(void), uint32_t number)
{
    move(code, GPR_RSI, RECORD);
    move_constant(code, GPR_RDX, number);
    emit_call_with_context(code, (uintptr_t)enter);
}

RawCode emit_player_skip(RawCode *code)
{
    put_with_register(code, 0, OPCODE_TEST_BYTE, GPR_RAX, GPR_RAX);
    branch(code, CONDITION_EQUAL, 0);
    return (RawCode){code->at - sizeof(uint32_t), code->bias};
}

void emit_player_step(RawCode *code, const PlayerStep *step)
{
    Memory word = at_base(RECORD, (int32_t)(offsetof(TraceRecord, words) + step->word * sizeof(uint64_t)));
    (step->wants_address ? lea : load)(code, GPR_RSI, word);
    if (step->is_in_context)
        load32(code, GPR_RDX, at_base(CONTEXT, (int32_t)step->numbers[0]));
    else
        move_constant(code, GPR_RDX, step->numbers[0]);
    move_constant(code, GPR_RCX, step->numbers[1]);
    emit_call_with_context(code, (uintptr_t)step->function);
}

void emit_player_end(RawCode *code, unsigned words)
{
    lea(code, RECORD, at_base(RECORD, (int32_t)(sizeof(TraceRecord) + words * sizeof(uint64_t))));
    emit_jump_to_player(code);
}
