/* The blocks that the program has allocated. A new block has no history, whatever lay there before.
 * Only the thread that has the turn uses them. */
#pragma once

#include "flow/runtime/scopes.h"

/* An allocator has returned, with the thread's `arguments` and `result`. */
void heap_blocks_note(ToolThread *me, CodeKind allocator, SiteId site);

void heap_blocks_add(Range addrs, SiteId site);

/* The latest block that held the address. It may have been freed since. */
bool heap_blocks_find(uint64_t addr, SiteId *site);
