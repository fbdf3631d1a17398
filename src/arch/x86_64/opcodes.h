/* The encodings that more than one file of this folder reads or writes by hand. */
#pragma once

enum {
    OPCODE_CALL = 0xe8,
    OPCODE_JUMP = 0xe9,
    OPCODE_SHORT_JUMP = 0xeb,
    OPCODE_ESCAPE = 0x0f,
    OPCODE_BRANCH = 0x80, /* after the escape, with the condition */
    CONDITION_MASK = 0x0f,
    FIRST_COUNTER_BRANCH_OPCODE = 0xe0, /* of loop and jrcxz */
    MODRM_PC_RELATIVE = 0x05,
};
