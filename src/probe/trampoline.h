/* A plan turned into bytes for one address space: the code that the windows move to, and the patches that lead there.
 * It never changes once built. Everything here is a runtime address. */
#pragma once

#include "arch/x86_64/probe_code.h"
#include "probe/probe.h"

enum {
    PATCH_MAX_BYTES = 24
};

typedef struct {
    Range addrs;
    uint8_t original[PATCH_MAX_BYTES];
    uint8_t patched[PATCH_MAX_BYTES];
} Patch;

/* A thread that has stopped in `from` has to go on at `to`. */
typedef struct {
    Range from;
    uint64_t to;
} Move;

typedef struct {
    Range addrs;
    GBytes *code;
    GArray *marks;
    GArray *patches;    /* in the order in which they go in */
    GArray *moves_in;   /* before they do */
    GArray *moves_out;  /* before they come out */
    bool forges_return; /* a call became a push and a jump, which a shadow stack would take for an attack */
} Trampoline;

/* NULL if something that the code refers to is out of reach from `addr`. */
Trampoline *trampoline_build(const Plan *plan, ProbeJob job, const ProbeRuntime *runtime, uint64_t bias, uint64_t addr);
void trampoline_free(Trampoline *trampoline);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Trampoline, trampoline_free)
