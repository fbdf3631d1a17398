/* Goes through what a thread has run since the last time, from the trace that its blocks wrote. */
#pragma once

#include "flow/runtime/scopes.h"

/* Needs the runtime's lock. */
void replay_make_player(ToolBlock *block);

/* There is one trace, which the thread that has the turn writes. */
void replay_begin_trace(ToolThread *me);

void replay(ToolThread *me);

/* The last block was left before this instruction. */
void replay_cut(ToolThread *me, ToolBlock *block, unsigned step);
