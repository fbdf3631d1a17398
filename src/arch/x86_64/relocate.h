/* Emits a program's instruction so that it does the same at another address.
 * `bias` is what the process adds to the instruction's own addresses. */
#pragma once

#include "arch/instruction.h"
#include "arch/x86_64/emitter.h"
#include "base/range.h"

/* For anything but a direct jump or branch, whose destination the caller chooses. A call pushes the return address that
 * it would have pushed in place, so that the stack never shows where it ran. */
void emit_relocated(Emitter *code, const Instruction *instruction, uint64_t bias);

/* Goes to the label if the conditional branch would be taken. */
void emit_relocated_branch(Emitter *code, const Instruction *branch, Label taken);

/* Goes to the label if the indirect jump would land in one of the ranges. Keeps all registers and flags. */
void emit_branch_if_jump_stays(Emitter *code, const Instruction *jump, uint64_t bias, const Range *ranges, size_t count,
                               Label stays);

/* Undoes the push of a call that led here, when the code is about to make that call itself. */
void emit_drop_return_address(Emitter *code);
