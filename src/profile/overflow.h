/* Estimates whose work it is that lies under the [folded] roots, past the limit on contexts.
 * Each callee's work is shared out among its callers by their numbers of calls. */
#pragma once

#include "profile/count_rows.h"

typedef struct Overflow Overflow;

/* NULL where the limit was not reached; the functions below take that too. */
Overflow *overflow_share_out(const Draft *draft, const uint64_t *subtree_totals);
void overflow_free(Overflow *overflow);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Overflow, overflow_free)

/* Whether a call past the limit leaves the context's subtree, and the instructions that such calls stand for. */
bool overflow_is_called_under(const Overflow *overflow, ContextId context);
double overflow_adopted(const Overflow *overflow, ContextId context);

/* How much of what a function's contexts adopt is the work of its own context past the limit, through a recursion. */
double overflow_counted_twice(const Overflow *overflow, FunctionId function);
