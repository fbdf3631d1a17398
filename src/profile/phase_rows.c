#include "profile/phase_rows.h"

#include "profile/draft_rows.h"

uint32_t draft_add_phase(Draft *draft, const PhaseRow *phase)
{
    PhaseRow row = *phase;
    row.label = draft_intern(draft, row.label);
    return g_array_append_val(draft->phases, row)->len;
}

uint32_t draft_add_interval(Draft *draft, const IntervalRow *interval)
{
    return g_array_append_vals(draft->intervals, interval, 1)->len;
}

void draft_add_hits(Draft *draft, const HitsRow *hits)
{
    g_array_append_vals(draft->hits, hits, 1);
}
