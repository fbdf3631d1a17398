/* Finds what an access depends on, from the history of its bytes, and adds it to that history.
 * Only the thread that has the turn uses it. */
#pragma once

#include "flow/runtime/scopes.h"

typedef enum {
    TOUCH_READ = 1,
    TOUCH_WRITE = 2,
} Touch;

/* Each does nothing unless the thread is being tracked. */
void touch_range(ToolThread *me, SiteId site, Range addrs, Touch touch);

/* The first accesses of a block that has run, whose addresses are in the words. */
void touch_block(ToolThread *me, const ToolBlock *block, const uint64_t *words, unsigned site_count);
