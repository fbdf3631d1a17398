/* Sonde's side of a gate. A thread of ours sleeps on the gate's futex and rings a descriptor, which the main loop can
 * wait for along with everything else. It also holds the mutex by which waiting threads, and a later sonde, notice
 * sonde's death. */
#pragma once

#include "base/probe_memory.h"

#include <stdbool.h>
#include <sys/types.h>

typedef struct Doorbell Doorbell;

/* `event_fd` is an eventfd. The gate stays shut if no thread can be started. */
Doorbell *doorbell_new(Gate *gate, int event_fd);
/* Shuts the gate, and lets go of whoever waits there. */
void doorbell_free(Doorbell *doorbell);

/* Threads pass a gate that is not open without waiting. */
void doorbell_open_gate(const Doorbell *doorbell, bool open);
/* False if the gate shut by itself, because a thread tired of waiting. */
bool doorbell_gate_is_open(const Doorbell *doorbell);

/* False if nobody waits. */
bool doorbell_visitor(const Doorbell *doorbell, pid_t *tid, GateKind *kind);
void doorbell_admit(const Doorbell *doorbell);
