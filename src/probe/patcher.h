/* Keeps the wanted probes in every process of a target, and gathers what they see. It owns the probes.
 * Use it from the thread that owns the target. */
#pragma once

#include "probe/calibrator.h"
#include "probe/doorbell.h"
#include "probe/probe.h"
#include "target/target.h"

typedef struct Patcher Patcher;

Patcher *patcher_new(Target *target);
void patcher_free(Patcher *patcher);

/* Shuts the gates and gives up the regions, so that what is in the processes counts as remains. Nothing but freeing and
 * reading the probes may follow. */
void patcher_let_go(Patcher *patcher);

/* Does about a millisecond of the analysis that a module's first probe needs. True once that is done. */
bool patcher_study(Patcher *patcher, Module *module);
/* It starts out unwanted. Adding a function twice gives the same probe. */
Probe *patcher_add_probe(Patcher *patcher, const Function *function, bool timed, GError **error);
/* Has threads wait for sonde at this function. If it is to be counted too, add that probe first. */
void patcher_add_gate(Patcher *patcher, const Function *function, GateKind kind);

/* Stops each process whose probes aren't as wanted, and changes them. SONDE_ERROR_BUSY asks for another try. */
bool patcher_apply(Patcher *patcher, GError **error);
/* Whether processes or their maps have changed since then. */
bool patcher_has_news(const Patcher *patcher);
/* Changes the probes of one process whose new code has not run yet. Read its map first. */
bool patcher_apply_in_time(Patcher *patcher, Process *process, GError **error);
/* Reads the map of this process, or of those that have no gate to tell of changes, if it is time to. */
void patcher_read_map(Patcher *patcher, Process *process);
void patcher_read_stale_maps(Patcher *patcher);

typedef struct {
    unsigned count;
    int64_t longest_ns;
} Pauses;

/* Those since the last call. */
Pauses patcher_take_pauses(Patcher *patcher);

/* `timing_share` is how much of a thread's time may go to reading the clock. */
void patcher_set_costs(Patcher *patcher, const UnitCosts *costs, double timing_share);
/* Brings the probes' figures up to date, and returns what the new hits cost the most burdened thread. */
double patcher_collect(Patcher *patcher);

/* Times are on the monotonic clock. */
typedef struct {
    pid_t pid;
    uint64_t sp; /* at its entry */
    int64_t start_ns;
    int64_t end_ns;
} TimedCall;

/* Tells of each timed call as it is collected. A thread's calls come in the order in which they ended. */
typedef void CallListener(const TimedCall *call, void *data);
void patcher_listen(Patcher *patcher, CallListener *listener, void *data);

/* Readable once a thread has come to a gate. */
int patcher_gate_fd(const Patcher *patcher);
/* The doorbell of a gate at which a thread waits, or NULL. */
const Doorbell *patcher_next_doorbell(Patcher *patcher);
/* Whether its threads wait at that gate. */
bool patcher_process_rings(const Patcher *patcher, const Process *process, const Doorbell *doorbell);

/* Whoever shuts them has a leak to note too. */
void patcher_open_gates(Patcher *patcher, bool open);
/* Whether code may have got past a gate unseen. */
void patcher_note_leak(Patcher *patcher);
bool patcher_gates_have_leaked(const Patcher *patcher);
