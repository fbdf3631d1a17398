/* Decides where a thread that has left the cache goes on. */
#pragma once

#include "translate/runtime/block.h"

/* Aims the thread at the program's code at an address, by a way that no link or look-up will take for it. */
void dispatch_to(Thread *thread, const Block *from, Way way, uint64_t addr);

/* The same without a word to the tool. Without a block there, the thread is sent to fault as it would have. */
void dispatch_aim(Thread *thread, const Block *from, const Block *to, uint64_t addr);
