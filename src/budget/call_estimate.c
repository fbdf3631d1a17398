#include "budget/call_estimate.h"

#include "budget/ledger.h"

#define SIDE_NS (8.0 * MILLISECONDS) /* how much of a stay speaks for the gap beside it */

static double calls_in_gap(const CallEstimate *estimate)
{
    double sum = 0;
    int sides = 0;
    const CallRate rates[] = {estimate->before, estimate->recent};
    for (int i = 0; i < 2; i++) {
        if (rates[i].program_ns > 0) {
            sum += rates[i].calls / rates[i].program_ns;
            sides++;
        }
    }
    return sides ? estimate->gap_ns * sum / sides : 0;
}

static void close_gap(CallEstimate *estimate)
{
    estimate->filled += calls_in_gap(estimate);
    estimate->gap_ns = 0;
}

void call_estimate_add_count(CallEstimate *estimate, uint64_t calls, double elapsed_ns, double cost_ns)
{
    estimate->counted += calls;
    estimate->covered_ns += elapsed_ns;
    double kept = exp(-elapsed_ns / SIDE_NS);
    estimate->recent.calls = estimate->recent.calls * kept + (double)calls;
    estimate->recent.program_ns = estimate->recent.program_ns * kept + program_time_ns(elapsed_ns, cost_ns);
    if (estimate->recent.program_ns >= SIDE_NS)
        close_gap(estimate);
}

void call_estimate_add_gap(CallEstimate *estimate, double elapsed_ns)
{
    if (estimate->recent.program_ns > 0) {
        close_gap(estimate);
        estimate->before = estimate->recent;
        estimate->recent = (CallRate){0};
    }
    estimate->gap_ns += elapsed_ns;
    estimate->uncovered_ns += elapsed_ns;
}

double call_estimate_calls(const CallEstimate *estimate)
{
    return (double)estimate->counted + estimate->filled + calls_in_gap(estimate);
}

double call_estimate_coverage(const CallEstimate *estimate)
{
    return estimate->uncovered_ns > 0 ? estimate->covered_ns / (estimate->covered_ns + estimate->uncovered_ns) : 1;
}
