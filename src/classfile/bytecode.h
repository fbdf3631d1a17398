/* One JVM instruction, decoded. */
#pragma once

#include "classfile/bytes.h"
#include "classfile/opcodes.h"

typedef struct {
    uint32_t offset; /* in its method */
    uint32_t length;
    uint8_t opcode; /* after `wide`, the one that it widens */
    Form form;
    int32_t operand;       /* a number, a local, a constant's index, or the distance of a branch or a default */
    int32_t second;        /* an increment, dimensions, or a table's lowest key */
    uint32_t target_count; /* with a switch's default */
    Reader cases;
} Bytecode;

/* Moves past it. `offset` decides a switch's padding. False at the end, and for bytes that are no instruction. */
bool bytecode_next(Reader *code, uint32_t offset, Bytecode *bytecode);

// NOLINTNEXTLINE(bugprone-macro-parentheses): the first argument is a declared name
#define EACH_BYTECODE(bytecode, code, first_offset)                                                                    \
    for (Reader bytecode##_rest = (code), *bytecode##_once = &bytecode##_rest; bytecode##_once;                        \
         bytecode##_once = NULL)                                                                                       \
        for (Bytecode bytecode = {.offset = (first_offset)};                                                           \
             bytecode_next(&bytecode##_rest, (bytecode).offset + (bytecode).length, &(bytecode));)

/* An offset, which may lie outside the method. The first of a switch is its default. */
int64_t bytecode_target(const Bytecode *bytecode, uint32_t index);
/* For a switch's targets but the first. */
int32_t bytecode_case_key(const Bytecode *bytecode, uint32_t index);

static inline uint32_t switch_padding(uint32_t offset)
{
    return 3 - offset % 4;
}

static inline bool bytecode_is_switch(const Bytecode *bytecode)
{
    return bytecode->form == FORM_TABLE || bytecode->form == FORM_LOOKUP;
}

static inline bool bytecode_is_call(const Bytecode *bytecode)
{
    return bytecode->form == FORM_CALL || bytecode->form == FORM_LONG_CALL;
}

static inline bool bytecode_is_return(const Bytecode *bytecode)
{
    return bytecode->opcode >= OP_IRETURN && bytecode->opcode <= OP_RETURN;
}

static inline bool bytecode_names_constant(const Bytecode *bytecode)
{
    return bytecode->form >= FORM_NEAR_CONSTANT;
}

/* Whether the next instruction can follow it. After jsr it does, by way of ret. */
bool bytecode_goes_on(const Bytecode *bytecode);

/* The first local past those that it uses; 0 if it uses none. */
uint32_t bytecode_locals_end(const Bytecode *bytecode);

/* For the operand of newarray. */
const char *array_type_name(int32_t type);
