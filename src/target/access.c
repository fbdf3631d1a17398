#include "target/access.h"

#include "base/scoped.h"
#include "target/procfs.h"
#include "target/program.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <pwd.h>

#define GRANT_CAPABILITY "run sonde with sudo, or: sudo setcap cap_sys_ptrace=ep \"$(command -v sonde)\""

enum {
    YAMA_DESCENDANTS_ONLY = 1,
    YAMA_NOBODY = 3,
};

static bool may_open(pid_t pid, const char *name)
{
    scoped_fd fd = procfs_open(pid, pid, name, O_RDONLY);
    return fd >= 0 || (errno != EACCES && errno != EPERM);
}

bool access_has_capability(void)
{
    g_autofree char *status = procfs_read(getpid(), getpid(), "status");
    return procfs_status_number(status, "CapEff", 16) >> CAP_SYS_PTRACE & 1;
}

static bool explain_denial(pid_t pid, GError **error)
{
    g_autofree char *status = procfs_read(pid, pid, "status");
    uid_t owner = (uid_t)procfs_status_number(status, "Uid", 10);
    const struct passwd *account = getpwuid(owner);
    g_autofree char *user = account ? g_strdup(account->pw_name) : g_strdup_printf("#%u", owner);
    if (access_has_capability())
        return fail(error, SONDE_ERROR_DECLINED,
                    "a security module or a user namespace keeps sonde from process %d; run sonde unconfined", pid);
    if (geteuid() == 0)
        return fail(error, SONDE_ERROR_DECLINED,
                    "sonde lacks CAP_SYS_PTRACE, which it needs for process %d of user %s; in Docker, add --cap-add "
                    "SYS_PTRACE",
                    pid, user);
    if (owner != geteuid())
        return fail(error, SONDE_ERROR_DECLINED, "process %d belongs to user %s; run sonde as that user, or with sudo",
                    pid, user);
    return fail(error, SONDE_ERROR_DECLINED,
                "process %d has privileges, once had them, or asked not to be traced; " GRANT_CAPABILITY, pid);
}

bool access_check_looking(pid_t pid, GError **error)
{
    TaskStat stat;
    if (!procfs_stat(pid, pid, &stat))
        return fail(error, SONDE_ERROR_GONE, "there is no process %d; find its id with ps or pgrep", pid);
    if (pid == getpid())
        return fail(error, SONDE_ERROR_USAGE, "process %d is this sonde itself; give the id of a program", pid);
    if (stat.is_kernel_thread)
        return fail(error, SONDE_ERROR_USAGE, "%s (pid %d) is a part of the kernel; give the id of a program",
                    stat.name, pid);
    if (task_has_ended(&stat) && procfs_count_threads(pid) <= 1)
        return fail(error, SONDE_ERROR_GONE, "%s (pid %d) has ended already; give the id of a running process",
                    stat.name, pid);
    if (!task_has_ended(&stat) && !may_open(pid, "maps"))
        return explain_denial(pid, error);
    g_autofree char *program = procfs_program_link(pid);
    return program_check_format(program, error);
}

bool access_check_yama(GError **error)
{
    long scope = procfs_kernel_setting("yama/ptrace_scope", 0);
    if (scope >= YAMA_NOBODY)
        return fail(error, SONDE_ERROR_DECLINED,
                    "kernel.yama.ptrace_scope=%ld forbids attaching, until it is set to 0 at the next boot", scope);
    return scope < YAMA_DESCENDANTS_ONLY || access_has_capability() ||
           fail(error, SONDE_ERROR_DECLINED,
                "kernel.yama.ptrace_scope=%ld forbids attaching; allow it with: sudo sysctl kernel.yama.ptrace_scope=0",
                scope);
}

bool access_check_tracing(pid_t pid, GError **error)
{
    g_autoptr(GArray) tids = g_array_new(FALSE, FALSE, sizeof(pid_t));
    procfs_list_threads(pid, tids);
    /* The last, since a main thread that has left belongs to root. */
    return tids->len == 0 || may_open(g_array_index(tids, pid_t, tids->len - 1), "mem") ||
           (access_check_yama(error) && explain_denial(pid, error));
}

bool access_check_untraced(pid_t pid, GError **error)
{
    pid_t tracer = procfs_tracer(pid, pid);
    TaskStat stat;
    return !tracer || !procfs_stat(tracer, tracer, &stat) ||
           fail(error, SONDE_ERROR_BUSY, "process %d is being traced by %s (pid %d); detach that first", pid, stat.name,
                tracer);
}
