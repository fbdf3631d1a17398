#include "arch/x86_64/runtime/player_code.h"

/* The functions that are called keep these. */
#define CONTEXT GPR_RBP
#define RECORD GPR_RBX
#define BLOCK (GPR_R11 + 2)
#define BLOCKS (GPR_R11 + 1)
#define COUNTS (GPR_R11 + 3)

enum {
    OPCODE_POP = 0x58,
    OPCODE_COMPARE_LOADED = 0x3b,
    OPCODE_SHORT_BRANCH = 0x70,
    OPCODE_GROUP_1 = 0x81,
    EXTENSION_ADD = 0,
    CONDITION_EQUAL = 4,
    WORD_SCALE_BITS = 3,
};

static const Gpr kept[] = {CONTEXT, RECORD, BLOCK, BLOCKS, COUNTS};

static void emit_stack_move(RawCode *code, unsigned opcode, Gpr name)
{
    put_rex(code, 0, GPR_NONE, GPR_NONE, name);
    put_byte(code, opcode | (name & 7));
}

static void emit_jump_to_player(RawCode *code, int32_t field)
{
    put_with_memory(code, 0, OPCODE_GROUP_5, EXTENSION_JUMP, at_base(BLOCK, field));
}

/* Five pushes also align the stack. */
void emit_play_function(RawCode *code)
{
    static const Gpr arguments[] = {GPR_RDI, GPR_RSI, GPR_RDX, GPR_RCX, GPR_R8};
    for (size_t i = 0; i < sizeof kept / sizeof *kept; i++) {
        emit_stack_move(code, OPCODE_PUSH, kept[i]);
        move(code, kept[i], arguments[i]);
    }
    emit_jump_to_player(code, offsetof(Player, body_addr));
}

void emit_stopper(RawCode *code)
{
    for (size_t i = sizeof kept / sizeof *kept; i-- > 0;)
        emit_stack_move(code, OPCODE_POP, kept[i]);
    put_byte(code, OPCODE_RETURN);
}

void emit_player_notes(RawCode *code, PlayerNotes notes, uint32_t work)
{
    store(code, at_base(CONTEXT, notes.block), BLOCK);
    load(code, GPR_RAX, at_base(RECORD, offsetof(TraceRecord, sp)));
    store(code, at_base(CONTEXT, notes.sp), GPR_RAX);
    put_with_memory(code, REX_W, OPCODE_GROUP_1, EXTENSION_ADD, at_base(CONTEXT, notes.work));
    put_long(code, work);
}

RawCode emit_player_skip(RawCode *code, int32_t offset)
{
    put_with_memory(code, 0, OPCODE_COMPARE_BYTE, EXTENSION_COMPARE, at_base(CONTEXT, offset));
    put_byte(code, false);
    branch(code, CONDITION_EQUAL, 0);
    return (RawCode){code->at - sizeof(uint32_t), code->bias};
}

void emit_player_call(RawCode *code, void (*function)(void))
{
    move(code, GPR_RDI, CONTEXT);
    put_byte(code, OPCODE_CALL);
    put_distance(code, (uintptr_t)function);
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
    emit_player_call(code, step->function);
}

static Memory at_word(Gpr base, Gpr index)
{
    return (Memory){0, base, index, WORD_SCALE_BITS, 0};
}

/* The next record's block is in eax. */
static void emit_known_edge(RawCode *code, size_t offset)
{
    put_with_memory(code, 0, OPCODE_COMPARE_LOADED, GPR_RAX,
                    at_base(BLOCK, (int32_t)(offset + offsetof(KnownEdge, to))));
    uint8_t *is_another = hop(code, OPCODE_SHORT_BRANCH | CONDITION_NOT_EQUAL);
    load32(code, GPR_RCX, at_base(BLOCK, (int32_t)(offset + offsetof(KnownEdge, record))));
    put_with_memory(code, REX_W, OPCODE_GROUP_5, EXTENSION_INCREMENT, at_word(COUNTS, GPR_RCX));
    lea(code, BLOCK, at_word(BLOCKS, GPR_RAX));
    emit_jump_to_player(code, offsetof(Player, near_addr));
    land(code, is_another);
}

void emit_player_end(RawCode *code, unsigned words, bool has_known_edges, void (*leave)(void))
{
    lea(code, RECORD, at_base(RECORD, (int32_t)(sizeof(TraceRecord) + words * sizeof(uint64_t))));
    load32(code, GPR_RAX, at_base(RECORD, offsetof(TraceRecord, block)));
    for (size_t i = 0; has_known_edges && i < REMEMBERED_EDGES; i++)
        emit_known_edge(code, offsetof(Player, edges) + i * sizeof(KnownEdge));
    lea(code, BLOCK, at_word(BLOCKS, GPR_RAX));
    move(code, GPR_RSI, RECORD);
    move(code, GPR_RDX, BLOCK);
    emit_player_call(code, leave);
    emit_jump_to_player(code, offsetof(Player, body_addr));
}
