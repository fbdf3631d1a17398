/* What a module's code suggests about a frame, where its unwind rules don't do. Answers are cached by address. */
#pragma once

#include "arch/frame_code.h"
#include "binary/module.h"

/* How the function returns from the instruction at an address; NULL if no way was found. */
const WayOut *guess_way_out(Module *module, uint64_t addr);

/* How far above the stack pointer the frame pointer is, at least, in the function that holds the address. */
uint32_t guess_frame_bytes(Module *module, uint64_t addr);

typedef struct {
    bool is_call;
    uint64_t target;    /* 0 if only a register or the loader knows it */
    uint64_t slot_addr; /* where the loader puts the target of a call through the PLT, or 0 */
} CallSite;

/* The instruction that ends at an address. */
CallSite guess_call_before(Module *module, uint64_t return_addr);
