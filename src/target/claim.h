/* Marks a process as being measured, so that two sondes never share one: each would spend the whole budget.
 *
 * The mark is a lock on the process's memory file, at the offset of sonde's own pid. The kernel drops it when sonde
 * closes that file or dies, and the process can't tell. */
#pragma once

#include "target/process.h"

void claim_take(const Process *process);

/* The pid of another sonde that has claimed the process, or 0. */
pid_t claim_rival(const Process *process);
