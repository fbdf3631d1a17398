#include "binary/guess.h"

#include "arch/instruction.h"
#include "binary/module_private.h"

const WayOut *guess_way_out(Module *module, uint64_t addr)
{
    if (!module->ways_out)
        module->ways_out = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    void *known;
    if (g_hash_table_lookup_extended(module->ways_out, (void *)addr, NULL, &known))
        return known;
    WayOut way;
    known = frame_find_way_out(module_code_at(module, addr), &way) ? g_memdup2(&way, sizeof way) : NULL;
    g_hash_table_insert(module->ways_out, (void *)addr, known);
    return known;
}

uint32_t guess_frame_bytes(Module *module, uint64_t addr)
{
    const Function *function = module_function_at(module, addr);
    size_t available;
    const uint8_t *entry = function ? module_bytes(module, function_entry(function), &available) : NULL;
    if (!entry)
        return 0;
    return frame_bytes_below_fp(entry,
                                range_holds(function->parts[0], addr) ? addr - function_entry(function) : available);
}

CallSite guess_call_before(Module *module, uint64_t return_addr)
{
    size_t available;
    const uint8_t *before = module_bytes(module, return_addr - INSTRUCTION_MAX_BYTES, &available);
    size_t length = before && available >= INSTRUCTION_MAX_BYTES
                        ? instruction_call_length_before(before + INSTRUCTION_MAX_BYTES, INSTRUCTION_MAX_BYTES)
                        : 0;
    Instruction call;
    if (!length || !instruction_decode(before + INSTRUCTION_MAX_BYTES - length, length, return_addr - length, &call))
        return (CallSite){0};
    const Function *callee = call.target ? module_function_at(module, call.target) : NULL;
    if (callee && callee->is_plt)
        return (CallSite){true, .slot_addr = stub_slot_addr(module_code_at(module, call.target))};
    return (CallSite){true, .target = call.target};
}
