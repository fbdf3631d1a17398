/* Changes the code and the map of a process whose threads are all stopped.
 * The program is whole after every single step, so sonde may die between any two. */
#pragma once

#include "probe/trampoline.h"
#include "target/hold.h"

/* The trampoline's code must be there already. Both give SONDE_ERROR_BUSY, and change nothing, while a signal handler
 * would return into the middle of a patch. */
bool surgery_insert(Hold *hold, const Trampoline *trampoline, GError **error);

/* Takes out as many of its patches as are in. */
bool surgery_remove(Hold *hold, const Trampoline *trampoline, GError **error);

/* Takes each Range out of the process, and out of the array. */
bool surgery_unmap(Hold *hold, GArray *ranges, GError **error);

/* Whether the process has the last patch, and so all of them. */
bool trampoline_is_in(const Trampoline *trampoline, const Process *process);
