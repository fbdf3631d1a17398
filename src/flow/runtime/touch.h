/* Finds an access's cells, and settles it at once where it can depend on nothing; history.h has the rest.
 * Only the thread that has the turn uses it. */
#pragma once

#include "flow/runtime/scopes.h"

typedef enum {
    TOUCH_READ = 1,
    TOUCH_WRITE = 2,
} Touch;

/* It does nothing unless the thread is being tracked. */
void touch_range(ToolThread *me, SiteId site, Range addrs, Touch touch);

/* These are for players, of a thread that is being tracked. The first two take plain accesses of a line or less. */
void touch_read(ToolThread *me, uint64_t addr, SiteId site, unsigned bytes);
void touch_write(ToolThread *me, uint64_t addr, SiteId site, unsigned bytes);

/* `own` is the instruction's site, and `site` what it is charged to. */
void touch_in_parts(ToolThread *me, const uint64_t *words, SiteId site, SiteId own);
