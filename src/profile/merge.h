/* Joins profiles of runs that went side by side, such as the ranks of an MPI job, into one. Use it from one thread.
 *
 * Modules are matched by build id, and functions by their place in those. A thread keeps its id unless an earlier
 * profile has that already. Findings and experiments are not carried over: they have to be reached anew. */
#pragma once

#include "profile/draft.h"

typedef struct Merger Merger;

Merger *merger_new(void);
void merger_free(Merger *merger);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Merger, merger_free)

/* Fails, with the reason, for one that can't be combined with those before. `name` is what messages call it. */
bool merger_add(Merger *merger, const Draft *part, const char *name, GError **error);

/* The merger still owns it. */
Draft *merger_finish(Merger *merger);
