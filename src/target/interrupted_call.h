/* Hides a stop from a thread that was in a system call.
 *
 * The kernel restarts most calls by itself. It doesn't restart two kinds: waits that fail with EINTR even though no
 * handler ran, and transfers that had already moved some bytes. See docs/architecture.md. */
#pragma once

#include "target/process.h"

/* A wait that was restarted with its whole timeout, and so must be ended for it at its first deadline. */
typedef struct {
    int64_t deadline_ns; /* 0 if there is no such wait */
    long timeout_result;
    long number;
    uint64_t pc;
    uint64_t sp;
    int64_t timeout_ns;
} TimedWait;

/* Whether a thread that is blocked in it would need either kind of mending. */
bool call_is_fragile(const Process *process, const TaskCall *call);

bool timed_wait_is_at(const TimedWait *wait, const CpuState *cpu);

/* If the stop made a wait fail, has it restart, or time out if its time has come. Returns whether `cpu` changed. */
bool call_resume_wait(Process *process, Thread thread, CpuState *cpu, TimedWait *wait);

/* If the stop cut a transfer short, has the thread move the rest. Returns whether `cpu` changed. */
bool call_resume_transfer(Process *process, pid_t tid, CpuState *cpu);

bool call_is_finishing_transfer(const Process *process, const CpuState *cpu);

/* The registers as the program knows them, also while it is finishing a transfer. */
Registers call_program_registers(const Process *process, CpuState cpu);
Registers call_blocked_registers(const Process *process, const TaskCall *call);
