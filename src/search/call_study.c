#include "search/call_study.h"

#define EPOCH_NS (100 * MILLISECONDS)
#define ENOUGH_COST_NS (10.0 * MILLISECONDS)
#define ENOUGH_COVER_NS (10.0 * SECONDS)
#define ENOUGH_CALLS 100
#define TELLING_CALLS 5
#define TELLING_NS (50.0 * MILLISECONDS)
#define LONG_WITHOUT_CALL_NS (5.0 * MILLISECONDS)

CallStudy call_study_begin(FunctionId function, double time_share, TimeSpent so_far, int64_t now_ns)
{
    return (CallStudy){
        .function = function,
        .time_share = time_share,
        .claim = {.priority = PRIORITY_MEDIUM, .rests = true, .queued_ns = now_ns},
        .epoch_start_ns = now_ns,
        .epoch_start_time = so_far,
    };
}

void call_study_look(CallStudy *study, TimeSpent so_far, int64_t now_ns, bool is_last)
{
    int64_t elapsed_ns = now_ns - study->epoch_start_ns;
    if (elapsed_ns < (is_last ? 1 : EPOCH_NS))
        return;
    double cost_ns = study->totals.cost_ns - study->epoch_start_totals.cost_ns;
    double covered_ns = study->totals.covered_ns - study->epoch_start_totals.covered_ns;
    double coverage = fmin(program_time_ns(covered_ns, cost_ns) / program_time_ns((double)elapsed_ns, cost_ns), 1);
    study->calls = study->totals.calls;
    study->time.own_ns += coverage * (so_far.own_ns - study->epoch_start_time.own_ns);
    study->time.total_ns += coverage * (so_far.total_ns - study->epoch_start_time.total_ns);
    study->epoch_start_ns = now_ns;
    study->epoch_start_totals = study->totals;
    study->epoch_start_time = so_far;
}

bool call_study_has_enough(const CallStudy *study)
{
    const ProbeTotals *totals = &study->epoch_start_totals;
    return totals->cost_ns >= ENOUGH_COST_NS ||
           (totals->covered_ns >= ENOUGH_COVER_NS && totals->calls >= ENOUGH_CALLS);
}

double call_study_ns_per_call(const CallStudy *study, bool of_own_time)
{
    double ns = of_own_time ? study->time.own_ns : study->time.total_ns;
    if (study->calls == 0)
        return ns >= LONG_WITHOUT_CALL_NS ? INFINITY : NAN;
    /* A short stay that happens to see one call begin says nothing of its length. */
    if (study->calls < TELLING_CALLS && study->time.total_ns < TELLING_NS)
        return NAN;
    return ns > 0 ? ns / (double)study->calls : NAN;
}
