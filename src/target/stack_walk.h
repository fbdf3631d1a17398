/* Turns a thread's registers and stack memory into frames: by unwind rules, by the marks of sonde's own code, and by
 * guesses where there is neither. */
#pragma once

#include "binary/unwind.h"
#include "target/address_space.h"
#include "target/detours.h"

enum {
    STACK_MAX_FRAMES = 16384
};

typedef struct {
    Module *module; /* NULL in generated or unknown code */
    uint64_t addr;  /* in the module; without one, at run time */
    uint64_t sp;
    uint64_t runtime_pc; /* as found, which may be in sonde's own code */
    bool is_return;      /* the address follows a call; otherwise it is the instruction that was about to run */
} Frame;

typedef struct {
    GArray *frames;         /* innermost first */
    bool is_whole;          /* it reaches the thread's first function */
    bool has_guesses;       /* some caller was found by other means than unwind rules */
    bool met_unmapped_code; /* so the map may be out of date */
    bool is_in_overhead;    /* the thread was doing a probe's work, not the program's */
    uint64_t root_sp;       /* of the last frame */
} Stack;

Stack stack_new(void);
void stack_clear(Stack *stack);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Stack, stack_clear)

/* Replaces what the stack held. `detours` may be NULL. */
void stack_walk(Stack *stack, const AddressSpace *space, const Detours *detours, Registers registers,
                StackReader *memory);

/* Stack memory that was copied out. It borrows the bytes. */
typedef struct {
    StackReader reader;
    Range addrs;
    const uint8_t *bytes;
} StackCopy;

StackCopy stack_copy_of(uint64_t start_addr, const void *bytes, size_t size);
/* Copies as much as is mapped, up to `capacity`. */
StackCopy stack_copy_take(pid_t tid, uint64_t start_addr, void *bytes, size_t capacity);

enum {
    LIVE_STACK_PIECE_BYTES = 8192
};

/* Reads the stacks of a thread that stands still, piece by piece, wherever its frames lead. */
typedef struct {
    StackReader reader;
    StackCopy copy;
    pid_t tid;
    uint8_t bytes[LIVE_STACK_PIECE_BYTES];
} LiveStack;

StackReader *live_stack_start(LiveStack *live, pid_t tid);
