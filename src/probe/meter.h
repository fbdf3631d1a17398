/* Runs probes under the budget: charges what they cost, lets the governor decide which are in, and has the patcher make
 * it so. Use it from one thread. */
#pragma once

#include "budget/call_estimate.h"
#include "budget/governor.h"
#include "probe/patcher.h"
#include "session/session.h"

typedef struct Meter Meter;

/* One function under the meter. */
typedef struct {
    Probe *probe;
    Claim *claim;
    CallEstimate estimate;
    double cost_ns; /* observed and predicted, over the time for which it was in */
    double predicted_ns;
    CallRate
        steady; /* over the stretches in which no probe went in or came out: it may be long until sonde reads those */
    uint64_t read_calls;
    double watching_ns; /* its part of what waking for it has cost */

    bool is_in;
    double total_cost_ns; /* these two as the probe had them at the last reading */
    double timing_cost_ns;
    double counting_rate; /* the part of the claim's rate that no throttling can save */
} Gauge;

/* Fails with the cause and the fix where this machine allows no probes. */
Meter *meter_new(Session *session, GError **error);
void meter_free(Meter *meter);

/* For a caller that would otherwise wake less often than probes need: that becomes a part of their cost. */
void meter_price_watching(Meter *meter);

Patcher *meter_patcher(const Meter *meter);

/* The claim is the caller's, and has to outlive the meter. `time_share` is how much of a thread's time the function is
 * known to take, or 0; the claim's first rate is predicted from it. */
Gauge *meter_add(Meter *meter, const Function *function, bool timed, double time_share, Claim *claim, GError **error);

/* For when the session has begun afresh since probes were added. */
void meter_restart(Meter *meter);

/* Does what is due, and returns when to call again. */
int64_t meter_step(Meter *meter);
/* Puts probes into a process that waits before new code, or that sonde has just come to. Returns the pause. */
int64_t meter_step_in_time(Meter *meter, Process *process);
/* For a wait that the caller has caused, those in meter_step_in_time() included. */
void meter_charge_wait(Meter *meter, int64_t wait_ns);
/* Reads the last counts once the run is over, and leaves the probes to visit_end(). */
void meter_finish(Meter *meter);

/* Whether it counted every call. */
bool meter_gauge_is_exact(const Meter *meter, const Gauge *gauge);
