/* Adds what the probes of one draft after another saw to a merged one. Use it from one thread. */
#pragma once

#include "profile/draft.h"

typedef struct CallMerger CallMerger;

/* Borrows the draft. */
CallMerger *call_merger_new(Draft *draft);
void call_merger_free(CallMerger *merger);

/* The part is the sum of so many `runs`. The arrays lead from its ids to the merged draft's. */
void call_merger_add(CallMerger *merger, const Draft *part, double runs, const ModuleId *modules,
                     const FunctionId *functions);
/* Scales what only some runs measured to all of them, and finds the quantiles. */
void call_merger_finish(CallMerger *merger);
