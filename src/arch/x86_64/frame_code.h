/* What a function's instructions tell of its stack frame, for where unwind rules or registers are lacking. */
#pragma once

#include "arch/x86_64/registers.h"

#include <stdbool.h>
#include <stddef.h>

/* The bytes at an address and how many follow, or NULL. */
typedef const uint8_t *CodeSource(const void *data, uint64_t addr, size_t *available);

/* A place on the stack, counted from a register as it is now. */
typedef struct {
    int base; /* REGISTER_SP or REGISTER_FP */
    int32_t offset;
} StackSlot;

typedef struct {
    StackSlot return_addr;
    StackSlot saved_fp;
    bool restores_fp; /* otherwise the register has its caller's value already */
} WayOut;

/* Follows the code from an address to the nearest return, keeping track of the stack pointer. A call that never comes
 * back can mislead it, so check the address that it leads to. */
bool frame_find_way_out(CodeSource *source, const void *data, uint64_t addr, WayOut *way);

/* How far a prologue puts the stack pointer below the frame pointer, at least. */
uint32_t frame_bytes_below_fp(const uint8_t *entry, size_t size);

/* The address that a faulting instruction most likely touched, or 0. */
uint64_t instruction_touched_addr(const uint8_t *bytes, size_t available, const Registers *registers);
