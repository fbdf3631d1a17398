/* When a thread that was already asleep at the attach fell asleep, so that a timed wait can keep its deadline. */
#pragma once

#include "target/process.h"

/* Notes it for each thread of these processes that is in such a wait. It is never before the true moment. */
void sleep_starts_find(const GPtrArray *processes);
