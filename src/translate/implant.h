/* Puts the runtime into a program that the kernel has just loaded, and that has run nothing yet.
 *
 * So the kernel does all that an exec does: scripts, the auxiliary vector, the break and /proc/self/exe are as they
 * would be, and a failed exec fails as it would. No descriptor stays behind. */
#pragma once

#include "translate/shared_store.h"

#include <sys/types.h>

/* May take a new program over, which then runs untranslated. It gets the thread as implant_runtime() does. */
typedef struct {
    bool (*takes_over)(pid_t pid, void *data); /* may be NULL */
    void *data;
} Diversion;

/* The thread is traced with PTRACE_O_TRACESYSGOOD, and is stopped after the exec's return. It stays stopped, bound for
 * the runtime; or, after a failure, for its own entry. `signal_mask` may be NULL, to keep the one that it has. */
bool implant_runtime(const SharedStore *store, Diversion diversion, pid_t pid, const uint64_t *signal_mask,
                     GError **error);

/* Takes such a thread to its next stop at a system call. False if it has ended. */
bool implant_run_to_syscall(pid_t pid);
