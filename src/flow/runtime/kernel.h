/* What system calls mean for dependences: the memory that they read, write, map and unmap, and the order that they
 * need. A descriptor counts as a variable that each call on it updates, and so does the rest of the kernel's state. */
#pragma once

#include "flow/runtime/scopes.h"

/* Whether the thread should keep its turn: the call never waits for another thread, or must see none in mid-step. */
bool kernel_call_needs_turn(const SystemCall *call);

void kernel_note_call(ToolThread *me, const SystemCall *call, long result);
