#include "translate/runtime/block.h"

#include "translate/runtime/cache.h"
#include "translate/runtime/request.h"
#include "translate/runtime/tool.h"

static GuestInstruction instructions[BLOCK_MAX_INSTRUCTIONS];
static uint8_t text_bytes[BLOCK_MAX_INSTRUCTIONS * INSTRUCTION_MAX_BYTES];

/* From a copy, which another thread can't change between decoding and emitting. */
static DecodeResult decode_next(BlockText *text, uint64_t addr, uint64_t readable_end)
{
    size_t available = MIN(readable_end - addr, INSTRUCTION_MAX_BYTES);
    uint8_t *copy = text_bytes + text->size;
    if (available == INSTRUCTION_MAX_BYTES)
        __builtin_memcpy(copy, (const void *)addr, INSTRUCTION_MAX_BYTES);
    else
        __builtin_memcpy(copy, (const void *)addr, available);
    GuestInstruction *instruction = &instructions[text->count];
    DecodeResult result = guest_instruction_decode(copy, available, addr, instruction);
    if (result == DECODED) {
        text->count++;
        text->size += instruction->common.length;
    } else if (result != DECODE_NEEDS_MORE_BYTES && text->count == 0) {
        bool is_known = result == DECODE_UNSUPPORTED;
        request_stop(is_known ? STOP_UNSUPPORTED_INSTRUCTION : STOP_UNKNOWN_INSTRUCTION, addr, copy,
                     is_known ? instruction->common.length : available);
    }
    return result;
}

/* Volatile code is checked as each block starts, so a store that might change it ends the block. */
static bool is_complete(const BlockText *text)
{
    const GuestInstruction *last = &instructions[text->count - 1];
    return guest_instruction_ends_block(last) || text->count == BLOCK_MAX_INSTRUCTIONS ||
           instruction_end(&last->common) >= text->place.end_addr || (text->place.is_volatile && last->may_write_code);
}

static void decode_instructions(Thread *thread, BlockText *text, uint64_t addr)
{
    uint64_t readable_end = text->place.mapping.end;
    while (decode_next(text, addr + text->size, readable_end) == DECODED && !is_complete(text)) {
    }
    CodePlace rest;
    if (text->count == 0 && code_map_find(thread, readable_end, &rest)) {
        text->place.is_volatile |= rest.is_volatile;
        decode_next(text, addr, rest.mapping.end);
    }
}

/* A call of the next instruction is how code learns its own address. */
static Way way_of(const GuestInstruction *last)
{
    switch (last->common.flow) {
    case FLOW_JUMP:
        return WAY_JUMP;
    case FLOW_CALL:
        return last->common.target == instruction_end(&last->common) ? WAY_ONWARD : WAY_CALL;
    case FLOW_JUMP_INDIRECT:
        return WAY_INDIRECT_JUMP;
    case FLOW_CALL_INDIRECT:
        return WAY_INDIRECT_CALL;
    case FLOW_RETURN:
        return WAY_UNPAIRED_RETURN;
    default:
        return last->role == ROLE_SYSCALL ? WAY_SYSCALL : WAY_ONWARD;
    }
}

const BlockText *block_decode(Thread *thread, uint64_t addr)
{
    static BlockText text;
    text = (BlockText){.instructions = instructions, .bytes = text_bytes};
    if (!code_map_find(thread, addr, &text.place))
        return NULL;
    text.place.end_addr = tool_limit_block(thread, &text.place, addr);
    uint64_t fs_base = guest_decoding_begin(&thread->cpu);
    decode_instructions(thread, &text, addr);
    guest_decoding_end(&thread->cpu, fs_base);
    if (text.count == 0)
        return NULL;
    const GuestInstruction *last = &instructions[text.count - 1];
    text.way = way_of(last);
    text.has_fixed_target = (text.way == WAY_CALL || text.way == WAY_JUMP) && !text.place.is_volatile &&
                            range_holds(text.place.mapping, last->common.target) &&
                            code_map_find(thread, last->common.target, &text.target);
    return &text;
}

Block *block_new(Thread *thread, const BlockText *text)
{
    Block *block = heap_take(sizeof *block + text->count * sizeof(Step));
    block->addr = text->instructions[0].common.addr;
    block->routine = text->place.routine;
    block->offset = text->place.offset;
    block->size = (uint16_t)text->size;
    block->count = (uint8_t)text->count;
    block->is_volatile = text->place.is_volatile;
    for (size_t i = 0; i < text->count; i++)
        block->steps[i] = (Step){.length = text->instructions[i].common.length};
    block->tool = tool_describe_block(thread, text);
    return block;
}

enum {
    TAKEN,
    NEXT
};

static uint64_t add_direct_exit(Block *block, int which, Way way, uint64_t target_addr)
{
    Exit *exit = cache_add_exit(block, way);
    exit->target_addr = target_addr;
    block->exits[which] = heap_ref(exit);
    return cache_add_stub(exit);
}

static void note_link(const Block *block, int which, uint64_t link_end_addr)
{
    ((Exit *)heap_pointer(block->exits[which]))->link_end = cache_offset(link_end_addr);
}

static void emit_one_way(Block *block, RawCode *code, Way way, uint64_t target_addr)
{
    note_link(block, NEXT, emit_link(code, add_direct_exit(block, NEXT, way, target_addr)));
}

static void emit_two_ways(Block *block, RawCode *code, Way way, const GuestInstruction *last)
{
    LinkPair exits = {add_direct_exit(block, TAKEN, way, last->common.target),
                      add_direct_exit(block, NEXT, WAY_ONWARD, block_end(block))};
    LinkPair links =
        way == WAY_CALL ? emit_direct_call(code, block_end(block), exits) : emit_branch_links(code, last, exits);
    note_link(block, TAKEN, links.taken);
    note_link(block, NEXT, links.next);
}

static void emit_direct_ending(Block *block, Copier *copier, Way way, const GuestInstruction *last)
{
    copier_restore_cursor(copier);
    if (way == WAY_SYSCALL) {
        emit_exit(copier->code, heap_ref(cache_add_exit(block, way)));
    } else if (way == WAY_CALL || last->common.flow == FLOW_BRANCH) {
        emit_two_ways(block, copier->code, way, last);
    } else if (way == WAY_JUMP) {
        emit_one_way(block, copier->code, way, last->common.target);
    } else {
        if (last->common.flow == FLOW_CALL)
            emit_push_constant(copier->code, block_end(block));
        emit_one_way(block, copier->code, way, block_end(block));
    }
}

static void emit_ending(Block *block, Copier *copier, Way way, const GuestInstruction *last)
{
    if (way != WAY_INDIRECT_JUMP && way != WAY_INDIRECT_CALL && way != WAY_UNPAIRED_RETURN) {
        emit_direct_ending(block, copier, way, last);
        return;
    }
    ExitId miss = heap_ref(cache_add_exit(block, way));
    if (way == WAY_UNPAIRED_RETURN) {
        emit_translated_return(copier, last, miss);
    } else if (way == WAY_INDIRECT_JUMP) {
        emit_indirect_jump(copier, last, tool_site_offset(block), miss);
    } else {
        uint64_t next_stub = add_direct_exit(block, NEXT, WAY_ONWARD, block_end(block));
        note_link(block, NEXT, emit_indirect_call(copier, last, tool_site_offset(block), miss, next_stub));
    }
}

static bool is_copied(const GuestInstruction *instruction)
{
    Flow flow = instruction->common.flow;
    return (flow == FLOW_NEXT || flow == FLOW_TRAP) && instruction->role != ROLE_SYSCALL;
}

void block_emit(Block *block, const BlockText *text, RawCode *code)
{
    keep_in_one_line(code, JUMP_BYTES);
    block->code_addr = raw_addr(code);
    if (block->is_volatile)
        emit_code_check(code, block->addr, text->bytes, text->size, cache_add_stub(cache_add_exit(block, WAY_STALE)));
    tool_emit_entry(code, block, text);

    Copier copier = {.code = code};
    block->first_parked_step = 0;
    for (size_t i = 0; i < text->count; i++) {
        const GuestInstruction *instruction = &text->instructions[i];
        block->steps[i].code_offset = (uint16_t)(raw_addr(code) - block->code_addr);
        copier.spilled = GPR_NONE;
        tool_emit_before(&copier, block, text, (unsigned)i);
        if (is_copied(instruction)) {
            copier_copy(&copier, instruction);
            tool_emit_after(&copier, block, (unsigned)i);
        }
        if (i + 1 == text->count)
            emit_ending(block, &copier, text->way, instruction);
        block->steps[i].spilled = copier.spilled == GPR_NONE ? GPR_RSP : copier.spilled;
        block->first_parked_step += !copier.has_parked_cursor;
    }
    block->code_size = (uint16_t)(raw_addr(code) - block->code_addr);
}
