/* Only the flow of control is decoded, since nothing is ever moved. */
#include "arch/instruction.h"

#include "arch/aarch64/encoding.h"

static const struct {
    uint32_t mask, bits;
    Flow flow;
    uint8_t distance_at, distance_width;
} transfers[] = {
    {0xfc000000, 0x14000000, FLOW_JUMP, 0, 26},         /* b */
    {0xfc000000, 0x94000000, FLOW_CALL, 0, 26},         /* bl */
    {0xff000000, 0x54000000, FLOW_BRANCH, 5, 19},       /* b.cond */
    {0x7e000000, 0x34000000, FLOW_BRANCH, 5, 19},       /* cbz, cbnz */
    {0x7e000000, 0x36000000, FLOW_BRANCH, 5, 14},       /* tbz, tbnz */
    {0xfefff000, 0xd61f0000, FLOW_JUMP_INDIRECT, 0, 0}, /* br; these three also with authentication */
    {0xfefff000, 0xd63f0000, FLOW_CALL_INDIRECT, 0, 0}, /* blr */
    {0xfffff000, 0xd65f0000, FLOW_RETURN, 0, 0},        /* ret */
    {0xffe0001f, 0xd4200000, FLOW_TRAP, 0, 0},          /* brk */
    {0xffff0000, 0x00000000, FLOW_TRAP, 0, 0},          /* udf */
};

bool instruction_decode(const uint8_t *bytes, size_t available, uint64_t addr, Instruction *instruction)
{
    uint32_t word = word_in(bytes, available);
    *instruction = (Instruction){.addr = addr, .bytes = bytes, .length = INSTRUCTION_BYTES};
    for (size_t i = 0; i < sizeof transfers / sizeof *transfers; i++) {
        if (!matches(word, transfers[i].mask, transfers[i].bits))
            continue;
        instruction->flow = transfers[i].flow;
        if (transfers[i].distance_width)
            instruction->target =
                addr + signed_field(word, transfers[i].distance_at, transfers[i].distance_width) * INSTRUCTION_BYTES;
    }
    return available >= INSTRUCTION_BYTES && addr % INSTRUCTION_BYTES == 0;
}

size_t instruction_call_length_before(const uint8_t *end, size_t before)
{
    Instruction call;
    return before >= INSTRUCTION_BYTES && instruction_decode(end - INSTRUCTION_BYTES, INSTRUCTION_BYTES, 0, &call) &&
                   instruction_is_call(&call)
               ? INSTRUCTION_BYTES
               : 0;
}
