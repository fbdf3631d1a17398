#include "arch/x86_64/runtime/transfer_code.h"

#include "arch/x86_64/runtime/gate.h"

#define PUT(code, ...) put_bytes(code, (const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__}))
#define CRC32_RAX_R10 0xf2, 0x49, 0x0f, 0x38, 0xf1, 0xc2
#define MOVZX_EAX_AX 0x0f, 0xb7, 0xc0
#define LAHF 0x9f
#define SETO_AL 0x0f, 0x90, 0xc0
#define ADD_AL_127 0x04, 0x7f
#define SAHF 0x9e

bool cursor_follows_trace;

void emit_exit(RawCode *code, ExitId id)
{
    move_constant(code, GPR_R10, id);
    jump(code, (uintptr_t)gate_exit);
}

uint64_t emit_link(RawCode *code, uint64_t exit_addr)
{
    keep_in_one_line(code, JUMP_BYTES);
    jump(code, exit_addr);
    return raw_addr(code);
}

LinkPair emit_branch_links(RawCode *code, const GuestInstruction *instruction, LinkPair exits)
{
    LinkPair links;
    if (instruction->opcode < FIRST_COUNTER_BRANCH_OPCODE) {
        keep_in_one_line(code, BRANCH_BYTES);
        branch(code, instruction->opcode & CONDITION_MASK, exits.taken);
        links.taken = raw_addr(code);
        links.next = emit_link(code, exits.next);
        return links;
    }
    /* jrcxz and loop have no long form, so they hop to a jump that has. */
    put_bytes(code, instruction->common.bytes, instruction->opcode_at);
    uint8_t *taken = hop(code, instruction->opcode);
    links.next = emit_link(code, exits.next);
    land(code, taken);
    links.taken = emit_link(code, exits.taken);
    return links;
}

static void emit_next_cursor(RawCode *code, Memory remembered)
{
    load(code, GPR_R11, cursor_follows_trace ? in_guest(GUEST_TRACE) : remembered);
}

/* A field of the ReturnSlot for the stack address whose low half is in the register. */
static Memory in_return_slot(Gpr index, size_t field)
{
    return (Memory){PREFIX_GS, index, index, 0, (int32_t)(GUEST_RETURNS + field)};
}

#define SLOT_CURSOR offsetof(ReturnSlot, cursor)
#define SLOT_CONTINUATION offsetof(ReturnSlot, continuation)

/* Returns where the continuation is to be filled in. */
static RawCode emit_fill_return_slot(RawCode *code)
{
    lea32(code, GPR_R10, at_base(GPR_RSP, -RETURN_ADDRESS_BYTES));
    store(code, in_return_slot(GPR_R10, SLOT_CURSOR), GPR_R11);
    store32_constant(code, in_return_slot(GPR_R10, SLOT_CONTINUATION), 0);
    return (RawCode){code->at - sizeof(uint32_t), code->bias};
}

/* A return comes here with the address that it popped in r10, and that is first put back where it lay. */
static uint64_t emit_continuation(RawCode *code, uint64_t return_addr, uint64_t next_exit_addr)
{
    store(code, at_base(GPR_RSP, -RETURN_ADDRESS_BYTES), GPR_R10);
    move(code, GPR_R11, GPR_RCX);
    move_constant(code, GPR_RCX, -return_addr);
    lea(code, GPR_RCX, at_sum(GPR_RCX, GPR_R10, 0));
    uint8_t *is_paired = hop(code, OPCODE_JUMP_IF_RCX_ZERO);
    jump(code, (uintptr_t)gate_redirected_return);
    land(code, is_paired);
    move(code, GPR_RCX, GPR_R11);
    lea32(code, GPR_R10, at_base(GPR_RSP, -RETURN_ADDRESS_BYTES));
    emit_next_cursor(code, in_return_slot(GPR_R10, SLOT_CURSOR));
    store32_constant(code, in_return_slot(GPR_R10, SLOT_CONTINUATION), 0);
    return emit_link(code, next_exit_addr);
}

/* Returns where the call's target is to be filled in. */
static RawCode emit_call_instruction(RawCode *code, RawCode continuation_field)
{
    put_byte(code, OPCODE_CALL);
    RawCode target_field = *code;
    put_long(code, 0);
    put_long(&continuation_field, (uint32_t)(raw_addr(code) - (uintptr_t)gate_unpaired_return));
    return target_field;
}

static void emit_replace_return_address(RawCode *code, Gpr scratch, uint64_t return_addr)
{
    move_constant(code, scratch, return_addr);
    store(code, at_base(GPR_RSP, 0), scratch);
}

uint64_t emit_path_escape(RawCode *code, uint64_t exit_addr)
{
    uint64_t addr = raw_addr(code);
    move(code, GPR_RCX, GPR_R10);
    jump(code, exit_addr);
    return addr;
}

LinkPair emit_direct_call(RawCode *code, uint64_t return_addr, LinkPair exits)
{
    LinkPair links;
    RawCode target_field = emit_call_instruction(code, emit_fill_return_slot(code));
    links.next = emit_continuation(code, return_addr, exits.next);
    emit_path_escape(code, exits.taken);
    put_distance(&target_field, raw_addr(code));
    emit_replace_return_address(code, GPR_R10, return_addr);
    links.taken = emit_link(code, exits.taken);
    return links;
}

static Memory in_lookup_entry(size_t field)
{
    return (Memory){PREFIX_GS, GPR_NONE, GPR_RAX, 3, (int32_t)(GUEST_LOOKUP + field)};
}

/* Goes where the target in r10 led before from this site. rcx has been spilled. */
static void emit_lookup(RawCode *code, int32_t site_offset, ExitId miss)
{
    store(code, in_guest(GUEST_SECOND_SPILL), GPR_RAX);
    if (cursor_follows_trace)
        move_constant(code, GPR_R11, (uintptr_t)ANY_CURSOR);
    lea(code, GPR_RAX, at_base(GPR_R11, site_offset));
    PUT(code, CRC32_RAX_R10);
    lea32(code, GPR_RAX, (Memory){0, GPR_NONE, GPR_RAX, 2, 0});
    PUT(code, MOVZX_EAX_AX);

    load(code, GPR_RCX, in_lookup_entry(offsetof(LookupEntry, negated_target)));
    lea(code, GPR_RCX, at_sum(GPR_RCX, GPR_R10, 0));
    uint8_t *has_target = hop(code, OPCODE_JUMP_IF_RCX_ZERO);
    uint64_t miss_addr = raw_addr(code);
    move_constant(code, GPR_RCX, miss);
    jump(code, (uintptr_t)gate_lookup_miss);
    land(code, has_target);
    load(code, GPR_RCX, in_lookup_entry(offsetof(LookupEntry, negated_site)));
    lea(code, GPR_RCX, at_sum(GPR_RCX, GPR_R11, site_offset));
    uint8_t *has_site = hop(code, OPCODE_JUMP_IF_RCX_ZERO);
    hop_to(code, OPCODE_SHORT_JUMP, miss_addr);
    land(code, has_site);

    load(code, GPR_R10, in_lookup_entry(offsetof(LookupEntry, code_addr)));
    emit_next_cursor(code, in_lookup_entry(offsetof(LookupEntry, cursor)));
    load(code, GPR_RCX, in_guest(GUEST_SPILL));
    load(code, GPR_RAX, in_guest(GUEST_SECOND_SPILL));
    put_with_register(code, 0, OPCODE_GROUP_5, EXTENSION_JUMP, GPR_R10);
}

void emit_indirect_jump(Copier *copier, const GuestInstruction *instruction, int32_t site_offset, ExitId miss)
{
    copier_load_target(copier, instruction);
    store(copier->code, in_guest(GUEST_SPILL), GPR_RCX);
    emit_lookup(copier->code, site_offset, miss);
}

uint64_t emit_indirect_call(Copier *copier, const GuestInstruction *instruction, int32_t site_offset, ExitId miss,
                            uint64_t next_exit_addr)
{
    RawCode *code = copier->code;
    uint64_t return_addr = instruction_end(&instruction->common);
    copier_restore_cursor(copier);
    RawCode continuation_field = emit_fill_return_slot(code);
    copier->holds_r10 = false;
    copier_load_target(copier, instruction);
    RawCode target_field = emit_call_instruction(code, continuation_field);
    uint64_t next_link = emit_continuation(code, return_addr, next_exit_addr);
    put_distance(&target_field, raw_addr(code));
    store(code, in_guest(GUEST_SPILL), GPR_RCX);
    emit_replace_return_address(code, GPR_RCX, return_addr);
    emit_lookup(code, site_offset, miss);
    return next_link;
}

void emit_lookup_of(RawCode *code, uint64_t target_addr, int32_t site_offset, ExitId miss)
{
    move_constant(code, GPR_R10, target_addr);
    store(code, in_guest(GUEST_SPILL), GPR_RCX);
    emit_lookup(code, site_offset, miss);
}

void emit_translated_return(Copier *copier, const GuestInstruction *instruction, ExitId unpaired)
{
    RawCode *code = copier->code;
    copier_park_cursor(copier);
    store32_constant(code, in_guest(GUEST_EXIT), unpaired);
    if (instruction->popped_bytes) {
        load(code, GPR_R10, at_base(GPR_RSP, 0));
        lea(code, GPR_RSP, at_base(GPR_RSP, RETURN_ADDRESS_BYTES + instruction->popped_bytes));
        jump(code, (uintptr_t)gate_popping_return);
        return;
    }
    move32(code, GPR_R10, GPR_RSP);
    load32(code, GPR_R10, in_return_slot(GPR_R10, SLOT_CONTINUATION));
    PUT(code, REX | REX_W | REX_R, OPCODE_LEA, (GPR_R11 & 7) << 3 | MODRM_PC_RELATIVE);
    put_distance(code, (uintptr_t)gate_unpaired_return);
    lea(code, GPR_R11, at_sum(GPR_R11, GPR_R10, 0));
    load(code, GPR_R10, at_base(GPR_RSP, 0));
    store(code, at_base(GPR_RSP, 0), GPR_R11);
    put_byte(code, OPCODE_RETURN);
}

void emit_push_constant(RawCode *code, uint64_t value)
{
    move_constant(code, GPR_R10, value);
    PUT(code, REX | REX_B, OPCODE_PUSH | (GPR_R10 & 7));
}

void emit_cursor_path(RawCode *code, const CursorPath *path, uint64_t escape_addr)
{
    Gpr work = cursor_path_may_escape(path) ? GPR_RCX : GPR_R11;
    if (work == GPR_RCX)
        move(code, GPR_R10, GPR_RCX);
    for (unsigned i = 0; i < path->count; i++) {
        load(code, work, at_base(i == 0 ? GPR_R11 : work, path->loads[i].offset));
        if (path->loads[i].may_be_null)
            hop_to(code, OPCODE_JUMP_IF_RCX_ZERO, escape_addr);
    }
    if (work == GPR_RCX) {
        move(code, GPR_R11, GPR_RCX);
        move(code, GPR_RCX, GPR_R10);
    }
}

void emit_increment(RawCode *code, int32_t offset, bool are_flags_dead)
{
    Memory counter = at_base(GPR_R11, offset);
    if (offset == (int8_t)offset)
        put_byte(code, PREFIX_NO_EFFECT);
    if (are_flags_dead) {
        put_with_memory(code, REX_W, OPCODE_GROUP_5, EXTENSION_INCREMENT, counter);
        return;
    }
    load(code, GPR_R10, counter);
    lea(code, GPR_R10, at_base(GPR_R10, 1));
    store(code, counter, GPR_R10);
}

void emit_code_check(RawCode *code, uint64_t addr, const uint8_t *bytes, size_t size, uint64_t stale_exit_addr)
{
    store(code, in_guest(GUEST_SPILL), GPR_RAX);
    PUT(code, LAHF, SETO_AL);
    move_constant(code, GPR_R10, addr);
    /* Each part is aligned, since the program may have the CPU check that. */
    for (size_t at = 0, part; at < size; at += part) {
        for (part = sizeof(uint32_t); (addr + at) % part != 0 || at + part > size;)
            part /= 2;
        if (part == sizeof(uint16_t))
            put_byte(code, PREFIX_16_BIT_OPERAND);
        put_with_memory(code, 0, part == 1 ? OPCODE_COMPARE_BYTE : OPCODE_COMPARE, EXTENSION_COMPARE,
                        at_base(GPR_R10, (int32_t)at));
        put_bytes(code, bytes + at, part);
        branch(code, CONDITION_NOT_EQUAL, stale_exit_addr);
    }
    /* The addition overflows exactly if seto stored 1. */
    PUT(code, ADD_AL_127, SAHF);
    load(code, GPR_RAX, in_guest(GUEST_SPILL));
}

void emit_stale_exit(RawCode *code, ExitId id)
{
    move_constant(code, GPR_R10, id);
    jump(code, (uintptr_t)gate_stale);
}

void code_patch(uint64_t addr, const uint8_t *bytes, size_t size)
{
    uint64_t last_word_addr = (addr | (CACHE_LINE_BYTES - 1)) + 1 - sizeof(uint64_t);
    uint64_t word_addr = addr < last_word_addr ? addr : last_word_addr;
    union {
        uint64_t whole;
        uint8_t bytes[sizeof(uint64_t)];
    } word;
    __builtin_memcpy(&word, (const void *)word_addr, sizeof word);
    for (size_t i = 0; i < size; i++)
        word.bytes[addr - word_addr + i] = bytes[i];
    __asm__ volatile("movq %1, (%0)" : : "r"(word_addr), "r"(word.whole) : "memory");
}

void code_redirect(uint64_t link_end_addr, uint64_t target_addr)
{
    uint32_t distance = (uint32_t)(target_addr - link_end_addr);
    code_patch(link_end_addr - sizeof distance, (const uint8_t *)&distance, sizeof distance);
}

void code_replace_by_jump(uint64_t addr, uint64_t target_addr)
{
    uint8_t bytes[JUMP_BYTES];
    jump(&(RawCode){bytes, addr - (uintptr_t)bytes}, target_addr);
    code_patch(addr, bytes, sizeof bytes);
}

static uint64_t link_target(uint64_t link_end_addr)
{
    int32_t distance;
    __builtin_memcpy(&distance, (const void *)(link_end_addr - sizeof distance), sizeof distance);
    return link_end_addr + (uint64_t)(int64_t)distance;
}

bool code_invert_branch(uint64_t branch_end_addr, uint64_t jump_end_addr)
{
    uint8_t *opcode = (uint8_t *)(branch_end_addr - JUMP_BYTES);
    if ((*opcode & ~CONDITION_MASK) != OPCODE_BRANCH)
        return false;
    uint64_t taken_addr = link_target(branch_end_addr);
    *opcode ^= 1;
    code_redirect(branch_end_addr, link_target(jump_end_addr));
    code_redirect(jump_end_addr, taken_addr);
    return true;
}
