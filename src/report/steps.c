#include "report/steps.h"

#include "classfile/bytecode.h"
#include "profile/count_reader.h"

/* Chapter 7 of the JVM's specification numbers like opcodes together. Each range is given by its last. */
static const struct {
    uint8_t last;
    bool reads_memory, writes_memory; /* the heap or a static field */
    const char *category;
} ranges[] = {
    {0, .category = "no-op"},        {20, .category = "constant"},    {45, .category = "local"},
    {53, true, false, "array"},      {78, .category = "local"},       {86, false, true, "array"},
    {95, .category = "stack"},       {119, .category = "arithmetic"}, {131, .category = "logic"},
    {132, .category = "arithmetic"}, {147, .category = "conversion"}, {152, .category = "compare"},
    {166, .category = "branch"},     {169, .category = "jump"},       {171, .category = "switch"},
    {177, .category = "return"},     {178, true, false, "field"},     {179, false, true, "field"},
    {180, true, false, "field"},     {181, false, true, "field"},     {186, .category = "call"},
    {189, .category = "allocation"}, {190, true, false, "array"},     {191, .category = "throw"},
    {193, .category = "type check"}, {195, .category = "monitor"},    {197, .category = "allocation"},
    {199, .category = "branch"},     {UINT8_MAX, .category = "jump"},
};

static bool bytecode_classify(Reader code, uint32_t offset, InstructionKind *kind)
{
    Bytecode bytecode;
    if (!bytecode_next(&code, offset, &bytecode))
        return false;
    size_t i = 0;
    while (ranges[i].last < bytecode.opcode)
        i++;
    *kind = (InstructionKind){opcodes[bytecode.opcode].name,
                              ranges[i].category,
                              bytecode.opcode == OP_INVOKEVIRTUAL || bytecode.opcode == OP_INVOKEINTERFACE,
                              ranges[i].reads_memory,
                              ranges[i].writes_memory,
                              .length = bytecode.length};
    return true;
}

void steps_add_block(GArray *steps, Profile *profile, const StaticBlock *block, bool is_bytecode)
{
    const Counts *counts = count_reader_code(profile_counts(profile));
    for (uint32_t at = 0, left = block->instructions; left > 0; left--) {
        Reader rest = {.bytes = counts_code(counts, block) + at, .left = block->size - at};
        uint32_t offset = (uint32_t)block->offset + at;
        Step step = {{block->function, (int32_t)offset}, .count = block->count};
        if (!(is_bytecode ? bytecode_classify(rest, offset, &step.kind)
                          : instruction_classify(rest.bytes, rest.left, &step.kind))) {
            profile_mark_undecoded(profile, is_bytecode);
            return;
        }
        g_array_append_val(steps, step);
        at += step.kind.length;
    }
}
