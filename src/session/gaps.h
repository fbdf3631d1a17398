/* Measures what an interruption costs a thread, as the thread itself sees it: it reads the clock in a tight loop, and
 * any long step between two readings is time that was taken from it. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Returns the length of the next gap after `*seen_ns`, which it moves on; 0 if none comes before the deadline. */
double gap_await(int64_t *seen_ns, int64_t deadline_ns);

/* Sorts the values. The median, since the machine adds long gaps of its own. */
double gaps_typical_ns(double *gaps_ns, size_t count);
