/* A decoded instruction, reduced to what it takes to follow it and to move it. */
#pragma once

#include "arch/cpu.h"

#include <stddef.h>

typedef enum {
    FLOW_NEXT,
    FLOW_BRANCH, /* conditional */
    FLOW_JUMP,
    FLOW_JUMP_INDIRECT,
    FLOW_CALL,
    FLOW_CALL_INDIRECT,
    FLOW_RETURN,
    FLOW_TRAP, /* never goes on to the next instruction */
} Flow;

typedef struct {
    uint64_t addr;
    const uint8_t *bytes;
    uint64_t target;     /* of a direct branch, jump or call */
    uint64_t pc_operand; /* the address that a PC-relative memory operand names, or 0 */
    uint64_t constant;   /* an immediate or displacement wide enough to be an absolute address, or 0 */
    Flow flow;
    uint8_t length;
    uint8_t pc_operand_at; /* where that operand's displacement lies in the bytes */
    bool is_filler;        /* what assemblers pad with */
    bool is_landing;       /* marks the target of an indirect branch, and so has to stay where it is */
    bool is_movable;       /* does the same at another address, once relocated */
    bool grows_stack;
} Instruction;

bool instruction_decode(const uint8_t *bytes, size_t available, uint64_t addr, Instruction *instruction);

/* The length of the call that ends at `end`, with `before` readable bytes ahead of it; 0 if none does. */
size_t instruction_call_length_before(const uint8_t *end, size_t before);

static inline uint64_t instruction_end(const Instruction *instruction)
{
    return instruction->addr + instruction->length;
}

static inline bool instruction_is_call(const Instruction *instruction)
{
    return instruction->flow == FLOW_CALL || instruction->flow == FLOW_CALL_INDIRECT;
}

static inline bool instruction_is_direct_jump(const Instruction *instruction)
{
    return instruction->flow == FLOW_BRANCH || instruction->flow == FLOW_JUMP;
}

static inline bool instruction_falls_through(const Instruction *instruction)
{
    return instruction->flow == FLOW_NEXT || instruction->flow == FLOW_BRANCH || instruction_is_call(instruction);
}
