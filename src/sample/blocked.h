/* Takes a sample of a blocked thread without waking it. The kernel shows its system call, and its stack stands still.
 */
#pragma once

#include "sample/sampler.h"

/* `call_fd` is the thread's `syscall` file, or -1 if that may not be opened. False if the thread isn't blocked.
 * The caller checks afterwards that it has not run meanwhile. */
bool blocked_sample(Process *process, pid_t tid, int call_fd, Stack *stack, Sample *sample);
