/* A batch as the spool keeps it: whole, checked by a sum, and dated by a clock that nobody sets. */
#pragma once

#include "fleet/batch.h"

/* How far the wall clock is ahead of the time since boot. It changes only when the wall clock is stepped. */
int64_t wall_offset_ns(void);
bool wall_was_stepped(int64_t earlier_offset_ns);

GBytes *spool_file_encode(const Batch *batch, GError **error);

/* If the wall clock has been stepped since, and the machine has not restarted, the start is stepped with it. */
Batch *spool_file_decode(GBytes *file, GError **error);
