/* A counting probe, as it runs when the thread has a slot:
 *
 *     lea rsp, [rsp-128]; push rax; push rcx; push rdx; lahf; seto al
 *     rdx = ~fs:[0];  rcx = &table[hash(rdx)]
 *     cmp [rcx], rdx; jne rare
 *     mov rcx, [rcx+8]; inc qword [rcx+cell]
 *     add al, 127; sahf; pop rdx; pop rcx; pop rax; lea rsp, [rsp+128]
 *
 * The increment is one instruction, so a signal cannot come between its read and its write. */
#include "arch/x86_64/probe_code.h"

#include "arch/x86_64/assembly.h"

#include <linux/futex.h>
#include <stddef.h>
#include <sys/syscall.h>

enum {
    /* 2^32 over the golden ratio. Its multiples spread evenly, whatever the stride between them. */
    GOLDEN_MULTIPLIER = -0x61c88647,
    OPEN_CALL_STRIDE = 397,
    KEY_PROBE_SHIFT = 48,
};

#define SLOT(field) ((int64_t)offsetof(Slot, field))
#define OPEN_CALL(field) (SLOT(open_calls) + (int64_t)offsetof(OpenCall, field))
#define TIMING(field) (SLOT(ring) + (int64_t)offsetof(Timing, field))
#define CELL(probe, field) (SLOT(cells) + (int64_t)((probe) * sizeof(Cell) + offsetof(Cell, field)))

/* Takes a free slot into rsi, or goes to `none_left`. rax holds the region. */
static void emit_claim_slot(Emitter *code, Label none_left)
{
    Operand claimed = mem(RAX, offsetof(Region, slots_claimed));
    emit(code, CMP, claimed, imm(SLOT_COUNT - 1));
    emit_branch(code, IF_NOT_BELOW, none_left);
    emit(code, MOV, reg(ESI), imm(1));
    emit_locked(code, XADD, claimed, reg(RSI));
    emit(code, CMP, reg(RSI), imm(SLOT_COUNT - 1));
    emit_branch(code, IF_NOT_BELOW, none_left);
    emit(code, IMUL, reg(RSI), reg(RSI), imm(sizeof(Slot)));
    emit(code, ADD, reg(RSI), reg(RAX));
    emit(code, ADD, reg(RSI), imm(offsetof(Region, slots[SHARED_SLOT + 1])));
}

/* Enters the slot in rsi at the first free entry from rcx on. The key goes last, so whoever sees it sees the slot. */
static void emit_enter_slot(Emitter *code)
{
    Label next = emitter_new_label(code);
    emit(code, SUB, reg(RCX), imm(sizeof(SlotEntry)));
    emitter_bind(code, next);
    emit(code, ADD, reg(RCX), imm(sizeof(SlotEntry)));
    emit(code, XOR, reg(EAX), reg(EAX));
    emit_locked(code, CMPXCHG, mem(RCX, offsetof(SlotEntry, slot_addr)), reg(RSI));
    emit_branch(code, IF_NOT_EQUAL, next);
    emit(code, MOV, mem(RCX, offsetof(SlotEntry, key)), reg(RDX));
}

/* Takes a key in rdx and its hashed entry in rcx; returns the slot in rcx. */
static void emit_find_slot(Emitter *code, const ProbeRuntime *runtime)
{
    Label look = emitter_new_label(code);
    Label claim = emitter_new_label(code);
    Label found = emitter_new_label(code);
    Label none_left = emitter_new_label(code);
    Label done = emitter_new_label(code);
    emit_push(code, RAX);
    emit_push(code, RSI);

    emitter_bind(code, look);
    emit(code, CMP, mem(RCX, offsetof(SlotEntry, key)), reg(RDX));
    emit_branch(code, IF_EQUAL, found);
    emit(code, CMP, mem(RCX, offsetof(SlotEntry, slot_addr)), imm(0));
    emit_branch(code, IF_EQUAL, claim);
    emit(code, ADD, reg(RCX), imm(sizeof(SlotEntry)));
    emit_jump(code, look);

    emitter_bind(code, none_left);
    emit(code, LEA, reg(RCX), mem(RAX, offsetof(Region, slots[SHARED_SLOT])));
    emit_jump(code, done);

    emitter_bind(code, claim);
    emit(code, MOV, reg(RAX), mem_at(runtime->region_word_addr));
    emit_claim_slot(code, none_left);
    emit_enter_slot(code);

    emitter_bind(code, found);
    emit(code, MOV, reg(RCX), mem(RCX, offsetof(SlotEntry, slot_addr)));
    emitter_bind(code, done);
    emit_pop(code, RSI);
    emit_pop(code, RAX);
    emit_return(code);
}

ProbeRuntime emit_probe_runtime(Emitter *code, uint64_t table_addr, uint64_t region_addr)
{
    ProbeRuntime runtime = {.table_word_addr = emitter_addr(code)};
    emit_word(code, table_addr);
    runtime.region_word_addr = emitter_addr(code);
    emit_word(code, region_addr);
    runtime.timeout_addr = emitter_addr(code);
    emit_word(code, 0);
    emit_word(code, GATE_ROUND_NS);
    runtime.find_slot_addr = emitter_addr(code);
    emit_find_slot(code, &runtime);
    return runtime;
}

/* Frees rcx and rdx. The flags wait in rax. */
static void emit_enter(Emitter *code)
{
    emit_save_scratch(code);
    emit_save_flags(code);
}

/* Leaves the thread's slot in rcx, or takes the rare path. */
static RarePath emit_look_up_slot(Emitter *code, const ProbeRuntime *runtime, bool counts)
{
    RarePath path = {.start = emitter_new_label(code), .resume = emitter_new_label(code), .counts = counts};
    emit_prefixed(code, ZYDIS_ATTRIB_HAS_SEGMENT_FS, MOV, reg(RDX), mem(ZYDIS_REGISTER_NONE, 0));
    emit(code, IMUL, reg(ECX), reg(EDX), imm(GOLDEN_MULTIPLIER));
    emit(code, NOT, reg(RDX));
    emit(code, SHR, reg(ECX), imm(32 - SLOT_TABLE_HASH_BITS));
    emit(code, SHL, reg(ECX), imm(__builtin_ctz(sizeof(SlotEntry))));
    emit(code, ADD, reg(RCX), mem_at(runtime->table_word_addr));
    emit(code, CMP, mem(RCX, offsetof(SlotEntry, key)), reg(RDX));
    emit_branch(code, IF_NOT_EQUAL, path.start);
    emit(code, MOV, reg(RCX), mem(RCX, offsetof(SlotEntry, slot_addr)));
    return path;
}

void emit_rare_path(Emitter *code, const ProbeRuntime *runtime, uint32_t probe, RarePath path)
{
    emitter_bind(code, path.start);
    emit_call_to(code, runtime->find_slot_addr);
    if (path.counts)
        emit_locked(code, INC, mem(RCX, CELL(probe, calls)));
    emit_jump(code, path.resume);
}

static RarePath emit_count(Emitter *code, const ProbeRuntime *runtime, uint32_t probe)
{
    RarePath path = emit_look_up_slot(code, runtime, true);
    emit(code, INC, mem(RCX, CELL(probe, calls)));
    emitter_bind(code, path.resume);
    return path;
}

RarePath emit_count_call(Emitter *code, const ProbeRuntime *runtime, uint32_t probe)
{
    emit_enter(code);
    RarePath path = emit_count(code, runtime, probe);
    emit_restore_flags_and_scratch(code);
    return path;
}

/* Frees rax and rsi too. Leaves this call's key in rdx, and in rsi the slot plus its place among the open calls. */
static void emit_locate_open_call(Emitter *code, uint32_t probe)
{
    _Static_assert(sizeof(OpenCall) == 32, "frames are 16 bytes apart, so twice the stack pointer is a place");
    emit_push(code, RAX);
    emit_push(code, RSI);
    emit(code, LEA, reg(RDX), mem(RSP, emitter_stack_bytes(code)));
    Operand place = mem(RDX, (int64_t)((size_t)probe * OPEN_CALL_STRIDE % OPEN_CALL_COUNT * sizeof(OpenCall)));
    place.mem.index = RDX;
    place.mem.scale = 1;
    emit(code, LEA, reg(RSI), place);
    emit(code, AND, reg(ESI), imm((OPEN_CALL_COUNT - 1) * sizeof(OpenCall)));
    emit(code, ADD, reg(RSI), reg(RCX));
    emit(code, MOV, reg(RAX), imm((int64_t)probe << KEY_PROBE_SHIFT));
    emit(code, ADD, reg(RDX), reg(RAX));
}

static void emit_leave_timing(Emitter *code)
{
    emit_pop(code, RSI);
    emit_pop(code, RAX);
    emit_restore_flags_and_scratch(code);
}

/* The call's number times the golden ratio picks calls evenly and cannot fall in step with a pattern of them. */
static void emit_choose_call(Emitter *code, uint32_t probe, Label untimed)
{
    emit(code, IMUL, reg(EAX), mem32(RCX, CELL(probe, calls)), imm(GOLDEN_MULTIPLIER));
    emit(code, CMP, reg(EAX), mem32(RCX, CELL(probe, untimed)));
    emit_branch(code, IF_BELOW, untimed);
    emit(code, MOV, reg(RAX), mem(RCX, SLOT(timings_started)));
    emit(code, SUB, reg(RAX), mem(RCX, SLOT(timings_paid)));
    emit(code, CMP, reg(RAX), imm(TIMING_FUEL));
    emit_branch(code, IF_NOT_BELOW, untimed);
    emit(code, INC, mem(RCX, SLOT(timings_started)));
}

RarePath emit_count_and_start_timing(Emitter *code, const ProbeRuntime *runtime, uint32_t probe)
{
    Label untimed = emitter_new_label(code);
    Label done = emitter_new_label(code);
    emit_enter(code);
    RarePath path = emit_count(code, runtime, probe);
    emit_locate_open_call(code, probe);
    emit_choose_call(code, probe, untimed);
    emit(code, MOV, reg(EAX), mem32(RCX, CELL(probe, untimed)));
    emit(code, MOV, mem32(RSI, OPEN_CALL(untimed)), reg(EAX));
    emit(code, MOV, mem(RSI, OPEN_CALL(key)), reg(RDX));
    emit_bare(code, RDTSC);
    emit(code, SHL, reg(RDX), imm(32));
    emit(code, OR, reg(RDX), reg(RAX));
    emit(code, MOV, mem(RSI, OPEN_CALL(start_ticks)), reg(RDX));
    emit_jump(code, done);

    /* An abandoned call at this very depth must not be ended by this one's return. */
    emitter_bind(code, untimed);
    emit(code, CMP, mem(RSI, OPEN_CALL(key)), reg(RDX));
    emit_branch(code, IF_NOT_EQUAL, done);
    emit(code, MOV, mem(RSI, OPEN_CALL(key)), imm(0));

    emitter_bind(code, done);
    emit_leave_timing(code);
    return path;
}

/* Writes the open call at rsi, ended at rdx, to the ring of the slot in rcx. */
static void emit_record_timing(Emitter *code, uint32_t probe)
{
    emit(code, MOV, reg(EAX), imm(1));
    emit(code, XADD, mem(RCX, SLOT(timings_ended)), reg(RAX));
    emit(code, AND, reg(EAX), imm(TIMING_RING_COUNT - 1));
    emit(code, IMUL, reg(EAX), reg(EAX), imm(sizeof(Timing)));
    emit(code, ADD, reg(RCX), reg(RAX));
    emit(code, MOV, mem(RCX, TIMING(end_ticks)), reg(RDX));
    emit(code, MOV, reg(RAX), mem(RSI, OPEN_CALL(start_ticks)));
    emit(code, MOV, mem(RCX, TIMING(start_ticks)), reg(RAX));
    emit(code, LEA, reg(RAX), mem(RSP, emitter_stack_bytes(code)));
    emit(code, MOV, mem(RCX, TIMING(sp)), reg(RAX));
    emit(code, MOV, reg(EAX), mem32(RSI, OPEN_CALL(untimed)));
    emit(code, MOV, mem32(RCX, TIMING(untimed)), reg(EAX));
    emit(code, MOV, mem32(RCX, TIMING(probe_number)), imm(probe + 1));
}

RarePath emit_end_timing(Emitter *code, const ProbeRuntime *runtime, uint32_t probe)
{
    Label done = emitter_new_label(code);
    emit_enter(code);
    RarePath path = emit_look_up_slot(code, runtime, false);
    emitter_bind(code, path.resume);
    emit_locate_open_call(code, probe);
    emit(code, CMP, mem(RSI, OPEN_CALL(key)), reg(RDX));
    emit_branch(code, IF_NOT_EQUAL, done);
    emit_bare(code, RDTSC);
    emit(code, SHL, reg(RDX), imm(32));
    emit(code, OR, reg(RDX), reg(RAX));
    emit(code, MOV, mem(RSI, OPEN_CALL(key)), imm(0));
    emit_record_timing(code, probe);
    emitter_bind(code, done);
    emit_leave_timing(code);
    return path;
}

static void emit_gate_futex(Emitter *code, int operation)
{
    _Static_assert(offsetof(Region, gate.request) == 0, "rdi is both the region and the futex");
    emit(code, MOV, reg(ESI), imm(operation));
    emit(code, MOV, reg(EAX), imm(SYS_futex));
    emit_bare(code, SYSCALL);
}

/* Sleeps for a round unless the request is no longer edx. Gives up after r9 rounds, or if sonde has died. */
static void emit_gate_round(Emitter *code, Label give_up)
{
    emit(code, TEST, mem32(RDI, offsetof(Region, gate.owner)), imm(FUTEX_OWNER_DIED));
    emit_branch(code, IF_NOT_EQUAL, give_up);
    emit(code, DEC, reg(R9D));
    emit_branch(code, IF_NOT_GREATER, give_up);
    emit_gate_futex(code, FUTEX_WAIT);
}

void emit_wait_at_gate(Emitter *code, const ProbeRuntime *runtime, GateKind kind)
{
    static const ZydisRegister used[] = {RAX, RCX, RDX, RSI, RDI, R8, R9, R10, R11};
    Label announce = emitter_new_label(code);
    Label announced = emitter_new_label(code);
    Label wait = emitter_new_label(code);
    Label give_up = emitter_new_label(code);
    Label done = emitter_new_label(code);
    Operand request = mem32(RDI, offsetof(Region, gate.request));
    Operand is_open = mem32(RDI, offsetof(Region, gate.is_open));

    emit_save_all(code, used, G_N_ELEMENTS(used));
    emit(code, MOV, reg(RDI), mem_at(runtime->region_word_addr));
    emit(code, CMP, is_open, imm(0));
    emit_branch(code, IF_EQUAL, done);
    emit(code, MOV, reg(EAX), imm(SYS_gettid));
    emit_bare(code, SYSCALL);
    emit(code, LEA, reg(R8), mem(RAX, (int64_t)kind << GATE_KIND_SHIFT));
    emit(code, MOV, reg(R9D), imm(GATE_WAIT_ROUNDS));
    emit(code, LEA, reg(R10), mem_at(runtime->timeout_addr));

    emitter_bind(code, announce);
    emit(code, XOR, reg(EAX), reg(EAX));
    emit_locked(code, CMPXCHG, request, reg(R8D));
    emit_branch(code, IF_EQUAL, announced);
    emit(code, MOV, reg(EDX), reg(EAX));
    emit_gate_round(code, give_up);
    emit_jump(code, announce);

    emitter_bind(code, announced);
    emit(code, MOV, reg(EDX), imm(INT32_MAX));
    emit_gate_futex(code, FUTEX_WAKE);
    emit(code, MOV, reg(EDX), reg(R8D));
    emitter_bind(code, wait);
    emit(code, CMP, request, reg(R8D));
    emit_branch(code, IF_NOT_EQUAL, done);
    emit_gate_round(code, give_up);
    emit_jump(code, wait);

    emitter_bind(code, give_up);
    emit(code, MOV, is_open, imm(0));
    emitter_bind(code, done);
    emit_restore_all(code, used, G_N_ELEMENTS(used));
}
