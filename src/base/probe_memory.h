/* The memory that probe code writes, as both the generated code and sonde see it.
 *
 * A Region is shared between sonde and one program image, forked children included. Each thread claims a Slot of it the
 * first time that it meets a probe, and is from then on that slot's only writer, so counting needs no lock. The thread
 * finds its slot in a SlotTable, keyed by its thread pointer. The table is private and wiped on fork, so a child
 * claims slots of its own. All zeros is a valid start for everything. */
#pragma once

#include <stdint.h>

enum {
    PROBE_LIMIT = 16384,
    SLOT_COUNT = 256,
    SHARED_SLOT = 0, /* for threads that found no slot left: counted with a locked add, and never timed */
    OPEN_CALL_COUNT = 1024,
    TIMING_RING_COUNT = 8192,
    /* With this many starts allowed past the last drain, the ring has room for every call that could end. */
    TIMING_FUEL = TIMING_RING_COUNT - OPEN_CALL_COUNT,
    SLOT_TABLE_HASH_BITS = 12,
};

typedef struct {
    uint64_t calls;
    uint32_t untimed; /* the share of calls to leave untimed, in units of 2^-32 */
    uint32_t unused;
} Cell;

/* A timed call in progress, placed and recognised by its stack pointer and probe. There is no stack discipline to go
 * wrong: a call that is left by an exception or longjmp stays here until another overwrites it. */
typedef struct {
    uint64_t key;
    uint64_t start_ticks;
    uint32_t untimed;
    uint32_t unused[3];
} OpenCall;

typedef struct {
    uint64_t start_ticks;
    uint64_t end_ticks;
    uint64_t sp; /* at the entry, which tells whose call it was */
    uint32_t untimed;
    uint32_t probe_number; /* the index plus one; written last, and cleared by sonde */
} Timing;

typedef struct {
    uint64_t timings_started;
    uint64_t timings_ended;
    uint64_t timings_paid; /* only sonde raises it, so that after sonde's death probes soon only count */
    uint64_t unused[5];
    Cell cells[PROBE_LIMIT];
    OpenCall open_calls[OPEN_CALL_COUNT];
    Timing ring[TIMING_RING_COUNT];
} Slot;

typedef enum {
    GATE_LOADER = 1, /* the loader has changed the set of libraries */
    GATE_EXEC = 2,
} GateKind;

enum {
    GATE_KIND_SHIFT = 24,
    GATE_WAIT_ROUNDS = 100,
    GATE_ROUND_NS = 50000000
};

/* Where a thread waits while sonde puts probes into code that is about to run for the first time. */
typedef struct {
    uint32_t request; /* a futex: the waiting thread's id and its GateKind, or 0 */
    uint32_t is_open; /* while it is 0, threads pass without waiting */
    union {
        uint32_t owner; /* the first word of a robust mutex that sonde holds: the kernel marks it when sonde dies */
        uint64_t owner_mutex[7];
    };
} Gate;

typedef struct {
    Gate gate;
    uint64_t slots_claimed;  /* may run past the last slot */
    uint64_t token;          /* random: tells sonde which region a forked child has inherited */
    uint64_t table_addr;     /* for whoever cleans up */
    uint64_t new_arena_addr; /* likewise: the latest, which may have been mapped and not yet labelled */
    uint64_t unused[4];
    Slot slots[SLOT_COUNT];
} Region;

typedef struct {
    uint64_t key; /* the inverted thread pointer, so that no thread's is 0 */
    uint64_t slot_addr;
} SlotEntry;

typedef struct {
    /* Probing runs on past a hash's place and never wraps; no more entries are ever filled than there are slots. */
    SlotEntry entries[(1 << SLOT_TABLE_HASH_BITS) + SLOT_COUNT];
    uint64_t early_pointer; /* stands in for the thread control block until libc has made one */
} SlotTable;
