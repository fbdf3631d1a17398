#include "target/link_guess.h"

#include "arch/instruction.h"
#include "target/frame_guess.h"

enum {
    SEARCHED_BYTES = 1024,
    MOST_CALLER_BYTES = 32768,
};

typedef struct {
    const AddressSpace *space;
    const Frame *frame;
    uint64_t entry; /* of the blocked function, at run time */
    Registers registers;
    StackReader *memory;
} Search;

/* 0 if there is no call before the address, or only a register knew its target. */
static uint64_t callee_before(const Search *search, uint64_t return_addr)
{
    CallSite site = guess_call_in_space(search->space, return_addr);
    uint64_t bound;
    return site.slot_addr && search->memory->read_word(search->memory, site.slot_addr, &bound) ? bound : site.target;
}

static bool leads_to(const Search *search, const Mapping *caller, uint64_t link, uint64_t saved_return_addr)
{
    Registers registers = search->registers;
    registers_set(&registers, REGISTER_RETURN, link);
    return unwind_step(search->frame->module, search->frame->addr, &registers, search->memory) == UNWIND_CALLER &&
           unwind_step(caller->module, link - 1 - caller->bias, &registers, search->memory) == UNWIND_CALLER &&
           registers.value[REGISTER_PC] == saved_return_addr;
}

/* In the function that the call before a saved return address went to. Of several calls that fit, it is the first. */
static uint64_t find_link(const Search *search, uint64_t saved_return_addr)
{
    uint64_t entry = callee_before(search, saved_return_addr);
    const Mapping *mapping = address_space_find(search->space, entry);
    const Function *caller =
        mapping && mapping->module ? module_function_at(mapping->module, entry - mapping->bias) : NULL;
    if (!caller)
        return 0;
    uint64_t end = entry + MIN(range_size(caller->parts[0]), MOST_CALLER_BYTES);
    for (uint64_t link = entry + INSTRUCTION_MAX_BYTES; link <= end; link += INSTRUCTION_MAX_BYTES)
        if (callee_before(search, link) == search->entry && leads_to(search, mapping, link, saved_return_addr))
            return link;
    return 0;
}

bool guess_link(const AddressSpace *space, const Frame *frame, Registers *registers, StackReader *memory)
{
    const Function *function = module_function_at(frame->module, frame->addr);
    if (!function || frame->is_return || registers_know(registers, REGISTER_RETURN) ||
        !unwind_returns_by_link(frame->module, frame->addr))
        return false;
    Search search = {space, frame, frame->runtime_pc - frame->addr + function_entry(function), *registers, memory};
    uint64_t link = 0;
    uint64_t word;
    for (size_t at = 0; !link && at < SEARCHED_BYTES && memory->read_word(memory, frame->sp + at, &word);
         at += sizeof word)
        link = find_link(&search, cpu_code_addr(word));
    if (link)
        registers_set(registers, REGISTER_RETURN, link);
    return link != 0;
}
