/* Takes batches in. Any number of threads decode them, and one of its own writes all that are waiting as a group, and
 * only then acknowledges them. */
#pragma once

#include "fleet/collector/held_lists.h"
#include "fleet/collector/metrics.h"

typedef struct Intake Intake;

Intake *intake_new(const StoreOptions *store, int64_t retention_ns, HeldLists *lists, Metrics *metrics, GError **error);

/* Unless it fails, the exchange is the intake's to answer. It waits while too much is unwritten. */
bool intake_take(Intake *intake, Store *store, Exchange *exchange, GError **error);

/* Whether the last group failed, and only just. */
bool intake_is_failing(const Intake *intake);

void intake_abort(Intake *intake);
void intake_free(Intake *intake);
