/* Takes a thread through an exec, and holds it before the new program's first instruction. */
#include "arch/x86_64/cpu_state.h"
#include "base/clock.h"
#include "target/program.h"
#include "target/target_private.h"

#include <sys/syscall.h>
#include <unistd.h>

enum {
    SYSCALLS_BEFORE_EXEC = 64
};

#define START_PATIENCE_NS (5 * SECONDS)

static bool is_about_to_gain_privilege(const Tracee *tracee)
{
    char path[PATH_MAX] = "";
    pid_t pid = tracee->process->pid;
    if (pread(tracee->process->memory_fd, path, sizeof path - 1, (off_t)cpu_syscall_arg(&tracee->cpu, 0)) <= 0)
        return true;
    g_autofree char *ours = g_strdup_printf("/proc/%d/%s/%s", pid, path[0] == '/' ? "root" : "cwd", path);
    return program_is_privileged(ours);
}

static bool run_into_exec(Tracee *tracee)
{
    for (int i = 0; i < SYSCALLS_BEFORE_EXEC; i++) {
        if (!tracee_run_to_syscall(tracee, NULL))
            return false;
        if (cpu_syscall(&tracee->cpu) == SYS_execve && cpu_is_entering_syscall(&tracee->cpu))
            return true;
    }
    tracee_detach(tracee);
    return false;
}

bool target_follow_exec(Target *target, Tracee *tracee)
{
    if (!run_into_exec(tracee))
        return false;
    /* An exec from any thread but the first changes the thread's id under us. */
    if (tracee->thread.tid != tracee->process->pid || is_about_to_gain_privilege(tracee)) {
        tracee_detach(tracee);
        return false;
    }
    if (!tracee_run_to_syscall(tracee, NULL) || !tracee_settle(tracee, NULL) || cpu_syscall_result(&tracee->cpu) != 0)
        return false;
    tracee->process->is_gone = true;
    survey_drop_gone_processes(target);
    survey_add_process(target, tracee->thread.tid);
    return true;
}

bool target_start_held(Target *target, Tracee **held, GError **error)
{
    g_autoptr(Process) child = process_open(target->pid, target->modules);
    if (!child)
        return fail(error, SONDE_ERROR_GONE, "the command was killed before it started");
    Tracee *tracee = tracer_request(target->tracer, child, (Thread){.tid = child->pid}, error);
    if (!tracee)
        return false;
    tracee_await(tracee, clock_now_ns() + START_PATIENCE_NS, false);
    launch_release(target->launch);
    /* A script without #! takes a second try, through the shell. */
    bool followed = false;
    while (!followed && tracee->state == TRACEE_STOPPED && !tracee->is_group_stopped)
        followed = target_follow_exec(target, tracee);
    *held = followed ? tracee : NULL;
    if (!followed)
        tracee_release(tracee);
    return launch_await_exec(target->launch, error);
}
