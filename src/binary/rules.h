/* A module's unwind rules, cached by address in a form that is quick to apply. Private to this folder.
 *
 * The CFA is a frame's address: the stack pointer before the call that made the frame. */
#pragma once

#include "binary/expression.h"

typedef enum {
    RULE_UNUSED, /* a free place in the cache */
    RULE_MISSING,
    RULE_ROOT,
    RULE_PLAIN,   /* the CFA is a register plus a constant, and callee-saved registers lie at constant offsets */
    RULE_LINKED,  /* the same, but the return address is still in the link register */
    RULE_SIGNAL,  /* the kernel has saved every register, from the stack pointer plus `cfa_offset` on */
    RULE_GENERAL, /* anything else */
} RuleKind;

enum {
    RULE_MAX_SAVED = __builtin_popcount(REGISTERS_CALLEE_SAVED),
    RULE_FIRST_SAVED = __builtin_ctz(REGISTERS_CALLEE_SAVED),
};

typedef struct {
    uint64_t addr;
    uint8_t kind;
    uint8_t cfa_register;
    uint16_t saved_registers; /* a bit for each, from RULE_FIRST_SAVED on */
    int32_t cfa_offset;
    union {
        struct {
            int16_t return_offset;                 /* from the CFA */
            int16_t saved_offsets[RULE_MAX_SAVED]; /* in the order of the registers' numbers */
        };
        Dwarf_Frame *frame; /* of a general rule */
    };
} Rule;

/* Valid until the next call. */
const Rule *module_rule_at(Module *module, uint64_t addr);

/* Room for an expression that libdw makes up on the spot. */
typedef struct {
    Dwarf_Op ops[3];
} ExpressionRoom;

/* How to find the caller's value of a register. Empty if the frame doesn't say. */
Expression frame_register_rule(Dwarf_Frame *frame, int number, ExpressionRoom *room);
Expression frame_cfa_rule(Dwarf_Frame *frame);
