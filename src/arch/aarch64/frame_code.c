#include "arch/frame_code.h"

#include "arch/aarch64/encoding.h"
#include "arch/instruction.h"

#include <glib.h>
#include <signal.h>
#include <sys/ucontext.h>

#define WORD_CHOOSE_SIGRETURN 0xd2801168U /* mov x8, #139 */
#define WORD_BINDER_PUSH 0xa9bf7bf0U      /* stp x16, x30, [sp, #-16]! */

enum {
    MOST_STEPS = 1500,
    MOST_PROLOGUE_STEPS = 24,
    MOST_STUB_STEPS = 6,
    UNKNOWN_BASE = -1,
    PAGE_BITS = 12, /* of adrp, whatever the kernel's pages */
};

/* Where the value in the frame pointer or the link register comes from. */
typedef struct {
    enum {
        STILL_THERE,
        LOADED,
        LOST,
    } kind;
    StackSlot slot;     /* that it was loaded from */
    StackSlot own_slot; /* where this way has itself stored the first value */
} Origin;

/* One way through the code, and what it has made of the three registers. */
typedef struct {
    uint64_t addr;
    StackSlot sp;
    StackSlot fp;
    Origin fp_origin;
    Origin link_origin;
} Walker;

static const StackSlot unknown_slot = {UNKNOWN_BASE, 0};

static StackSlot value_of(const Walker *walker, int number, int64_t added)
{
    StackSlot slot = number == REGISTER_SP ? walker->sp : number == REGISTER_FP ? walker->fp : unknown_slot;
    return (StackSlot){slot.base, (int32_t)(slot.offset + added)};
}

static void follow_move(Origin *origin, StackSlot slot, bool is_load)
{
    bool is_own =
        slot.base != UNKNOWN_BASE && slot.base == origin->own_slot.base && slot.offset == origin->own_slot.offset;
    if (is_load)
        *origin = (Origin){is_own ? STILL_THERE : LOADED, slot, origin->own_slot};
    else if (origin->kind == STILL_THERE)
        origin->own_slot = slot;
}

static void follow_access(Walker *walker, const Access *access)
{
    for (int i = 0; i < access->count; i++) {
        StackSlot slot = value_of(walker, access->base, access->offset + i * (int)sizeof(uint64_t));
        if (access->registers[i] == REGISTER_RETURN)
            follow_move(&walker->link_origin, slot, access->is_load);
        if (access->registers[i] == REGISTER_FP)
            follow_move(&walker->fp_origin, slot, access->is_load);
    }
    if (access->base == REGISTER_SP)
        walker->sp.offset += access->base_change;
}

/* Additions are all that can write the stack pointer, but for the `and` that aligns it. A `mov` of it adds 0. */
static void follow_stack(Walker *walker, uint32_t word)
{
    Access access;
    bool adds_constant = matches(word, 0xbf800000, 0x91000000);
    if (access_decode(word, &access)) {
        follow_access(walker, &access);
    } else if (adds_constant || matches(word, 0xbfe00000, 0x8b200000) || matches(word, 0xff800000, 0x92000000)) {
        int64_t added = (int64_t)field(word, 10, 12) * (field(word, 22, 1) ? 4096 : 1) * (field(word, 30, 1) ? -1 : 1);
        StackSlot result = adds_constant ? value_of(walker, base_register(word), added) : unknown_slot;
        if (first_register(word) == REGISTER_SP)
            walker->sp = result;
        if (first_register(word) == REGISTER_FP)
            walker->fp = result;
    }
}

static bool way_out_of(const Walker *walker, WayOut *way)
{
    *way = (WayOut){walker->sp, walker->link_origin.slot, walker->fp_origin.slot,
                    .returns_by_link = walker->link_origin.kind == STILL_THERE,
                    .restores_fp = walker->fp_origin.kind == LOADED};
    return walker->sp.base != UNKNOWN_BASE && walker->sp.offset >= 0 && walker->link_origin.kind != LOST;
}

static void queue_at(GArray *queue, GHashTable *seen, Walker walker, uint64_t addr)
{
    walker.addr = addr;
    if (g_hash_table_add(seen, (void *)addr))
        g_array_append_val(queue, walker);
}

bool frame_find_way_out(CodePlace place, WayOut *way)
{
    g_autoptr(GArray) queue = g_array_new(FALSE, FALSE, sizeof(Walker));
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    const Origin first = {STILL_THERE, unknown_slot, unknown_slot};
    queue_at(queue, seen, (Walker){place.addr, {REGISTER_SP, 0}, {REGISTER_FP, 0}, first, first}, place.addr);
    for (guint next = 0; next < MIN(queue->len, MOST_STEPS); next++) {
        Walker walker = g_array_index(queue, Walker, next);
        size_t available;
        const uint8_t *bytes = place.source(place.data, walker.addr, &available);
        Instruction instruction;
        if (!bytes || !instruction_decode(bytes, available, walker.addr, &instruction))
            continue;
        if (instruction.flow == FLOW_RETURN && way_out_of(&walker, way))
            return true;
        follow_stack(&walker, word_in(bytes, available));
        if (instruction_is_call(&instruction))
            walker.link_origin.kind = LOST;
        if (instruction_falls_through(&instruction))
            queue_at(queue, seen, walker, instruction_end(&instruction));
        if (instruction_is_direct_jump(&instruction))
            queue_at(queue, seen, walker, instruction.target);
    }
    return false;
}

uint32_t frame_bytes_below_fp(const uint8_t *entry, size_t size)
{
    Walker walker = {.sp = {REGISTER_SP, 0}, .fp = unknown_slot};
    int32_t bytes = 0;
    Instruction instruction;
    for (size_t at = 0; at < MOST_PROLOGUE_STEPS * INSTRUCTION_BYTES; at += INSTRUCTION_BYTES) {
        if (!instruction_decode(entry + at, size - at, at, &instruction) || instruction_is_call(&instruction))
            break;
        follow_stack(&walker, word_in(entry + at, size - at));
        if (walker.fp.base == REGISTER_SP && walker.sp.base == REGISTER_SP)
            bytes = MAX(bytes, walker.fp.offset - walker.sp.offset);
    }
    return (uint32_t)bytes;
}

uint64_t instruction_touched_addr(const uint8_t *bytes, size_t available, const Registers *registers)
{
    Access access;
    return access_decode(word_in(bytes, available), &access) ? registers->value[access.base] + (uint64_t)access.offset
                                                             : 0;
}

/* Only the first stub, which leads to the binder, pushes anything. It ends with the first jump. */
int32_t stub_stack_bytes(CodePlace place)
{
    for (int back = 1; back <= MOST_STUB_STEPS; back++) {
        uint32_t word = word_at(place, -back);
        if (word == WORD_BINDER_PUSH)
            return 2 * sizeof(uint64_t);
        if (matches(word, 0xfefff000, 0xd61f0000))
            break;
    }
    return 0;
}

/* A stub starts with adrp and ldr, after a landing pad where branch targets are checked. */
uint64_t stub_slot_addr(CodePlace place)
{
    for (int at = 0; at < 2; at++) {
        uint32_t adrp = word_at(place, at);
        Access load;
        if (!matches(adrp, 0x9f000000, 0x90000000) || !access_decode(word_at(place, at + 1), &load))
            continue;
        int64_t pages = signed_field(adrp, 5, 19) * 4 + field(adrp, 29, 2);
        uint64_t page = ((place.addr + (uint64_t)at * INSTRUCTION_BYTES) >> PAGE_BITS) + (uint64_t)pages;
        return (page << PAGE_BITS) + (uint64_t)load.offset;
    }
    return 0;
}

/* The vdso's trampoline has had no rules since Linux 5.8. Its saved registers end with sp and pc. */
int32_t frame_signal_registers_offset(CodePlace place)
{
    int first = word_at(place, 0) == WORD_SYSCALL ? -1 : 0;
    bool is_trampoline = word_at(place, first) == WORD_CHOOSE_SIGRETURN && word_at(place, first + 1) == WORD_SYSCALL;
    return is_trampoline ? sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext.regs) : 0;
}
