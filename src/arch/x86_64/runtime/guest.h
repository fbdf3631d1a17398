/* The state of a translated thread, at the address in its GS base.
 *
 * Translated code keeps two registers for itself: r11 is the tool's cursor, and r10 is scratch. The program's own r10
 * and r11 live here, and are written back after each instruction that changes them. The other registers are here only
 * while the thread is in the runtime. The program's GS base is set only around an instruction that uses it. */
#pragma once

#define GUEST_FLAGS 128
#define GUEST_CURSOR 136
#define GUEST_TARGET 144
#define GUEST_SPILL 152
#define GUEST_SECOND_SPILL 160
#define GUEST_GS_BASE 168
#define GUEST_EXIT 176
#define GUEST_HAS_SIGNAL 180
#define GUEST_RESUME 184
#define GUEST_SELF 192
#define GUEST_TRACE 200

/* What follows the state in a thread's area. */
#define GUEST_VECTORS 0xf000
#define GUEST_LOOKUP 0x10000
#define GUEST_STACK_TOP 0xd0000 /* the runtime's; the stack for its signal handler lies above */
#define GUEST_RETURNS 0x100000

/* What gate_syscall() returns where a signal has to be handled first. No call returns it. */
#define GATE_RESTART (-513)

#ifndef __ASSEMBLER__

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* As the CPU numbers them. */
typedef enum {
    GPR_RAX,
    GPR_RCX,
    GPR_RDX,
    GPR_RBX,
    GPR_RSP,
    GPR_RBP,
    GPR_RSI,
    GPR_RDI,
    GPR_R8,
    GPR_R9,
    GPR_R10,
    GPR_R11,
    GPR_COUNT = 16,
    GPR_NONE = GPR_COUNT,
} Gpr;

/* Whatever the tool wants to have in a register. A return restores the one that its call had. */
typedef void *Cursor;

typedef struct {
    uint64_t regs[GPR_COUNT];
    uint64_t flags;
    Cursor cursor;
    uint64_t target; /* of the indirect branch or return that left the cache */
    uint64_t spills[2];
    uint64_t gs_base;
    uint32_t exit; /* the id of the way out that was taken */
    uint32_t has_signal;
    uint64_t resume_addr; /* in the cache */
    void *self;
    uint64_t *trace; /* where the next record goes, for a tool that keeps one */
} GuestCpu;

_Static_assert(offsetof(GuestCpu, self) == GUEST_SELF && offsetof(GuestCpu, exit) == GUEST_EXIT, "gate.S needs these");

/* What a call leaves for its return. It is found by the low half of the address at which the return address lies, so
 * that longjmp, exceptions and switches of stack need no bookkeeping. */
typedef struct __attribute__((packed)) {
    Cursor cursor;
    uint32_t continuation; /* its distance from gate_unpaired_return; 0 once it has returned */
} ReturnSlot;

#define GUEST_AREA_BYTES (GUEST_RETURNS + (UINT64_C(2) << 32) + GUEST_RETURNS)

enum {
    RETURN_ADDRESS_BYTES = 8,
    CONTINUATION_IN_RUNTIME = 1, /* for a slot that no translated call made */
};

static inline ReturnSlot *guest_return_slot(const GuestCpu *cpu, uint64_t stack_addr)
{
    return (ReturnSlot *)((uintptr_t)cpu + GUEST_RETURNS + 2 * (uint64_t)(uint32_t)stack_addr);
}

/* Where an indirect branch went before. The keys are negated, to be compared by an addition that keeps the flags. */
typedef struct {
    uint64_t negated_target;
    uint64_t negated_site;
    uint64_t code_addr;
    Cursor cursor;
} LookupEntry;

enum {
    LOOKUP_ENTRIES = 1 << 14
};

static inline LookupEntry *guest_lookup_table(const GuestCpu *cpu)
{
    return (LookupEntry *)((uintptr_t)cpu + GUEST_LOOKUP);
}

static inline LookupEntry *guest_lookup_entry(const GuestCpu *cpu, uint64_t site, uint64_t target)
{
    __asm__("crc32q %1, %0" : "+r"(site) : "r"(target));
    return guest_lookup_table(cpu) + site % LOOKUP_ENTRIES;
}

static inline uint64_t guest_sp(const GuestCpu *cpu)
{
    return cpu->regs[GPR_RSP];
}

static inline void guest_set_sp(GuestCpu *cpu, uint64_t sp)
{
    cpu->regs[GPR_RSP] = sp;
}

/* Takes the program's own part of another thread's state. */
static inline void guest_inherit(GuestCpu *cpu, const GuestCpu *parent)
{
    __builtin_memcpy(cpu->regs, parent->regs, sizeof cpu->regs);
    cpu->flags = parent->flags;
    cpu->gs_base = parent->gs_base;
}

/* The state that the kernel gives a new program. */
static inline void guest_reset(GuestCpu *cpu, uint64_t sp)
{
    enum {
        INITIAL_FLAGS = 0x202
    };
    cpu->regs[GPR_RSP] = sp;
    cpu->flags = INITIAL_FLAGS;
}

static inline uint64_t guest_fs_base(void)
{
    uint64_t base;
    __asm__ volatile("rdfsbase %0" : "=r"(base));
    return base;
}

static inline void guest_make_current(GuestCpu *cpu)
{
    __asm__ volatile("wrgsbase %0" : : "r"(cpu) : "memory");
}

/* For a signal's handler, which may find the GS base lent to the program. Returns the old one. */
static inline GuestCpu *guest_exchange_current(GuestCpu *cpu)
{
    GuestCpu *old;
    __asm__ volatile("rdgsbase %0; wrgsbase %1" : "=&r"(old) : "r"(cpu) : "memory");
    return old;
}

static inline GuestCpu *guest_current(void)
{
    GuestCpu *cpu;
    __asm__ volatile("mov %%gs:%c1, %0" : "=r"(cpu) : "i"(GUEST_SELF));
    return cpu;
}

#endif
