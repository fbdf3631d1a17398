/* The probe of one function, in whichever processes have that function, and what it has seen in all of them. */
#pragma once

#include "base/probe_memory.h"
#include "budget/ledger.h"
#include "probe/latency.h"
#include "probe/plan.h"

/* What a probe does when it is hit. */
typedef struct {
    uint32_t index;
    bool counts;
    GateKind gate; /* or 0 */
} ProbeJob;

typedef struct {
    const Function *function;
    Plan *plan;
    ProbeJob job;
    bool is_wanted;

    unsigned installs;      /* how many places it is in now */
    bool was_installed;     /* ever */
    bool has_missed;        /* some process may have run the function without it */
    char *refusal;          /* why some process can't have it */
    uint64_t removed_ticks; /* when it last came out */

    uint64_t calls;
    double cost_ns;        /* to the most burdened thread of each collection, added up */
    double total_cost_ns;  /* to all threads */
    double timing_cost_ns; /* the part of `cost_ns` that went to reading the clock */
    Latency *latency;      /* NULL until a call has been timed */
    double enclosed_ns;    /* of the timed calls, the time that lay within another of them */
} Probe;

/* SONDE_ERROR_DECLINED, with the reason, for a function that can't be shown safe to patch. */
Probe *probe_new(const Function *function, References *references, uint32_t index, bool timed, GError **error);
void probe_free(Probe *probe);

/* Keeps the first reason. */
void probe_refuse(Probe *probe, const char *reason);
