/* A draft's counts, added up by function and over the run, in time linear in the draft's size. */
#pragma once

#include "profile/count_rows.h"

typedef struct {
    uint64_t calls;
    uint64_t self_instructions;
    uint64_t total_instructions; /* with its callees, once however deep it recurses */
    bool is_estimate;            /* that total, since a folded call hides some of its callees' work */
} FunctionCounts;

typedef struct {
    FunctionCounts *functions; /* indexed by id */
    uint64_t instructions, calls, folded_calls;
} CountTotals;

CountTotals count_totals_compute(const Draft *draft);
void count_totals_clear(CountTotals *totals);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CountTotals, count_totals_clear)

/* Each is indexed by context, and the caller frees it. The total at 0 is the whole run's. */
uint64_t *counts_calls_by_context(const Counts *counts);
uint64_t *counts_subtree_totals(const Counts *counts);
