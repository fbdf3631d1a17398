/* The account of what sonde has cost the most burdened thread, against what it may.
 *
 * Time earns an allowance and costs spend it. Savings are capped, which bounds the cost of any stretch of time T by
 * budget x T, plus the cap, plus what can be spent before the governor next looks. It makes no system calls. */
#pragma once

#include "base/clock.h"

#include <math.h>
#include <stdbool.h>

#define BUDGET_NONE ((double)INFINITY)
#define LEDGER_MAX_SAVINGS_NS (7.0 * MILLISECONDS)

typedef enum {
    COST_BASE,   /* samples and sonde's own CPU time, which go on whatever the governor decides */
    COST_PROBES, /* hits, the stops that put probes in and take them out, and other work that comes and goes */
} CostKind;

typedef struct {
    double allowance; /* the share of time that may be spent */
    double balance_ns;
    double loan_ns;
    double base_rate; /* the recent share of time that went to COST_BASE */
    double spent_ns;
    double base_spent_ns;
    double predicted_ns;
    double unsettled_ns[COST_PROBES + 1];
    int64_t now_ns;
} Ledger;

/* The loan is the opening balance. It is paid back, so that a run of some length stays within the bare budget. */
Ledger ledger_open(double budget, double loan_ns);
void ledger_charge(Ledger *ledger, CostKind kind, double cost_ns);
/* Charges work that can't be done in pieces, such as reading a large module. As much as the promise's slack allows is
 * lent, so that measuring goes on while it is paid off. */
void ledger_charge_lump(Ledger *ledger, double cost_ns);
/* Charges a stop of very many threads, and lends all of it: to take probes out for that debt would cost as much again.
 * While the ledger is overdrawn by such loans, no other probe should go in. */
void ledger_charge_on_credit(Ledger *ledger, double cost_ns);
bool ledger_is_overdrawn(const Ledger *ledger);
/* Notes what something was expected to cost, before it was known. */
void ledger_predict(Ledger *ledger, double cost_ns);
/* Books the charges since the last call, and the allowance earned meanwhile. Time counts from 0. */
void ledger_settle(Ledger *ledger, int64_t now_ns);

/* The share of time that probes can take for good. */
static inline double ledger_spare_rate(const Ledger *ledger)
{
    return fmax(ledger->allowance - ledger->base_rate, 0);
}

/* The part of a stretch that was the program's. For a small cost, that is the rest. A large one is believed less: a
 * probe overlaps with a tiny function in the CPU, and an error in the cost would swamp the little that remains. */
double program_time_ns(double elapsed_ns, double cost_ns);

/* Adds up costs that fell on different threads, in any one unit. */
typedef struct {
    double worst;
    double total;
} Burden;

static inline void burden_add_thread(Burden *burden, double cost)
{
    burden->worst = fmax(burden->worst, cost);
    burden->total += cost;
}

/* With more threads than CPUs, each also waits for the others' costs. */
static inline double burden_worst(Burden burden, unsigned cpu_count)
{
    return fmax(burden.worst, burden.total / cpu_count);
}
