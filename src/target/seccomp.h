/* Finds out whether a thread can make some system calls and live. */
#pragma once

#include "arch/x86_64/syscall_code.h"
#include "base/error.h"

#include <sys/types.h>

/* A filter can't be read without privilege. One that the thread inherited from sonde, as in a container, is tried in a
 * child; any other is taken to kill. */
bool seccomp_allows(pid_t pid, pid_t tid, const Syscall *calls, size_t count, const char *text, GError **error);
