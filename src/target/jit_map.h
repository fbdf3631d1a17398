/* The names that a JIT compiler gives its code, in /tmp/perf-PID.map as its process sees that. The file is read as it
 * grows, and a later line overrides an earlier one. Use it from one thread. */
#pragma once

#include "target/process.h"

typedef struct JitMap JitMap;

typedef struct {
    Range addrs;
    char name[];
} JitSymbol;

/* It can still be read once the process has gone. `process` may be NULL if it has gone already. */
JitMap *jit_map_new(pid_t pid, const Process *process);
void jit_map_free(JitMap *map);

/* Takes in the lines that have been added. */
void jit_map_refresh(JitMap *map);

/* NULL if no line covers the address. It lasts until the next refresh. */
const JitSymbol *jit_map_find(const JitMap *map, uint64_t runtime_addr);
