#include "target/seccomp.h"

#include "target/procfs.h"

#include <sys/wait.h>
#include <unistd.h>

/* Only survival counts: a call that the filter merely fails will fail harmlessly in the target too. */
static bool child_survives(const Syscall *calls, size_t count, const char *text)
{
    pid_t child = fork();
    if (child == 0) {
        uint64_t kept = 0;
        for (const Syscall *call = calls; call < calls + count; call++) {
            uint64_t args[SYSCALL_ARG_COUNT];
            for (size_t i = 0; i < SYSCALL_ARG_COUNT; i++)
                args[i] = call->args[i] == SYSCALL_ARG_KEPT   ? kept
                          : call->args[i] == SYSCALL_ARG_TEXT ? (uint64_t)text
                                                              : call->args[i];
            long result = syscall(call->number, args[0], args[1], args[2], args[3], args[4], args[5]);
            kept = call->keep ? (uint64_t)result : kept;
        }
        _exit(0);
    }
    int status;
    return child > 0 && waitpid(child, &status, 0) == child && WIFEXITED(status);
}

bool seccomp_allows(pid_t pid, pid_t tid, const Syscall *calls, size_t count, const char *text, GError **error)
{
    g_autofree char *theirs = procfs_read(pid, tid, "status");
    if (procfs_status_number(theirs, "Seccomp", 10) == 0)
        return true;
    g_autofree char *ours = procfs_read(getpid(), getpid(), "status");
    uint64_t filters = procfs_status_number(theirs, "Seccomp_filters", 10);
    if (filters == 0 || filters != procfs_status_number(ours, "Seccomp_filters", 10))
        return fail(error, SONDE_ERROR_DECLINED, "it has a seccomp filter of its own, which might kill it for a probe");
    return child_survives(calls, count, text) ||
           fail(error, SONDE_ERROR_DECLINED,
                "the seccomp filter would kill it for mapping the memory that probes need");
}
