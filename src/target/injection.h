/* Has a stopped thread make system calls for sonde, one at a time, with its signals blocked.
 * If sonde dies, the thread makes the remaining calls and goes on as if nothing had happened. */
#pragma once

#include "arch/x86_64/syscall_code.h"
#include "target/hold.h"

typedef struct Injection Injection;

/* Declines if a seccomp filter might answer one of the calls by killing the process.
 * SYSCALL_ARG_TEXT stands for SPARE_CODE_SIGNATURE. */
Injection *injection_begin(Hold *hold, const Syscall *calls, size_t count, GError **error);
/* Makes the next call. A call that the kernel refuses is an error. */
bool injection_step(Injection *injection, uint64_t *result, GError **error);
/* Makes the remaining calls and puts the thread back. */
void injection_end(Injection *injection);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Injection, injection_end)
