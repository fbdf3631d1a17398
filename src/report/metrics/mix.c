/* Which kinds of instruction ran. */
#include "base/keys.h"
#include "base/scoped.h"
#include "classfile/bytecode.h"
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

static void steps_add_block(GArray *steps, const Ground *ground, const StaticBlock *block)
{
    bool is_bytecode = function_table_at(ground->functions, block->function)->is_bytecode;
    for (uint32_t at = 0, left = block->instructions; left > 0; left--) {
        Reader rest = {.bytes = counts_code(ground->code.counts, block) + at, .left = block->size - at};
        uint32_t offset = (uint32_t)block->offset + at;
        Step step = {{block->function, (int32_t)offset}, .count = block->count};
        if (!(is_bytecode ? bytecode_classify(rest, offset, &step.kind)
                          : instruction_classify(rest.bytes, rest.left, &step.kind))) {
            profile_mark_undecoded(ground->profile, is_bytecode);
            return;
        }
        g_array_append_val(steps, step);
        at += step.kind.length;
    }
}

GArray *steps_read(const Ground *ground)
{
    GArray *steps = g_array_new(FALSE, FALSE, sizeof(Step));
    EACH_ITEM (StaticBlock, block, ground->code.counts->blocks)
        if (block->count > 0)
            steps_add_block(steps, ground, block);
    return steps;
}

/* The names are constants, so their addresses tell them apart. */
static void add_to_kind(GArray *kinds, GHashTable *numbers, const char *name, uint64_t count)
{
    uint32_t number = key_number(numbers, (void *)name);
    if (number > kinds->len)
        tallied_add(kinds, (Place){0}, name, 0);
    g_array_index(kinds, Tallied, number - 1).count += count;
}

json_t *measure_mix(const MetricScope *scope)
{
    g_autoptr(GArray) categories = g_array_new(FALSE, FALSE, sizeof(Tallied));
    g_autoptr(GArray) mnemonics = g_array_new(FALSE, FALSE, sizeof(Tallied));
    g_autoptr(GHashTable) category_numbers = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) mnemonic_numbers = g_hash_table_new(NULL, NULL);
    uint64_t reads = 0;
    uint64_t writes = 0;
    EACH_ITEM (Step, step, scope->ground->steps) {
        if (!scope->holds[step->place.function])
            continue;
        add_to_kind(categories, category_numbers, step->kind.category, step->count);
        add_to_kind(mnemonics, mnemonic_numbers, step->kind.mnemonic, step->count);
        reads += step->kind.reads_memory ? step->count : 0;
        writes += step->kind.writes_memory ? step->count : 0;
    }
    return json_pack("{sosososo}", "categories", tallied_by_what(categories, "category", "instructions", 0),
                     "mnemonics", tallied_by_what(mnemonics, "mnemonic", "instructions", scope->limit), "memory_reads",
                     document_count(reads), "memory_writes", document_count(writes));
}
