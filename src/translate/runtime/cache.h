/* The code cache, which a process's threads share: its blocks by address, and the links between them.
 * Code is only ever added or patched, so no thread has to be stopped. */
#pragma once

#include "arch/x86_64/runtime/transfer_code.h"
#include "translate/runtime/block.h"

void cache_begin(void);

/* Each takes the lock if it has to. NULL if the CPU would fault on running the address. */
Block *cache_block_at(Thread *thread, uint64_t addr);
/* The same for a direct exit's target, and the exit is not taken again unless the tool wants that. */
Block *cache_follow(Thread *thread, Exit *exit);

/* Where a look-up enters the block by way of the tool's landing. */
uint64_t cache_landing_addr(Block *block);

void cache_retire(Block *block);
/* For code that is about to go or change. With `spares_volatile`, code that checks itself stays. */
void cache_forget(Range addrs, bool spares_volatile);

/* The block whose code holds an address of the cache, or NULL. */
const Block *cache_block_holding(uint64_t code_addr);

static inline bool cache_holds(uint64_t addr)
{
    return addr >= CACHE_ADDR && addr < TOOL_CODE_ADDR;
}

/* For block.c, which has the lock. */
Exit *cache_add_exit(const Block *from, Way way);
uint64_t cache_add_stub(Exit *exit);
