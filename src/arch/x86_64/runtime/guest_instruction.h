/* An instruction of the program, with what the translator has to know beyond what probes do. */
#pragma once

#include "arch/instruction.h"
#include "arch/x86_64/runtime/raw_code.h"

typedef enum {
    DECODED,
    DECODE_NEEDS_MORE_BYTES,
    DECODE_UNKNOWN,
    DECODE_UNSUPPORTED,
} DecodeResult;

typedef enum {
    ROLE_PLAIN,
    ROLE_SYSCALL,
    ROLE_READS_GS_BASE,
    ROLE_WRITES_GS_BASE,
} Role;

typedef enum {
    ENCODING_LEGACY,
    ENCODING_SHORT_VEX,
    ENCODING_LONG_VEX, /* also XOP and EVEX, which have the same bits in their second byte */
} Encoding;

typedef struct {
    Instruction common;
    Role role;
    uint16_t registers_used; /* a bit for each Gpr, hidden operands included */
    uint16_t registers_read;
    uint16_t registers_written;
    bool has_high_byte; /* ah to bh, which no instruction with a REX prefix can name */
    bool may_fault;
    bool may_write_code; /* it stores other than by the stack pointer */
    bool reads_flags;
    bool sets_all_flags;

    bool is_pc_relative;
    bool is_gs_relative;
    bool has_32_bit_address;
    bool is_wide;
    Gpr first_register; /* the first operand, if it is one */
    Memory memory;      /* the explicit memory operand, if there is one */
    uint16_t popped_bytes;

    Encoding encoding;
    uint8_t opcode;
    uint8_t rex;
    uint8_t opcode_at; /* past the prefixes */
    uint8_t modrm_at;
    uint8_t rest_at; /* past the memory operand */
} GuestInstruction;

/* Zydis uses the vector registers and reads a canary through FS, so decoding must lie between these. */
uint64_t guest_decoding_begin(GuestCpu *cpu);
void guest_decoding_end(GuestCpu *cpu, uint64_t fs_base);

DecodeResult guest_instruction_decode(const uint8_t *bytes, size_t available, uint64_t addr,
                                      GuestInstruction *instruction);

/* Whether nothing, a fault's handler included, can see the flags that these instructions start with. */
bool guest_flags_are_dead(const GuestInstruction *instructions, size_t count);

static inline bool guest_instruction_ends_block(const GuestInstruction *instruction)
{
    return instruction->common.flow != FLOW_NEXT || instruction->role == ROLE_SYSCALL;
}
