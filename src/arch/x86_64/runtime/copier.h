/* Copies a block's instructions into the cache. Most go unchanged. The rest name r10, r11 or GS, which are lent to
 * them, or an address that counts from the PC, which is put into a register:
 *
 *     add r11, [rip + 0x2ed4]   becomes   mov gs:[cursor], r11      the cursor is parked until the block ends
 *                                         mov r11, gs:[r11]
 *                                         mov r10, 0x55555555c010
 *                                         add r11, [r10]
 *                                         mov gs:[r11], r11
 */
#pragma once

#include "arch/x86_64/runtime/guest_instruction.h"

typedef struct {
    RawCode *code;
    bool holds_r10; /* the program's own value is in the register */
    bool holds_r11;
    bool is_cursor_displaced;
    bool has_parked_cursor; /* GuestCpu has it, from now to the block's end */
    Gpr spilled;            /* set to the register that is in GuestCpu's first spill while an instruction runs */
} Copier;

/* For anything but a transfer of control. */
void copier_copy(Copier *copier, const GuestInstruction *instruction);

/* Puts the target of an indirect jump or call into r10, and the cursor into r11. */
void copier_load_target(Copier *copier, const GuestInstruction *instruction);

/* Each returns the register that then has the value: r10, or one that the program keeps. */
Gpr copier_load_address(Copier *copier, Memory memory, bool has_32_bits);
Gpr copier_load_constant(Copier *copier, uint64_t value);

void copier_park_cursor(Copier *copier);
void copier_restore_cursor(Copier *copier);
