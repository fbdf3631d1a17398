#include "budget/call_estimate.h"

#include "budget/ledger.h"

#define SIDE_NS (16.0 * MILLISECONDS) /* how much of a stay speaks for the gap beside it */
#define LEAST_SIDE_NS (0.3 * MILLISECONDS)

static bool is_known(CallRate rate)
{
    return rate.cpu_ns >= LEAST_SIDE_NS;
}

static double calls_in_gap(const CallEstimate *estimate)
{
    double sum = 0;
    int sides = 0;
    const CallRate rates[] = {estimate->before, estimate->recent};
    for (int i = 0; i < 2; i++) {
        if (is_known(rates[i])) {
            sum += rates[i].calls / program_time_ns(rates[i].cpu_ns, rates[i].cost_ns);
            sides++;
        }
    }
    return sides ? estimate->gap_cpu_ns * sum / sides : 0;
}

static void close_gap(CallEstimate *estimate)
{
    estimate->filled += calls_in_gap(estimate);
    estimate->gap_cpu_ns = 0;
}

void call_estimate_add_count(CallEstimate *estimate, Stretch stretch, uint64_t calls, double cost_ns)
{
    estimate->counted += calls;
    estimate->covered_ns += stretch.wall_ns;
    /* A running thread's CPU time moves only at ticks, so a short stay is taken whole. */
    CallRate *recent = &estimate->recent;
    double kept = 1;
    if (recent->cpu_ns >= SIDE_NS) {
        close_gap(estimate);
        kept = SIDE_NS / recent->cpu_ns;
    }
    *recent = (CallRate){recent->calls * kept + (double)calls, recent->cpu_ns * kept + stretch.cpu_ns,
                         recent->cost_ns * kept + cost_ns};
}

void call_estimate_add_gap(CallEstimate *estimate, Stretch stretch)
{
    if (is_known(estimate->recent)) {
        close_gap(estimate);
        estimate->before = estimate->recent;
        estimate->recent = (CallRate){0};
    }
    estimate->gap_cpu_ns += stretch.cpu_ns;
    estimate->uncovered_ns += stretch.wall_ns;
}

double call_estimate_calls(const CallEstimate *estimate)
{
    return (double)estimate->counted + estimate->filled + calls_in_gap(estimate);
}

double call_estimate_coverage(const CallEstimate *estimate)
{
    return estimate->uncovered_ns > 0 ? estimate->covered_ns / (estimate->covered_ns + estimate->uncovered_ns) : 1;
}
