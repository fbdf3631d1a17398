/* Finds out whether a stopped thread can make some system calls and live, by trying them under its filters in a child.
 *
 * Reading a filter needs privilege. Without it, only one that sonde runs under too can be tried, as in a container, and
 * any other is taken to kill. */
#pragma once

#include "arch/x86_64/syscall_code.h"
#include "target/tracer.h"

bool seccomp_allows(const Tracee *tracee, const Syscall *calls, size_t count, GError **error);

/* Whether a stopped thread would get SIGSYS for a call from sonde's code, as Wine's do. Linux tells since 6.4. */
bool thread_traps_syscalls(const Process *process, pid_t tid);
