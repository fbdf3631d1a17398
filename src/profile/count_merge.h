/* Adds the counts of one draft after another to a merged one. Blocks with the same place and bytes become one.
 * Use it from one thread. */
#pragma once

#include "profile/counts.h"

typedef struct CountMerger CountMerger;

/* From one part's ids to the merged draft's. */
typedef struct {
    const FunctionId *functions;
    int32_t (*task)(int32_t id, const void *data); /* for a process or a thread */
    const void *data;
} IdMap;

/* Borrows the draft. */
CountMerger *count_merger_new(Draft *draft);
void count_merger_free(CountMerger *merger);
void count_merger_add(CountMerger *merger, const Draft *part, const IdMap *ids);
