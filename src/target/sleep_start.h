/* When a thread that was already asleep at the attach fell asleep: so that a timed wait can keep its deadline, and so
 * that a hold knows which of many threads are dormant. */
#pragma once

#include "target/process.h"

/* Moves back the start of each sleep that has been noted, where it matters. It is never before the true moment. */
void sleep_starts_find(const GPtrArray *processes);
