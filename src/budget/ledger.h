/* The account of what sonde has cost the most burdened thread, against what it may.
 *
 * Time earns an allowance and costs spend it. Savings are capped, which bounds the cost of any stretch of time T by
 * budget x T, plus the cap, plus what can be spent before the governor next looks. It makes no system calls. */
#pragma once

#include "base/clock.h"

#include <math.h>
#include <stdbool.h>

#define BUDGET_NONE ((double)INFINITY)
#define LEDGER_MAX_SAVINGS_NS (10.0 * MILLISECONDS)

typedef enum {
    COST_BASE,   /* samples and sonde's own CPU time, which go on whatever the governor decides */
    COST_PROBES, /* hits, and the stops that put probes in and take them out */
} CostKind;

typedef struct {
    double allowance; /* the share of time that may be spent */
    double balance_ns;
    double base_rate; /* the recent share of time that went to COST_BASE */
    double spent_ns;
    double predicted_ns;
    double unsettled_ns[COST_PROBES + 1];
    int64_t now_ns;
} Ledger;

Ledger ledger_open(double budget, double opening_balance_ns);
void ledger_charge(Ledger *ledger, CostKind kind, double cost_ns);
/* Notes what something was expected to cost, before it was known. */
void ledger_predict(Ledger *ledger, double cost_ns);
/* Books the charges since the last call, and the allowance earned meanwhile. Time counts from 0. */
void ledger_settle(Ledger *ledger, int64_t now_ns);

/* The share of time that probes can take for good. */
static inline double ledger_spare_rate(const Ledger *ledger)
{
    return fmax(ledger->allowance - ledger->base_rate, 0);
}

/* Adds up costs that fell on different threads. */
typedef struct {
    double worst_ns;
    double total_ns;
} Burden;

static inline void burden_add_thread(Burden *burden, double cost_ns)
{
    burden->worst_ns = fmax(burden->worst_ns, cost_ns);
    burden->total_ns += cost_ns;
}

/* With more threads than CPUs, each also waits for the others' costs. */
static inline double burden_ns(Burden burden, unsigned cpu_count)
{
    return fmax(burden.worst_ns, burden.total_ns / cpu_count);
}
