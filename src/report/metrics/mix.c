/* Which kinds of instruction ran. */
#include "base/scoped.h"
#include "report/executed.h"
#include "report/metrics/parts.h"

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

static bool bytecode_classify(const Executed *one, InstructionKind *kind)
{
    Bytecode bytecode;
    if (!executed_decode(one, &bytecode))
        return false;
    size_t i = 0;
    while (ranges[i].last < bytecode.opcode)
        i++;
    *kind = (InstructionKind){opcodes[bytecode.opcode].name, ranges[i].category,
                              bytecode.opcode == OP_INVOKEVIRTUAL || bytecode.opcode == OP_INVOKEINTERFACE,
                              ranges[i].reads_memory, ranges[i].writes_memory};
    return true;
}

GArray *steps_read(const Ground *ground)
{
    GArray *steps = g_array_new(FALSE, FALSE, sizeof(Step));
    g_autoptr(GArray) executed = g_array_new(FALSE, FALSE, sizeof(Executed));
    EACH_ITEM (StaticBlock, block, ground->code.counts->blocks) {
        bool is_bytecode = function_table_at(ground->functions, block->function)->is_bytecode;
        g_array_set_size(executed, 0);
        if (block->count > 0)
            executed_add_block(executed, ground->profile, block, is_bytecode);
        EACH_ITEM (Executed, one, executed) {
            Step step = {{block->function, one->offset}, .count = one->count};
            if (is_bytecode ? bytecode_classify(one, &step.kind)
                            : instruction_classify(one->bytes, one->length, &step.kind))
                g_array_append_val(steps, step);
        }
    }
    return steps;
}

json_t *measure_mix(const MetricScope *scope)
{
    g_autoptr(GArray) categories = g_array_new(FALSE, FALSE, sizeof(Tallied));
    g_autoptr(GArray) mnemonics = g_array_new(FALSE, FALSE, sizeof(Tallied));
    uint64_t reads = 0;
    uint64_t writes = 0;
    EACH_ITEM (Step, step, scope->ground->steps) {
        if (!scope->holds[step->place.function])
            continue;
        tallied_add(categories, step->place, step->kind.category, step->count);
        tallied_add(mnemonics, step->place, step->kind.mnemonic, step->count);
        reads += step->kind.reads_memory ? step->count : 0;
        writes += step->kind.writes_memory ? step->count : 0;
    }
    return json_pack("{sosososo}", "categories", tallied_by_what(categories, "category", "instructions", 0),
                     "mnemonics", tallied_by_what(mnemonics, "mnemonic", "instructions", scope->limit), "memory_reads",
                     document_count(reads), "memory_writes", document_count(writes));
}
