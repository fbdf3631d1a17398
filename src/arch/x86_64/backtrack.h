/* What an instruction's operands hold, from the instructions that lead to it. */
#pragma once

#include "arch/instruction.h"

typedef bool InstructionTest(const Instruction *instruction, const void *data);

/* The ways in which control is known to arrive. Each gives NULL where there is no such instruction. */
typedef struct Paths Paths;
struct Paths {
    const Instruction *(*nearest_before)(Paths *paths, const Instruction *from, InstructionTest *test,
                                         const void *data);
    const Instruction *(*only_before)(Paths *paths, const Instruction *from);
};

typedef struct {
    uint64_t addr;
    uint64_t base; /* what an entry, which is signed, is added to */
    uint32_t entry_bytes;
    uint32_t most_entries; /* by the check of the index, or UINT32_MAX */
} JumpTable;

/* The table from which an indirect jump seems to take its target. Only its entries can confirm that. */
bool backtrack_jump_table(Paths *paths, const Instruction *jump, JumpTable *table);

/* Whether the instructions just before a call set its first argument to a constant other than zero. */
bool backtrack_passes_nonzero(Paths *paths, const Instruction *call);
