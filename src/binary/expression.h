/* Evaluates the DWARF expressions that unwind rules use. Private to this folder. */
#pragma once

#include "binary/unwind.h"

#include <elfutils/libdw.h>

typedef struct {
    const Dwarf_Op *ops;
    size_t count;
} Expression;

typedef struct {
    const Registers *registers;
    StackReader *stack;
    uint64_t cfa; /* the frame's address: the stack pointer before the call */
} ExpressionInputs;

/* False if it needs a register or a word that is not to be had, or makes no sense. */
bool expression_evaluate(Expression expression, const ExpressionInputs *inputs, uint64_t *result);

/* Whether the result is a register's value itself, rather than the address where that is saved. */
bool expression_gives_value(Expression expression);
