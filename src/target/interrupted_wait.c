#include "target/interrupted_call.h"

#include "arch/x86_64/cpu_state.h"
#include "base/clock.h"
#include "base/kernel.h"
#include "base/scoped.h"

#include <sys/socket.h>
#include <sys/syscall.h>

typedef enum {
    TIMEOUT_NONE,
    TIMEOUT_MILLISECONDS,
    TIMEOUT_TIMESPEC,
    TIMEOUT_SOCKET_RECEIVE,
    TIMEOUT_SOCKET_SEND,
} TimeoutKind;

typedef struct {
    long number;
    TimeoutKind kind;
    unsigned arg; /* that holds the timeout, or the socket */
    long timeout_result;
} WaitCall;

/* The calls that signal(7) lists as failing after a stop. Repeating one that failed so repeats no effect. */
static const WaitCall wait_calls[] = {
    {SYS_epoll_wait, TIMEOUT_MILLISECONDS, 3, 0},
    {SYS_epoll_pwait, TIMEOUT_MILLISECONDS, 3, 0},
    {SYS_epoll_pwait2, TIMEOUT_TIMESPEC, 3, 0},
    {SYS_rt_sigtimedwait, TIMEOUT_TIMESPEC, 2, -EAGAIN},
    {SYS_semop, TIMEOUT_NONE, 0, 0},
    {SYS_semtimedop, TIMEOUT_TIMESPEC, 3, -EAGAIN},
    {SYS_io_getevents, TIMEOUT_TIMESPEC, 4, 0},
    {SYS_io_uring_enter, TIMEOUT_NONE, 0, 0},
    {SYS_accept, TIMEOUT_SOCKET_RECEIVE, 0, -EAGAIN},
    {SYS_accept4, TIMEOUT_SOCKET_RECEIVE, 0, -EAGAIN},
    {SYS_read, TIMEOUT_SOCKET_RECEIVE, 0, -EAGAIN},
    {SYS_readv, TIMEOUT_SOCKET_RECEIVE, 0, -EAGAIN},
    {SYS_recvfrom, TIMEOUT_SOCKET_RECEIVE, 0, -EAGAIN},
    {SYS_recvmsg, TIMEOUT_SOCKET_RECEIVE, 0, -EAGAIN},
    {SYS_recvmmsg, TIMEOUT_SOCKET_RECEIVE, 0, -EAGAIN},
    {SYS_connect, TIMEOUT_SOCKET_SEND, 0, -EINPROGRESS},
    {SYS_write, TIMEOUT_SOCKET_SEND, 0, -EAGAIN},
    {SYS_writev, TIMEOUT_SOCKET_SEND, 0, -EAGAIN},
    {SYS_sendto, TIMEOUT_SOCKET_SEND, 0, -EAGAIN},
    {SYS_sendmsg, TIMEOUT_SOCKET_SEND, 0, -EAGAIN},
    {SYS_sendmmsg, TIMEOUT_SOCKET_SEND, 0, -EAGAIN},
    {SYS_sendfile, TIMEOUT_SOCKET_SEND, 0, -EAGAIN},
};

static const WaitCall *find_wait_call(long number)
{
    for (size_t i = 0; i < G_N_ELEMENTS(wait_calls); i++)
        if (wait_calls[i].number == number)
            return &wait_calls[i];
    return NULL;
}

static struct timespec socket_timeout(const Process *process, int fd, int option)
{
    scoped_fd socket = process_copy_descriptor(process->pid, fd);
    struct timeval timeout = {0};
    getsockopt(socket, SOL_SOCKET, option, &timeout, &(socklen_t){sizeof timeout});
    return (struct timespec){timeout.tv_sec, timeout.tv_usec * MICROSECONDS};
}

/* A receive without a timeout is restarted by the kernel, unless it has moved some of what it waits for. */
bool call_is_fragile(const Process *process, const TaskCall *call)
{
    const WaitCall *wait = find_wait_call(call->number);
    if (!wait || wait->kind != TIMEOUT_SOCKET_RECEIVE)
        return wait != NULL;
    return (call->number == SYS_recvfrom && call->args[3] & MSG_WAITALL) ||
           timespec_to_ns(socket_timeout(process, (int)call->args[0], SO_RCVTIMEO)) > 0;
}

/* 0 if the call waits for ever, or as good as. */
static int64_t timeout_ns(const Process *process, const WaitCall *call, const CpuState *cpu)
{
    uint64_t arg = cpu_syscall_arg(cpu, call->arg);
    struct timespec timeout = {0};
    if (call->kind == TIMEOUT_MILLISECONDS)
        return MAX((int)arg, 0) * MILLISECONDS;
    if (call->kind == TIMEOUT_TIMESPEC && arg)
        process_read(process, arg, &timeout, sizeof timeout);
    else if (call->kind == TIMEOUT_SOCKET_RECEIVE || call->kind == TIMEOUT_SOCKET_SEND)
        timeout = socket_timeout(process, (int)arg, call->kind == TIMEOUT_SOCKET_SEND ? SO_SNDTIMEO : SO_RCVTIMEO);
    return timeout.tv_sec < INT32_MAX ? timespec_to_ns(timeout) : 0;
}

/* Never before the true start, so that no wait ends early. The stop itself counts as a sleep. */
static int64_t wait_start_ns(const Process *process, Thread thread)
{
    bool slept_throughout =
        thread.sleep.since_ns && procfs_count_sleeps(process->pid, thread.tid) == thread.sleep.sleeps + 1;
    return slept_throughout ? thread.sleep.since_ns : clock_now_ns();
}

bool timed_wait_is_at(const TimedWait *wait, const CpuState *cpu)
{
    return wait->deadline_ns && wait->number == cpu_syscall(cpu) && wait->pc == cpu_pc(cpu) && wait->sp == cpu_sp(cpu);
}

bool call_resume_wait(Process *process, Thread thread, CpuState *cpu, TimedWait *wait)
{
    const WaitCall *call = cpu_syscall_result(cpu) == -EINTR ? find_wait_call(cpu_syscall(cpu)) : NULL;
    if (!call)
        return false;
    if (!timed_wait_is_at(wait, cpu)) {
        int64_t timeout = timeout_ns(process, call, cpu);
        *wait = (TimedWait){timeout ? wait_start_ns(process, thread) + timeout : 0,
                            call->timeout_result,
                            call->number,
                            cpu_pc(cpu),
                            cpu_sp(cpu),
                            timeout};
    }
    if (wait->deadline_ns && clock_now_ns() >= wait->deadline_ns) {
        cpu_set_syscall_result(cpu, wait->timeout_result);
        wait->deadline_ns = 0;
    } else {
        cpu_set_syscall_result(cpu, -ERESTARTNOHAND);
    }
    return true;
}
