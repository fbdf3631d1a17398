#include "report/executed.h"

#include "arch/x86_64/instruction.h"
#include "profile/count_reader.h"

bool executed_decode(const Executed *one, Bytecode *bytecode)
{
    return bytecode_next(&(Reader){.bytes = one->bytes, .left = one->length}, (uint32_t)one->offset, bytecode);
}

/* The length of the first instruction in `rest`, or 0 if it starts with none. */
static uint32_t first_length(const Executed *rest, bool is_bytecode)
{
    Bytecode bytecode;
    Instruction instruction;
    if (is_bytecode)
        return executed_decode(rest, &bytecode) ? bytecode.length : 0;
    return instruction_decode(rest->bytes, rest->length, 0, &instruction) ? instruction.length : 0;
}

void executed_add_block(GArray *executed, Profile *profile, const StaticBlock *block, bool is_bytecode)
{
    const Counts *counts = count_reader_code(profile_counts(profile));
    for (uint32_t at = 0, left = block->instructions; left > 0; left--) {
        Executed one = {(int32_t)((uint32_t)block->offset + at), block->size - at, counts_code(counts, block) + at,
                        counts_line_in_block(counts, block, at), block->count};
        one.length = first_length(&one, is_bytecode);
        if (one.length == 0) {
            profile_mark_damaged(profile, "a block's bytes are not its instructions");
            return;
        }
        g_array_append_val(executed, one);
        at += one.length;
    }
}
