/* What only a probe can tell: whether a function's time is many cheap calls, or few dear ones.
 *
 * The probe may be in for a thousandth of the time, and the function busy for only a part of the run. So each count is
 * set against the time that samples gave the function in the same tenth of a second. That yields the time of a call,
 * and from it the calls of the whole run. */
#pragma once

#include "budget/governor.h"
#include "search/evidence.h"

/* Below the first, the cost of making the calls is worth attacking; above the second, only what they do. */
#define CHEAP_CALL_NS (10.0 * MICROSECONDS)
#define DEAR_CALL_NS (100.0 * MICROSECONDS)

/* Over all the time that the probe has been in. */
typedef struct {
    uint64_t calls;
    double covered_ns;
    double cost_ns;
    double predicted_ns;
} ProbeTotals;

typedef struct {
    FunctionId function;
    double time_share; /* when it began */
    Claim claim;
    /* Whoever runs the probe sets these two. */
    ProbeTotals totals;
    bool is_impossible;

    uint64_t calls; /* in the epochs that have ended, and the function's time while those were counted */
    TimeSpent time;
    int64_t epoch_start_ns;
    ProbeTotals epoch_start_totals;
    TimeSpent epoch_start_time;
} CallStudy;

CallStudy call_study_begin(FunctionId function, double time_share, TimeSpent so_far, int64_t now_ns);
/* Ends the current epoch if it is due, or if this is the last look. */
void call_study_look(CallStudy *study, TimeSpent so_far, int64_t now_ns, bool is_last);

/* Whether more counting would cost more than it is worth. */
bool call_study_has_enough(const CallStudy *study);
/* NAN while it can't tell. INFINITY if the function ran for a good while and no call began. */
double call_study_ns_per_call(const CallStudy *study, bool of_own_time);
