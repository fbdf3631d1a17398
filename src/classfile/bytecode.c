#include "classfile/bytecode.h"

enum {
    TABLE_CASE_BYTES = 4,
    LOOKUP_CASE_BYTES = 8,
};

static void read_switch(Reader *code, Bytecode *bytecode)
{
    reader_take(code, switch_padding(bytecode->offset));
    bytecode->operand = (int32_t)read_u4(code);
    int64_t count = (int32_t)read_u4(code);
    if (bytecode->form == FORM_TABLE) {
        bytecode->second = (int32_t)count;
        count = (int32_t)read_u4(code) - count + 1;
    }
    if (count < 0)
        reader_fail(code);
    bytecode->cases =
        reader_take(code, (uint64_t)count * (bytecode->form == FORM_TABLE ? TABLE_CASE_BYTES : LOOKUP_CASE_BYTES));
    bytecode->target_count = (uint32_t)count + 1;
}

static void read_operands(Reader *code, Bytecode *bytecode, bool is_wide)
{
    switch (bytecode->form) {
    case FORM_PLAIN:
        break;
    case FORM_IMPLIED_LOCAL:
        bytecode->operand =
            (bytecode->opcode - (bytecode->opcode < OP_ISTORE_0 ? OP_ILOAD_0 : OP_ISTORE_0)) % IMPLIED_LOCALS;
        break;
    case FORM_BYTE:
        bytecode->operand = (read_u1(code) ^ 0x80) - 0x80;
        break;
    case FORM_LOCAL:
    case FORM_INCREMENT:
    case FORM_ARRAY_TYPE:
    case FORM_NEAR_CONSTANT:
        bytecode->operand = is_wide ? read_u2(code) : read_u1(code);
        if (bytecode->form == FORM_INCREMENT)
            bytecode->second = is_wide ? (int16_t)read_u2(code) : (read_u1(code) ^ 0x80) - 0x80;
        break;
    case FORM_SHORT:
    case FORM_BRANCH:
    case FORM_FAR_BRANCH:
        bytecode->operand = bytecode->form == FORM_FAR_BRANCH ? (int32_t)read_u4(code) : (int16_t)read_u2(code);
        bytecode->target_count = bytecode->form != FORM_SHORT;
        break;
    case FORM_TABLE:
    case FORM_LOOKUP:
        read_switch(code, bytecode);
        break;
    default:
        bytecode->operand = read_u2(code);
        bytecode->second = bytecode->form == FORM_DIMENSIONS ? read_u1(code) : 0;
        reader_take(code, bytecode->form == FORM_LONG_CALL ? 2 : 0);
    }
}

bool bytecode_next(Reader *code, uint32_t offset, Bytecode *bytecode)
{
    size_t left_before = code->left;
    if (left_before == 0)
        return false;
    uint8_t opcode = read_u1(code);
    bool is_wide = opcode == OP_WIDE;
    if (is_wide)
        opcode = read_u1(code);
    Form form = opcode < OPCODE_COUNT ? opcodes[opcode].form : FORM_PLAIN;
    if (opcode >= OPCODE_COUNT || (is_wide && form != FORM_LOCAL && form != FORM_INCREMENT))
        reader_fail(code);
    *bytecode = (Bytecode){.offset = offset, .opcode = opcode, .form = form};
    read_operands(code, bytecode, is_wide);
    bytecode->length = (uint32_t)(left_before - code->left);
    return !code->failed;
}

int64_t bytecode_target(const Bytecode *bytecode, uint32_t index)
{
    if (index == 0)
        return (int64_t)bytecode->offset + bytecode->operand;
    size_t case_bytes = bytecode->form == FORM_TABLE ? TABLE_CASE_BYTES : LOOKUP_CASE_BYTES;
    Reader distance = reader_from(bytecode->cases, index * case_bytes - sizeof(int32_t));
    return (int64_t)bytecode->offset + (int32_t)read_u4(&distance);
}

int32_t bytecode_case_key(const Bytecode *bytecode, uint32_t index)
{
    if (bytecode->form == FORM_TABLE)
        return (int32_t)((uint32_t)bytecode->second + index - 1);
    Reader key = reader_from(bytecode->cases, (uint64_t)(index - 1) * LOOKUP_CASE_BYTES);
    return (int32_t)read_u4(&key);
}

bool bytecode_goes_on(const Bytecode *bytecode)
{
    uint8_t opcode = bytecode->opcode;
    return !bytecode_is_return(bytecode) && !bytecode_is_switch(bytecode) && opcode != OP_GOTO && opcode != OP_GOTO_W &&
           opcode != OP_RET && opcode != OP_ATHROW;
}

uint32_t bytecode_locals_end(const Bytecode *bytecode)
{
    if (bytecode->form != FORM_LOCAL && bytecode->form != FORM_IMPLIED_LOCAL && bytecode->form != FORM_INCREMENT)
        return 0;
    const Opcode *opcode = &opcodes[bytecode->opcode];
    return (uint32_t)bytecode->operand + (opcode->pops + opcode->pushes == 2 ? 2 : 1);
}

const char *array_type_name(int32_t type)
{
    static const char *const names[] = {[4] = "boolean", "char", "float", "double", "byte", "short", "int", "long"};
    return ((size_t)type < sizeof names / sizeof *names ? names[type] : NULL) ?: "?";
}
