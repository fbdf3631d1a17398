/* One step up a stack, by a module's unwind rules (.eh_frame, or .debug_frame). Rules are cached by address. */
#pragma once

#include "arch/registers.h"
#include "binary/module.h"

typedef struct StackReader StackReader;
struct StackReader {
    bool (*read_word)(StackReader *reader, uint64_t runtime_addr, uint64_t *word);
};

typedef enum {
    UNWIND_CALLER,      /* the registers are now the caller's, and the PC is a return address */
    UNWIND_INTERRUPTED, /* that was a signal frame: the PC is the interrupted instruction itself */
    UNWIND_ROOT,        /* the rules say that nothing called this frame */
    UNWIND_NO_RULES,    /* the registers are unchanged */
    UNWIND_FAILED,      /* the rules need a word or a register that is not to be had */
} UnwindStep;

/* `addr` is the frame's module address, less one where it is a return address. */
UnwindStep unwind_step(Module *module, uint64_t addr, Registers *registers, StackReader *stack);

/* Whether the function is known to have something of its own on the stack here, so that a jump cannot be a tail call.
 */
bool unwind_has_frame_at(Module *module, uint64_t addr);

/* Whether the return address is still in the link register here. */
bool unwind_returns_by_link(Module *module, uint64_t addr);

typedef struct {
    Range addrs;
    uint64_t pad_addr; /* where an exception from them resumes */
} GuardedCalls;

/* Appends the GuardedCalls of either part. False if the tables are unreadable. */
bool function_guarded_calls(const Function *function, GArray *calls);

/* The same for their landing pads alone, as uint64_t. */
bool function_landing_pads(const Function *function, GArray *addrs);
