/* What a function's instructions tell of its stack frame, for where unwind rules or registers are lacking. */
#pragma once

#include "arch/registers.h"

/* A place on the stack, counted from a register as it is now. */
typedef struct {
    int base; /* REGISTER_SP or REGISTER_FP */
    int32_t offset;
} StackSlot;

typedef struct {
    StackSlot caller_sp;
    StackSlot return_addr;
    StackSlot saved_fp;
    bool returns_by_link; /* the link register holds the return address, and no slot does */
    bool restores_fp;     /* otherwise the register has its caller's value already */
} WayOut;

/* Follows the code from a place to the nearest return, keeping track of the stack pointer. A call that never comes
 * back can mislead it, so check the address that it leads to. */
bool frame_find_way_out(CodePlace place, WayOut *way);

/* How far a prologue puts the stack pointer below the frame pointer, at least. */
uint32_t frame_bytes_below_fp(const uint8_t *entry, size_t size);

/* The address that a faulting instruction most likely touched, or 0. */
uint64_t instruction_touched_addr(const uint8_t *bytes, size_t available, const Registers *registers);

/* How much is on the stack at an instruction of the PLT, counting what the call pushed. */
int32_t stub_stack_bytes(CodePlace place);

/* The slot through which the PLT's stub at this place jumps, or 0. */
uint64_t stub_slot_addr(CodePlace place);

/* For the code that a signal handler returns to, where that has no unwind rules: how far above the stack pointer the
 * kernel has saved all registers, in the order of their numbers. 0 anywhere else. */
int32_t frame_signal_registers_offset(CodePlace place);
