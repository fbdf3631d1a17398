/* A thread's memory of where its branches and returns lead, which translated code reads by itself. */
#pragma once

#include "translate/runtime/block.h"

/* From now on that site goes to this code with this cursor, when it is given this target. */
void lookup_remember(Thread *thread, uint64_t site, uint64_t target_addr, uint64_t code_addr, Cursor cursor);

/* It may be another thread's, and running. */
void lookup_forget(Thread *thread, Range targets);

typedef bool CursorTest(Cursor cursor, const Block *to);

/* For a thread that goes on in the middle of a function other than by that function's own call's return. Finds the
 * cursor of the unfinished call that the frame made, in whichever thread that was; or NULL. */
Cursor lookup_take_frame(Thread *thread, const Block *to, CursorTest *fits);
