/* What the kernel lets sonde do with a process that it didn't start. Each error names the cause and the fix. */
#pragma once

#include "base/error.h"

#include <sys/types.h>

/* Whether it is a live 64-bit program whose map sonde may read. That is enough for perf events. */
bool access_check_looking(pid_t pid, GError **error);

/* Whether sonde may also read its memory and stop it. */
bool access_check_tracing(pid_t pid, GError **error);

/* Whether no debugger has it. */
bool access_check_untraced(pid_t pid, GError **error);

/* Whether Yama lets sonde trace its user's other processes. */
bool access_check_yama(GError **error);

/* Whether sonde has CAP_SYS_PTRACE, as root usually does. */
bool access_has_capability(void);
