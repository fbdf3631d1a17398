#include "target/interrupted_call.h"

#include "arch/x86_64/cpu_state.h"
#include "base/clock.h"
#include "base/kernel.h"
#include "base/scoped.h"

#include <linux/io_uring.h>
#include <sys/socket.h>
#include <sys/syscall.h>

/* Flags of io_uring_enter since Linux 6.12 and 6.13. */
enum {
    RING_TIMEOUT_IS_ABSOLUTE = 1 << 5,
    RING_ARG_IS_REGISTERED = 1 << 6,
};

typedef enum {
    TIMEOUT_NONE,
    TIMEOUT_MILLISECONDS,
    TIMEOUT_TIMESPEC,
    TIMEOUT_RING, /* a timespec that io_uring_getevents_arg points at */
    TIMEOUT_SOCKET_RECEIVE,
    TIMEOUT_SOCKET_SEND,
} TimeoutKind;

typedef struct {
    long number;
    TimeoutKind kind;
    unsigned arg; /* that holds the timeout, or the socket */
    long timeout_result;
} WaitCall;

/* The calls that signal(7) lists as failing after a stop, and their kin. Repeating one that failed so repeats no
 * effect. */
static const WaitCall wait_calls[] = {
    {SYS_epoll_wait, TIMEOUT_MILLISECONDS, 3, 0},
    {SYS_epoll_pwait, TIMEOUT_MILLISECONDS, 3, 0},
    {SYS_epoll_pwait2, TIMEOUT_TIMESPEC, 3, 0},
    {SYS_rt_sigtimedwait, TIMEOUT_TIMESPEC, 2, -EAGAIN},
    {SYS_semop, TIMEOUT_NONE, 0, 0},
    {SYS_semtimedop, TIMEOUT_TIMESPEC, 3, -EAGAIN},
    {SYS_io_getevents, TIMEOUT_TIMESPEC, 4, 0},
    {SYS_io_pgetevents, TIMEOUT_TIMESPEC, 4, 0},
    {SYS_io_uring_enter, TIMEOUT_RING, 4, -ETIME},
    {SYS_accept, TIMEOUT_SOCKET_RECEIVE, 0, -EAGAIN},
    {SYS_accept4, TIMEOUT_SOCKET_RECEIVE, 0, -EAGAIN},
    {SYS_read, TIMEOUT_SOCKET_RECEIVE, 0, -EAGAIN},
    {SYS_readv, TIMEOUT_SOCKET_RECEIVE, 0, -EAGAIN},
    {SYS_preadv2, TIMEOUT_SOCKET_RECEIVE, 0, -EAGAIN},
    {SYS_splice, TIMEOUT_SOCKET_RECEIVE, 0, -EAGAIN},
    {SYS_recvfrom, TIMEOUT_SOCKET_RECEIVE, 0, -EAGAIN},
    {SYS_recvmsg, TIMEOUT_SOCKET_RECEIVE, 0, -EAGAIN},
    {SYS_recvmmsg, TIMEOUT_SOCKET_RECEIVE, 0, -EAGAIN},
    {SYS_connect, TIMEOUT_SOCKET_SEND, 0, -EINPROGRESS},
    {SYS_write, TIMEOUT_SOCKET_SEND, 0, -EAGAIN},
    {SYS_writev, TIMEOUT_SOCKET_SEND, 0, -EAGAIN},
    {SYS_pwritev2, TIMEOUT_SOCKET_SEND, 0, -EAGAIN},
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

static bool has_socket_timeout(const Process *process, const TaskCall *call, int option)
{
    return timespec_to_ns(socket_timeout(process, (int)call->args[0], option)) > 0;
}

/* Without a timeout, the kernel restarts a call on a socket unless that has moved something. One that can't be finished
 * from there is best left alone, and so is a wait on a ring that has submitted work. */
bool call_is_fragile(const Process *process, const TaskCall *call)
{
    const WaitCall *wait = find_wait_call(call->number);
    if (call->number == SYS_io_uring_enter)
        return (uint32_t)call->args[1] == 0;
    if (call->number == SYS_sendfile || call->number == SYS_sendmmsg || call->number == SYS_pwritev2)
        return has_socket_timeout(process, call, SO_SNDTIMEO);
    if (!wait || wait->kind != TIMEOUT_SOCKET_RECEIVE)
        return wait != NULL;
    uint64_t flags = call->number == SYS_recvfrom ? call->args[3] : call->number == SYS_recvmsg ? call->args[2] : 0;
    return flags & MSG_WAITALL || has_socket_timeout(process, call, SO_RCVTIMEO);
}

/* 0 unless it is a length of time, which a restart would count anew. */
static uint64_t ring_timeout_addr(const Process *process, uint64_t flags, uint64_t arg_addr)
{
    struct io_uring_getevents_arg arg;
    flags &= IORING_ENTER_EXT_ARG | RING_TIMEOUT_IS_ABSOLUTE | RING_ARG_IS_REGISTERED;
    return flags == IORING_ENTER_EXT_ARG && process_read(process, arg_addr, &arg, sizeof arg) ? arg.ts : 0;
}

/* 0 if the call waits for ever, or as good as. */
static int64_t timeout_ns(const Process *process, const WaitCall *call, const CpuState *cpu)
{
    uint64_t arg = cpu_syscall_arg(cpu, call->arg);
    struct timespec timeout = {0};
    if (call->kind == TIMEOUT_MILLISECONDS)
        return MAX((int)arg, 0) * MILLISECONDS;
    if (call->kind == TIMEOUT_RING)
        arg = ring_timeout_addr(process, cpu_syscall_arg(cpu, 3), arg);
    if ((call->kind == TIMEOUT_TIMESPEC || call->kind == TIMEOUT_RING) && arg)
        process_read(process, arg, &timeout, sizeof timeout);
    else if (call->kind == TIMEOUT_SOCKET_RECEIVE || call->kind == TIMEOUT_SOCKET_SEND)
        timeout = socket_timeout(process, (int)arg, call->kind == TIMEOUT_SOCKET_SEND ? SO_SNDTIMEO : SO_RCVTIMEO);
    return timeout.tv_sec < INT32_MAX ? timespec_to_ns(timeout) : 0;
}

/* A local connection is made at once or not at all, so it is never in progress. */
static long timeout_result(const Process *process, const WaitCall *call, const CpuState *cpu)
{
    bool is_local = call->number == SYS_connect &&
                    process_socket_option(process, (int)cpu_syscall_arg(cpu, 0), SO_DOMAIN) == AF_UNIX;
    return is_local ? -EAGAIN : call->timeout_result;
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

/* The kernel restarts io_pgetevents by itself, but with the whole of its timeout. */
static bool was_interrupted(const CpuState *cpu)
{
    return cpu_syscall_result(cpu) == -EINTR ||
           (cpu_syscall_result(cpu) == -ERESTARTNOHAND && cpu_syscall(cpu) == SYS_io_pgetevents);
}

bool call_resume_wait(Process *process, Thread thread, CpuState *cpu, TimedWait *wait)
{
    const WaitCall *call = was_interrupted(cpu) ? find_wait_call(cpu_syscall(cpu)) : NULL;
    if (!call)
        return false;
    if (!timed_wait_is_at(wait, cpu)) {
        int64_t timeout = timeout_ns(process, call, cpu);
        *wait = (TimedWait){timeout ? wait_start_ns(process, thread) + timeout : 0,
                            timeout_result(process, call, cpu),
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
