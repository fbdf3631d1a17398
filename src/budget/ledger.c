#include "budget/ledger.h"

#include <sys/param.h>

/* Unit costs come from a calibration, and real programs pay somewhat more or less. The rest is the margin for that. */
#define SPENT_SHARE_OF_BUDGET 0.8
#define LOAN_TERM_NS (400.0 * MILLISECONDS)
#define MOST_LOAN_NS (15.0 * MILLISECONDS)
#define REPAID_SHARE_OF_INCOME 0.25
#define BASE_RATE_MEMORY_NS (200.0 * MILLISECONDS)

Ledger ledger_open(double budget, double loan_ns)
{
    /* A budget is a slowdown, and the ledger deals in shares of the slowed time. */
    double share = budget == BUDGET_NONE ? budget : budget / (1 + budget);
    return (Ledger){.allowance = share * SPENT_SHARE_OF_BUDGET, .balance_ns = loan_ns, .loan_ns = loan_ns};
}

void ledger_charge(Ledger *ledger, CostKind kind, double cost_ns)
{
    ledger->unsettled_ns[kind] += cost_ns;
}

void ledger_charge_lump(Ledger *ledger, double cost_ns)
{
    double most_ns = fmin(ledger->allowance * LOAN_TERM_NS, MOST_LOAN_NS);
    double lent_ns = fmin(cost_ns, fmax(most_ns - ledger->loan_ns, 0));
    ledger_charge_on_credit(ledger, lent_ns);
    ledger_charge(ledger, COST_PROBES, cost_ns - lent_ns);
}

void ledger_charge_on_credit(Ledger *ledger, double cost_ns)
{
    ledger->loan_ns += cost_ns;
    ledger->balance_ns += cost_ns;
    ledger_charge(ledger, COST_PROBES, cost_ns);
}

bool ledger_is_overdrawn(const Ledger *ledger)
{
    return ledger->loan_ns > MOST_LOAN_NS;
}

void ledger_predict(Ledger *ledger, double cost_ns)
{
    ledger->predicted_ns += cost_ns;
}

void ledger_settle(Ledger *ledger, int64_t now_ns)
{
    double elapsed_ns = (double)MAX(now_ns - ledger->now_ns, 1);
    double base_ns = ledger->unsettled_ns[COST_BASE];
    double cost_ns = base_ns + ledger->unsettled_ns[COST_PROBES];
    double memory_ns = fmax(fmin((double)now_ns, BASE_RATE_MEMORY_NS), elapsed_ns);
    ledger->base_rate += (base_ns - ledger->base_rate * elapsed_ns) / memory_ns;
    double income_ns = ledger->allowance * elapsed_ns;
    double repaid_ns = fmin(ledger->loan_ns, income_ns * REPAID_SHARE_OF_INCOME);
    ledger->loan_ns -= repaid_ns;
    ledger->balance_ns += income_ns - repaid_ns - cost_ns;
    ledger->loan_ns -= fmin(ledger->loan_ns, fmax(ledger->balance_ns - LEDGER_MAX_SAVINGS_NS, 0));
    ledger->balance_ns = fmin(ledger->balance_ns, LEDGER_MAX_SAVINGS_NS);
    ledger->spent_ns += cost_ns;
    ledger->base_spent_ns += base_ns;
    ledger->unsettled_ns[COST_BASE] = ledger->unsettled_ns[COST_PROBES] = 0;
    ledger->now_ns = now_ns;
}

double program_time_ns(double elapsed_ns, double cost_ns)
{
    return elapsed_ns > 0 ? elapsed_ns / (1 + cost_ns / elapsed_ns) : 0;
}
