#include "arch/x86_64/assembly.h"
#include "arch/x86_64/opcodes.h"

enum {
    OPCODE_BREAKPOINT = 0xcc,
};

typedef struct {
    uint64_t addr;
    int32_t stack_bytes; /* as at the jumps to it */
    bool is_used;
} LabelState;

typedef struct {
    uint32_t offset; /* of a displacement */
    Label label;
} Fixup;

struct Emitter {
    uint64_t base_addr;
    GByteArray *bytes;
    GArray *labels;
    GArray *fixups;
    GArray *marks;
    CodeMark state;
    bool failed;
};

Emitter *emitter_new(uint64_t base_addr)
{
    Emitter *code = g_new(Emitter, 1);
    *code = (Emitter){
        .base_addr = base_addr,
        .bytes = g_byte_array_new(),
        .labels = g_array_new(FALSE, TRUE, sizeof(LabelState)),
        .fixups = g_array_new(FALSE, FALSE, sizeof(Fixup)),
        .marks = g_array_new(FALSE, FALSE, sizeof(CodeMark)),
    };
    emitter_set_origin(code, 0, true);
    return code;
}

void emitter_free(Emitter *code)
{
    g_byte_array_unref(code->bytes);
    g_array_unref(code->labels);
    g_array_unref(code->fixups);
    g_array_unref(code->marks);
    g_free(code);
}

uint64_t emitter_addr(const Emitter *code)
{
    return code->base_addr + code->bytes->len;
}

static void add_mark(Emitter *code)
{
    if (code->marks->len > 0 && code->state.addr == emitter_addr(code))
        g_array_set_size(code->marks, code->marks->len - 1);
    code->state.addr = emitter_addr(code);
    g_array_append_val(code->marks, code->state);
}

void emitter_set_origin(Emitter *code, uint64_t origin_addr, bool is_overhead)
{
    code->state.origin_addr = origin_addr;
    code->state.is_overhead = is_overhead;
    add_mark(code);
}

void emitter_note_stack(Emitter *code, int32_t bytes)
{
    code->state.stack_bytes += bytes;
    add_mark(code);
}

int32_t emitter_stack_bytes(const Emitter *code)
{
    return code->state.stack_bytes;
}

const GArray *emitter_marks(const Emitter *code)
{
    return code->marks;
}

Label emitter_new_label(Emitter *code)
{
    g_array_set_size(code->labels, code->labels->len + 1);
    return code->labels->len - 1;
}

void emitter_bind(Emitter *code, Label label)
{
    LabelState *state = &g_array_index(code->labels, LabelState, label);
    state->addr = emitter_addr(code);
    if (state->is_used)
        emitter_note_stack(code, state->stack_bytes - code->state.stack_bytes);
}

uint64_t emitter_label_addr(const Emitter *code, Label label)
{
    return g_array_index(code->labels, LabelState, label).addr;
}

GBytes *emitter_finish(Emitter *code)
{
    for (guint i = 0; i < code->fixups->len; i++) {
        Fixup fixup = g_array_index(code->fixups, Fixup, i);
        uint64_t end_addr = code->base_addr + fixup.offset + sizeof(int32_t);
        int32_t displacement = (int32_t)(emitter_label_addr(code, fixup.label) - end_addr);
        memcpy(code->bytes->data + fixup.offset, &displacement, sizeof displacement);
    }
    return code->failed ? NULL : g_bytes_new(code->bytes->data, code->bytes->len);
}

void emit_bytes(Emitter *code, const void *bytes, size_t size)
{
    g_byte_array_append(code->bytes, bytes, (guint)size);
}

static void emit_byte(Emitter *code, uint8_t byte)
{
    emit_bytes(code, &byte, 1);
}

void emit_word(Emitter *code, uint64_t word)
{
    emit_bytes(code, &word, sizeof word);
}

void emit_align(Emitter *code, size_t alignment)
{
    while (emitter_addr(code) % alignment)
        emit_byte(code, OPCODE_BREAKPOINT);
}

void emit_nops(Emitter *code, size_t bytes)
{
    guint start = code->bytes->len;
    g_byte_array_set_size(code->bytes, start + (guint)bytes);
    ZydisEncoderNopFill(code->bytes->data + start, bytes);
}

void emit_displacement(Emitter *code, uint64_t target_addr, size_t trailing)
{
    int64_t distance = (int64_t)(target_addr - (emitter_addr(code) + sizeof(int32_t) + trailing));
    int32_t displacement = (int32_t)distance;
    code->failed |= displacement != distance;
    emit_bytes(code, &displacement, sizeof displacement);
}

static void emit_displacement_to_label(Emitter *code, Label label)
{
    LabelState *state = &g_array_index(code->labels, LabelState, label);
    state->is_used = true;
    state->stack_bytes = code->state.stack_bytes;
    Fixup fixup = {code->bytes->len, label};
    g_array_append_val(code->fixups, fixup);
    emit_bytes(code, &(int32_t){0}, sizeof(int32_t));
}

void emit_jump(Emitter *code, Label label)
{
    emit_byte(code, OPCODE_JUMP);
    emit_displacement_to_label(code, label);
}

void emit_branch(Emitter *code, Condition condition, Label label)
{
    emit_byte(code, OPCODE_ESCAPE);
    emit_byte(code, OPCODE_BRANCH | condition);
    emit_displacement_to_label(code, label);
}

void emit_jump_to(Emitter *code, uint64_t target_addr)
{
    emit_byte(code, OPCODE_JUMP);
    emit_displacement(code, target_addr, 0);
}

void emit_short_jump_to(Emitter *code, uint64_t target_addr)
{
    int64_t distance = (int64_t)(target_addr - (emitter_addr(code) + SHORT_JUMP_BYTES));
    code->failed |= distance < INT8_MIN || distance > INT8_MAX;
    emit_byte(code, OPCODE_SHORT_JUMP);
    emit_byte(code, (uint8_t)distance);
}

void emit_call_to(Emitter *code, uint64_t target_addr)
{
    emit_byte(code, OPCODE_CALL);
    emit_displacement(code, target_addr, 0);
}

void emit_return(Emitter *code)
{
    emit_bare(code, RET);
}

void emit_instruction(Emitter *code, ZydisInstructionAttributes prefixes, ZydisMnemonic mnemonic,
                      const Operand *operands, size_t count)
{
    ZydisEncoderRequest request = {
        .machine_mode = ZYDIS_MACHINE_MODE_LONG_64,
        .mnemonic = mnemonic,
        .prefixes = prefixes,
        .operand_count = (ZyanU8)count,
    };
    bool is_pc_relative = false;
    for (size_t i = 0; i < count; i++) {
        request.operands[i] = operands[i];
        is_pc_relative |= operands[i].mem.base == ZYDIS_REGISTER_RIP;
    }
    uint8_t bytes[ZYDIS_MAX_INSTRUCTION_LENGTH];
    ZyanUSize length = sizeof bytes;
    ZyanStatus status = is_pc_relative
                            ? ZydisEncoderEncodeInstructionAbsolute(&request, bytes, &length, emitter_addr(code))
                            : ZydisEncoderEncodeInstruction(&request, bytes, &length);
    if (ZYAN_SUCCESS(status))
        emit_bytes(code, bytes, length);
    else
        code->failed = true;
}

void emit_push(Emitter *code, ZydisRegister name)
{
    emit(code, PUSH, reg(name));
    emitter_note_stack(code, WORD_BYTES);
}

void emit_pop(Emitter *code, ZydisRegister name)
{
    emit(code, POP, reg(name));
    emitter_note_stack(code, -WORD_BYTES);
}

void emit_reserve_stack(Emitter *code, int32_t bytes)
{
    emit(code, LEA, reg(RSP), mem(RSP, -bytes));
    emitter_note_stack(code, bytes);
}

void emit_save_scratch(Emitter *code)
{
    emit_reserve_stack(code, RED_ZONE_BYTES);
    emit_push(code, RAX);
    emit_push(code, RCX);
    emit_push(code, RDX);
}

void emit_save_flags(Emitter *code)
{
    emit_bare(code, LAHF);
    emit(code, SETO, reg(AL));
}

void emit_restore_flags_and_scratch(Emitter *code)
{
    /* This overflows exactly if seto stored 1. sahf restores the other flags. */
    emit(code, ADD, reg(AL), imm(INT8_MAX));
    emit_bare(code, SAHF);
    emit_pop(code, RDX);
    emit_pop(code, RCX);
    emit_pop(code, RAX);
    emit_reserve_stack(code, -RED_ZONE_BYTES);
}

void emit_save_all(Emitter *code, const ZydisRegister *names, size_t count)
{
    emit_reserve_stack(code, RED_ZONE_BYTES);
    emit_bare(code, PUSHFQ);
    emitter_note_stack(code, WORD_BYTES);
    for (size_t i = 0; i < count; i++)
        emit_push(code, names[i]);
}

void emit_restore_all(Emitter *code, const ZydisRegister *names, size_t count)
{
    for (size_t i = count; i-- > 0;)
        emit_pop(code, names[i]);
    emit_bare(code, POPFQ);
    emitter_note_stack(code, -WORD_BYTES);
    emit_reserve_stack(code, -RED_ZONE_BYTES);
}
