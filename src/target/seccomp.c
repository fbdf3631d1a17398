#include "target/seccomp.h"

#include "base/scoped.h"
#include "target/spare_code.h"

#include <linux/filter.h>
#include <linux/futex.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

enum {
    INIT_PID = 1,
    GET_DISPATCH_CONFIG = 0x4211, /* a request of ptrace, newer than our headers */
};

typedef struct {
    uint64_t mode, selector_addr, allowed_addr, allowed_bytes;
} DispatchConfig;

static void make_calls(const Syscall *calls, size_t count)
{
    uint64_t kept = 0;
    for (const Syscall *call = calls; call < calls + count; call++) {
        uint64_t args[SYSCALL_ARG_COUNT];
        for (size_t i = 0; i < SYSCALL_ARG_COUNT; i++)
            args[i] = call->args[i] == SYSCALL_ARG_KEPT   ? kept
                      : call->args[i] == SYSCALL_ARG_TEXT ? (uint64_t)SPARE_CODE_SIGNATURE
                                                          : call->args[i];
        /* The target's addresses may be in use here. */
        args[1] = call->number == SYS_munmap ? 0 : args[1];
        long result = syscall(call->number, args[0], args[1], args[2], args[3], args[4], args[5]);
        kept = call->keep ? (uint64_t)result : kept;
    }
    /* Those that gates make, and injected code if sonde dies. */
    syscall(SYS_gettid);
    syscall(SYS_futex, &kept, FUTEX_WAKE, 1);
    syscall(SYS_futex, &kept, FUTEX_WAIT, (uint32_t)~kept, NULL);
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &kept, NULL, sizeof kept);
}

/* Only survival counts: a call that a filter merely fails will fail harmlessly in the target too. The child tells of it
 * through memory, as even its exit may be forbidden. */
static bool child_survives(const GArray *filters, const Syscall *calls, size_t count)
{
    bool *has_survived = mmap(NULL, sizeof(bool), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (has_survived == MAP_FAILED)
        return false;
    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_DUMPABLE, 0);
        prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
        EACH_ITEM (struct sock_fprog, filter, filters)
            if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, filter) != 0)
                _exit(0);
        make_calls(calls, count);
        *has_survived = true;
        _exit(0);
    }
    bool survived = child > 0 && waitpid(child, NULL, 0) == child && *has_survived;
    munmap(has_survived, sizeof(bool));
    return survived;
}

static void filter_clear(void *filter)
{
    g_free(((struct sock_fprog *)filter)->filter);
}

/* Oldest first. None without CAP_SYS_ADMIN. */
static GArray *read_filters(pid_t tid)
{
    GArray *filters = g_array_new(FALSE, FALSE, sizeof(struct sock_fprog));
    g_array_set_clear_func(filters, filter_clear);
    for (long length; (length = ptrace(PTRACE_SECCOMP_GET_FILTER, tid, (uintptr_t)filters->len, NULL)) > 0;) {
        struct sock_fprog filter = {(unsigned short)length, g_new0(struct sock_filter, length)};
        ptrace(PTRACE_SECCOMP_GET_FILTER, tid, (uintptr_t)filters->len, filter.filter);
        g_array_append_val(filters, filter);
    }
    return filters;
}

static uint64_t count_filters(pid_t pid)
{
    g_autofree char *status = procfs_read(pid, pid, "status");
    return procfs_status_number(status, "Seccomp_filters", 10);
}

static bool descends_from(pid_t pid, pid_t ancestor)
{
    for (TaskStat stat; pid != ancestor && procfs_stat(pid, pid, &stat);)
        pid = stat.parent;
    return pid == ancestor;
}

/* Filters are only ever added. So two processes have the same if a common ancestor has as many; and so have those that
 * a container's runtime starts beside its first process. */
static bool shares_our_filters(pid_t pid, uint64_t count)
{
    pid_t common = getpid();
    for (TaskStat stat; common && !descends_from(pid, common);)
        common = procfs_stat(common, common, &stat) ? stat.parent : 0;
    bool is_beside_us = procfs_inner_id(pid, pid) == pid;
    return count > 0 && count == count_filters(getpid()) && (common || is_beside_us) &&
           count == count_filters(common ?: INIT_PID);
}

bool seccomp_allows(const Tracee *tracee, const Syscall *calls, size_t count, GError **error)
{
    const Process *process = tracee->process;
    g_autofree char *status = procfs_read(process->pid, tracee->thread.tid, "status");
    uint64_t mode = procfs_status_number(status, "Seccomp", 10);
    if (thread_traps_syscalls(process, tracee->thread.tid))
        return fail(error, SONDE_ERROR_DECLINED, "it traps its own system calls, and one for a probe would kill it");
    if (mode == SECCOMP_MODE_DISABLED)
        return true;
    if (mode == SECCOMP_MODE_STRICT)
        return fail(error, SONDE_ERROR_DECLINED, "it runs in seccomp's strict mode, which would kill it for a probe");
    g_autoptr(GArray) filters = read_filters(tracee->thread.tid);
    if (filters->len == 0 && !shares_our_filters(process->pid, procfs_status_number(status, "Seccomp_filters", 10)))
        return process->trusts_seccomp ||
               fail(error, SONDE_ERROR_DECLINED,
                    "it has a seccomp filter of its own, which might kill it for a probe; run sonde as root to have "
                    "that checked, or add --allow-seccomp if the filter allows memfd_create, mmap, madvise and munmap");
    return child_survives(filters, calls, count) ||
           fail(error, SONDE_ERROR_DECLINED,
                "its seccomp filter would kill it for mapping the memory that probes need");
}

bool thread_traps_syscalls(const Process *process, pid_t tid)
{
    DispatchConfig config = {0};
    syscall(SYS_ptrace, GET_DISPATCH_CONFIG, tid, sizeof config, &config);
    uint8_t allows = SYSCALL_DISPATCH_FILTER_ALLOW;
    return config.mode != PR_SYS_DISPATCH_OFF && !process_holds_bytes(process, config.selector_addr, &allows, 1);
}
