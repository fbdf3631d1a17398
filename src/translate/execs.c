#include "translate/execs.h"

#include "arch/x86_64/cpu_state.h"
#include "base/scoped.h"
#include "target/program.h"
#include "target/tracer.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

typedef struct {
    pid_t tid;
    pid_t pid; /* which the thread takes for its id, if the exec succeeds */
    uint64_t signal_mask;
    char *path;
    bool is_to_be_let_go;
    bool is_spawned; /* by an untranslated thread, which has not said what it will run */
} Exec;

struct Execs {
    const SharedStore *store;
    Diversion diversion;
    Draft *draft;
    GPtrArray *under_way;
};

static void exec_free(void *data)
{
    Exec *exec = data;
    g_free(exec->path);
    g_free(exec);
}

Execs *execs_new(const SharedStore *store, Diversion diversion, Draft *draft)
{
    Execs *execs = g_new(Execs, 1);
    *execs = (Execs){store, diversion, draft, g_ptr_array_new_with_free_func(exec_free)};
    return execs;
}

static void note_uncounted(const Execs *execs, const char *path, const char *cause)
{
    g_autofree char *reason = g_strdup_printf("it ran untranslated, with all that it started: %s", cause);
    draft_add_skipped(execs->draft, *path ? path : "a program", reason);
}

static void note_privileged(const Execs *execs, const char *path)
{
    note_uncounted(execs, path, "it raises its privileges, which tracing would prevent");
}

static bool seize(const Execs *execs, pid_t tid, int options, Exec exec)
{
    g_autofree char *status = tid ? procfs_read(tid, tid, "status") : NULL;
    if (!status || ptrace(PTRACE_SEIZE, tid, NULL, options | PTRACE_O_TRACEEXEC | PTRACE_O_TRACESYSGOOD) != 0) {
        note_uncounted(execs, exec.path, "the process that ran it has a debugger, or may not be traced");
        return false;
    }
    exec.tid = tid;
    exec.pid = (pid_t)procfs_status_number(status, "Tgid", 10);
    exec.path = g_strdup(exec.path);
    g_ptr_array_add(execs->under_way, g_memdup2(&exec, sizeof exec));
    return true;
}

bool execs_follow(Execs *execs, pid_t tid, const Request *request)
{
    g_autofree char *path = g_strndup((const char *)request->text, MIN(request->text_bytes, sizeof request->text));
    if (request->is_privileged && geteuid() != 0) {
        note_privileged(execs, path);
        return false;
    }
    return seize(execs, tid, 0, (Exec){.signal_mask = request->signal_mask, .path = path});
}

bool execs_follow_child(Execs *execs, pid_t tid)
{
    return seize(execs, tid, PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK, (Exec){.path = ""});
}

/* The kernel has made it a tracee already. */
static void adopt_child(const Execs *execs, pid_t parent_tid)
{
    unsigned long pid;
    if (ptrace(PTRACE_GETEVENTMSG, parent_tid, NULL, &pid) != 0)
        return;
    Exec exec = {(pid_t)pid, (pid_t)pid, .path = g_strdup(""), .is_spawned = true};
    g_ptr_array_add(execs->under_way, g_memdup2(&exec, sizeof exec));
}

/* A spawned child stops at each system call, so that it can be let go before it runs a privileged program. */
static void check_call(const Execs *execs, Exec *exec)
{
    CpuState cpu;
    if (ptrace(PTRACE_GETREGS, exec->tid, NULL, &cpu) != 0 || cpu_syscall(&cpu) != SYS_execve)
        return;
    char path[PATH_MAX] = "";
    scoped_fd memory_fd = procfs_open(exec->pid, exec->tid, "mem", O_RDONLY);
    if (pread(memory_fd, path, sizeof path - 1, (off_t)cpu_syscall_arg(&cpu, 0)) < 0)
        return;
    g_free(exec->path);
    exec->path = g_strdup(path);
    g_autofree char *seen = g_strdup_printf("/proc/%d/%s/%s", exec->pid, *path == '/' ? "root" : "cwd", path);
    if (program_is_privileged(seen)) {
        note_privileged(execs, path);
        exec->is_to_be_let_go = true;
    }
}

static void enter_program(const Execs *execs, const Exec *exec)
{
    g_autoptr(GError) error = NULL;
    const uint64_t *mask = exec->is_spawned ? NULL : &exec->signal_mask;
    if (implant_run_to_syscall(exec->pid) && !implant_runtime(execs->store, execs->diversion, exec->pid, mask, &error))
        note_uncounted(execs, exec->path, error->message);
}

static bool peek(pid_t id, siginfo_t *info, int options)
{
    *info = (siginfo_t){0};
    return waitid(P_PID, (id_t)id, info, WEXITED | WSTOPPED | WNOWAIT | __WALL | options) == 0;
}

/* Returns whether the thread is still traced. */
static bool attend(const Execs *execs, Exec *exec, int options)
{
    siginfo_t info;
    if (!peek(exec->tid, &info, options) && !peek(exec->pid, &info, WNOHANG))
        return false;
    if (!info.si_pid)
        return true;
    if (info.si_code != CLD_TRAPPED) {
        if (info.si_code != CLD_STOPPED)
            traced_end_pass_on(exec->pid, info.si_pid);
        return false;
    }
    int event = info.si_status >> EVENT_SHIFT;
    int signal = event || info.si_status == SYSCALL_STOP ? 0 : info.si_status;
    if (info.si_status == SYSCALL_STOP)
        check_call(execs, exec);
    if (event == PTRACE_EVENT_FORK || event == PTRACE_EVENT_VFORK) {
        adopt_child(execs, exec->tid);
        exec->is_to_be_let_go = true;
    }
    if (event == PTRACE_EVENT_EXEC) {
        /* The kernel refuses requests under the new id until this stop has been collected. */
        waitpid(exec->pid, NULL, __WALL);
        exec->tid = exec->pid;
        enter_program(execs, exec);
    }
    if (event == PTRACE_EVENT_EXEC || exec->is_to_be_let_go)
        return ptrace(PTRACE_DETACH, exec->tid, NULL, signal) != 0;
    bool is_group_stopped = event == PTRACE_EVENT_STOP && (info.si_status & SIGNAL_MASK) != SIGTRAP;
    ptrace(is_group_stopped ? PTRACE_LISTEN : exec->is_spawned ? PTRACE_SYSCALL : PTRACE_CONT, exec->tid, NULL, signal);
    return true;
}

void execs_attend(Execs *execs)
{
    /* Forwards, to reach a child that is adopted on the way: its stop may have been signalled already. */
    for (guint i = 0; i < execs->under_way->len;)
        if (attend(execs, g_ptr_array_index(execs->under_way, i), WNOHANG))
            i++;
        else
            g_ptr_array_remove_index_fast(execs->under_way, i);
}

static void see_out(const Execs *execs, Exec *exec)
{
    exec->is_to_be_let_go = true;
    if (ptrace(PTRACE_INTERRUPT, exec->tid, NULL, 0) == 0)
        while (attend(execs, exec, 0)) {
        }
}

void execs_let_go(Execs *execs, pid_t tid)
{
    for (guint i = execs->under_way->len; i-- > 0;) {
        Exec *exec = g_ptr_array_index(execs->under_way, i);
        if (exec->tid == tid) {
            see_out(execs, exec);
            g_ptr_array_remove_index_fast(execs->under_way, i);
        }
    }
}

/* One that has not yet made its call would take its blocked signals into the new program, so they get a moment. */
void execs_free(Execs *execs)
{
    enum {
        LOOKS = 1000,
        LOOK_US = 1000
    };
    for (int look = 0; look < LOOKS && execs->under_way->len > 0; look++) {
        g_usleep(LOOK_US);
        execs_attend(execs);
    }
    for (guint i = 0; i < execs->under_way->len; i++)
        see_out(execs, g_ptr_array_index(execs->under_way, i));
    g_ptr_array_unref(execs->under_way);
    g_free(execs);
}
