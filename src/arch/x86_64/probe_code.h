/* The code that probes run on the target's threads. It keeps every register and flag, stays clear of the red zone,
 * takes no lock, calls nothing of the target's, and may be entered again by a signal handler at any instruction. */
#pragma once

#include "arch/x86_64/emitter.h"
#include "base/probe_memory.h"

/* Constants and a routine that all probes in one stretch of code share. */
typedef struct {
    uint64_t table_word_addr;
    uint64_t region_word_addr;
    uint64_t timeout_addr;
    uint64_t find_slot_addr;
} ProbeRuntime;

ProbeRuntime emit_probe_runtime(Emitter *code, uint64_t table_addr, uint64_t region_addr);

/* Each piece has a rare path, which belongs after the code around it, where nothing falls into it. */
typedef struct {
    Label start;
    Label resume;
    bool counts;
    uint64_t origin_addr; /* for the caller to keep */
} RarePath;

RarePath emit_count_call(Emitter *code, const ProbeRuntime *runtime, uint32_t probe);
RarePath emit_count_and_start_timing(Emitter *code, const ProbeRuntime *runtime, uint32_t probe);
/* The stack pointer must be back where it was at the entry; if not, nothing is recorded. */
RarePath emit_end_timing(Emitter *code, const ProbeRuntime *runtime, uint32_t probe);
void emit_rare_path(Emitter *code, const ProbeRuntime *runtime, uint32_t probe, RarePath path);

/* Announces the thread at the gate and waits for sonde's answer, or its death. */
void emit_wait_at_gate(Emitter *code, const ProbeRuntime *runtime, GateKind kind);

/* The clock of the timings. */
static inline uint64_t probe_clock_ticks(void)
{
    return __builtin_ia32_rdtsc();
}
