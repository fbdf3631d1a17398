/* Tells the flow tool how to treat each function that the program reaches, and where its loops are.
 * It owns the plans; each is made once for all processes. Use it from one thread. */
#pragma once

#include "flow/records.h"
#include "session/patterns.h"

typedef struct Planner Planner;

/* `chosen` is borrowed, and NULL where all code is tracked. */
Planner *planner_new(Patterns *chosen);
void planner_free(Planner *planner);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Planner, planner_free)

/* An Adviser's function, whose data is the planner. */
StoreRef planner_advise(const Function *function, void *data);

/* Sonde's own copy, which the program can't have written over; or NULL. */
const Plan *planner_plan(const Planner *planner, const Function *function);

/* The block of the plan that holds an offset, or NULL. */
const PlannedBlock *plan_block_at(const Plan *plan, int32_t offset);
