#include "translate/execs.h"

#include "base/scoped.h"
#include "target/tracer.h"
#include "translate/implant.h"

#include <sys/ptrace.h>
#include <sys/wait.h>

typedef struct {
    pid_t tid;
    pid_t pid; /* which the thread takes for its id, if the exec succeeds */
    uint64_t signal_mask;
    char *path;
    bool is_to_be_let_go;
} Exec;

struct Execs {
    const SharedStore *store;
    Draft *draft;
    GPtrArray *under_way;
};

static void exec_free(void *data)
{
    Exec *exec = data;
    g_free(exec->path);
    g_free(exec);
}

Execs *execs_new(const SharedStore *store, Draft *draft)
{
    Execs *execs = g_new(Execs, 1);
    *execs = (Execs){store, draft, g_ptr_array_new_with_free_func(exec_free)};
    return execs;
}

static void note_uncounted(const Execs *execs, const char *path, const char *cause)
{
    g_autofree char *reason = g_strdup_printf("it ran untranslated, with all that it started: %s", cause);
    draft_add_skipped(execs->draft, *path ? path : "a program", reason);
}

bool execs_follow(Execs *execs, pid_t tid, const Request *request)
{
    g_autofree char *path = g_strndup((const char *)request->text, MIN(request->text_bytes, sizeof request->text));
    if (request->is_privileged && geteuid() != 0) {
        note_uncounted(execs, path, "it raises its privileges, which tracing would prevent");
        return false;
    }
    g_autofree char *status = tid ? procfs_read(tid, tid, "status") : NULL;
    if (!status || ptrace(PTRACE_SEIZE, tid, NULL, PTRACE_O_TRACEEXEC | PTRACE_O_TRACESYSGOOD) != 0) {
        note_uncounted(execs, path, "the process that ran it has a debugger, or may not be traced");
        return false;
    }
    Exec exec = {tid, (pid_t)procfs_status_number(status, "Tgid", 10), request->signal_mask, g_steal_pointer(&path),
                 false};
    g_ptr_array_add(execs->under_way, g_memdup2(&exec, sizeof exec));
    return true;
}

static void enter_program(const Execs *execs, const Exec *exec)
{
    g_autoptr(GError) error = NULL;
    if (implant_run_to_syscall(exec->pid) && !implant_runtime(execs->store, exec->pid, &exec->signal_mask, &error))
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
    int signal = event ? 0 : info.si_status;
    if (event == PTRACE_EVENT_EXEC) {
        /* The kernel refuses requests under the new id until this stop has been collected. */
        waitpid(exec->pid, NULL, __WALL);
        exec->tid = exec->pid;
        enter_program(execs, exec);
    }
    if (event == PTRACE_EVENT_EXEC || exec->is_to_be_let_go)
        return ptrace(PTRACE_DETACH, exec->tid, NULL, signal) != 0;
    bool is_group_stopped = event == PTRACE_EVENT_STOP && (info.si_status & SIGNAL_MASK) != SIGTRAP;
    ptrace(is_group_stopped ? PTRACE_LISTEN : PTRACE_CONT, exec->tid, NULL, signal);
    return true;
}

void execs_attend(Execs *execs)
{
    for (guint i = execs->under_way->len; i-- > 0;)
        if (!attend(execs, g_ptr_array_index(execs->under_way, i), WNOHANG))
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
    EACH_POINTER (Exec, exec, execs->under_way)
        see_out(execs, exec);
    g_ptr_array_unref(execs->under_way);
    g_free(execs);
}
