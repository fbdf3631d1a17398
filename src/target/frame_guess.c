#include "target/frame_guess.h"

enum {
    SEARCHED_BYTES = 32768
};

CallSite guess_call_in_space(const AddressSpace *space, uint64_t return_addr)
{
    const Mapping *mapping = address_space_find(space, return_addr - 1);
    if (!mapping || !mapping->module)
        return (CallSite){.is_call = mapping != NULL};
    CallSite site = guess_call_before(mapping->module, return_addr - mapping->bias);
    site.target += site.target ? mapping->bias : 0;
    site.slot_addr += site.slot_addr ? mapping->bias : 0;
    return site;
}

/* The fixed part of the frame is passed over, since its variables may hold the return addresses of earlier calls. Right
 * above it any call will do, as the function may have been reached by a tail jump. */
UnwindStep guess_step_with_rules(const AddressSpace *space, const Frame *frame, Registers *registers,
                                 StackReader *memory)
{
    uint64_t addr = frame->addr - frame->is_return;
    const Function *function = module_function_at(frame->module, addr);
    if (!function || registers_know(registers, REGISTER_FP))
        return UNWIND_FAILED;
    uint64_t entry = registers->value[REGISTER_PC] - frame->addr + function_entry(function);
    uint64_t least_fp = registers->value[REGISTER_SP] + guess_frame_bytes(frame->module, addr);
    uint64_t return_addr;
    for (uint64_t fp = least_fp;
         fp < least_fp + SEARCHED_BYTES && memory->read_word(memory, fp + sizeof fp, &return_addr); fp += sizeof fp) {
        CallSite site = guess_call_in_space(space, cpu_code_addr(return_addr));
        if (!site.is_call || (fp != least_fp && site.target && site.target != entry))
            continue;
        registers->value[REGISTER_FP] = fp;
        registers->known |= REGISTER_BIT(REGISTER_FP);
        return unwind_step(frame->module, addr, registers, memory);
    }
    return UNWIND_FAILED;
}

static bool read_slot(const Registers *registers, StackReader *memory, StackSlot slot, uint64_t *word)
{
    return slot.base >= 0 && registers_know(registers, slot.base) &&
           memory->read_word(memory, registers->value[slot.base] + (uint64_t)slot.offset, word);
}

static bool read_return_addr(const WayOut *way, const Registers *registers, StackReader *memory, uint64_t *addr)
{
    uint64_t word = registers->value[REGISTER_RETURN];
    bool is_known = way->returns_by_link ? registers_know(registers, REGISTER_RETURN)
                                         : read_slot(registers, memory, way->return_addr, &word);
    *addr = cpu_code_addr(word);
    return is_known;
}

static bool may_be_returned_to(const AddressSpace *space, uint64_t addr)
{
    const Mapping *mapping = address_space_find(space, addr);
    return guess_call_in_space(space, addr).is_call ||
           (mapping && frame_signal_registers_offset(module_code_at(mapping->module, addr - mapping->bias)));
}

UnwindStep guess_step_by_code(const AddressSpace *space, const Frame *frame, Registers *registers, StackReader *memory)
{
    const WayOut *way = frame->module ? guess_way_out(frame->module, frame->addr) : NULL;
    Registers caller = {.known = REGISTER_BIT(REGISTER_SP) | REGISTER_BIT(REGISTER_PC)};
    if (!way || !registers_know(registers, way->caller_sp.base) ||
        !read_return_addr(way, registers, memory, &caller.value[REGISTER_PC]) ||
        !may_be_returned_to(space, caller.value[REGISTER_PC]))
        return UNWIND_FAILED;
    caller.value[REGISTER_SP] = registers->value[way->caller_sp.base] + (uint64_t)way->caller_sp.offset;
    caller.value[REGISTER_FP] = registers->value[REGISTER_FP];
    if (way->restores_fp ? read_slot(registers, memory, way->saved_fp, &caller.value[REGISTER_FP])
                         : registers_know(registers, REGISTER_FP))
        caller.known |= REGISTER_BIT(REGISTER_FP);
    if (caller.value[REGISTER_SP] < registers->value[REGISTER_SP] + CALL_PUSHED_BYTES)
        return UNWIND_FAILED;
    *registers = caller;
    return UNWIND_CALLER;
}

/* A frame pointer is believed only if it points up the stack, at a pair whose second word is an address in code. */
UnwindStep guess_step_by_frame_pointer(const AddressSpace *space, Registers *registers, StackReader *memory,
                                       bool came_by_frame_pointer)
{
    if (!registers_know(registers, REGISTER_FP))
        return UNWIND_FAILED;
    uint64_t fp = registers->value[REGISTER_FP];
    if (fp == 0 && came_by_frame_pointer)
        return UNWIND_ROOT;
    uint64_t caller_fp;
    uint64_t return_addr;
    if (fp < registers->value[REGISTER_SP] || fp % sizeof fp || !memory->read_word(memory, fp, &caller_fp) ||
        !memory->read_word(memory, fp + sizeof fp, &return_addr) ||
        !address_space_find(space, cpu_code_addr(return_addr)))
        return UNWIND_FAILED;
    registers->value[REGISTER_FP] = caller_fp;
    registers->value[REGISTER_SP] = fp + 2 * sizeof fp;
    registers->value[REGISTER_PC] = cpu_code_addr(return_addr);
    registers->known = REGISTER_BIT(REGISTER_FP) | REGISTER_BIT(REGISTER_PC) |
                       (FRAME_RECORD_ENDS_FRAME ? REGISTER_BIT(REGISTER_SP) : 0);
    return UNWIND_CALLER;
}

bool guess_is_root(const Frame *frame)
{
    if (!frame->module || !frame->is_return)
        return false;
    CallSite site = guess_call_before(frame->module, frame->addr);
    return site.is_call && !site.target && module_is_libc(frame->module);
}

bool guess_is_go_root(const Frame *frame)
{
    static const char *const roots[] = {"runtime.goexit", "runtime.mstart",    "runtime.mcall",      "runtime.rt0_go",
                                        "runtime.clone",  "runtime.morestack", "runtime.systemstack"};
    const Function *function =
        frame->module && module_is_go(frame->module) ? module_function_at(frame->module, frame->addr) : NULL;
    g_autofree char *name = function ? g_strdup(function_name(function)) : NULL;
    if (name && g_str_has_suffix(name, ".abi0"))
        *strrchr(name, '.') = '\0';
    for (size_t i = 0; name && i < G_N_ELEMENTS(roots); i++)
        if (g_str_equal(name, roots[i]))
            return true;
    return false;
}
