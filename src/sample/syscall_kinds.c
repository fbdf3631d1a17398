#include "sample/syscall_kinds.h"

#include "base/syscall_names.h"

#include <glib.h>

/* By name, since each CPU has its own numbers, and AArch64 lacks the older calls. The last few are only wrappers. */
/* clang-format off */
#define CALL(name, kind) {#name, SYSCALL_##kind}

static const struct {
    const char *name;
    SyscallKind kind;
} calls[] = {
    CALL(read, READ), CALL(pread64, READ), CALL(recvfrom, READ),
    CALL(write, WRITE), CALL(pwrite64, WRITE), CALL(sendto, WRITE),
    CALL(readv, READ_PARTS), CALL(preadv, READ_PARTS), CALL(preadv2, READ_PARTS), CALL(recvmsg, READ_PARTS),
    CALL(recvmmsg, READ_PARTS),
    CALL(writev, WRITE_PARTS), CALL(pwritev, WRITE_PARTS), CALL(pwritev2, WRITE_PARTS), CALL(sendmsg, WRITE_PARTS),
    CALL(sendmmsg, WRITE_PARTS), CALL(sendfile, WRITE_PARTS),
    CALL(fsync, ON_DESCRIPTOR), CALL(fdatasync, ON_DESCRIPTOR), CALL(sync_file_range, ON_DESCRIPTOR),
    CALL(syncfs, ON_DESCRIPTOR), CALL(ftruncate, ON_DESCRIPTOR), CALL(fallocate, ON_DESCRIPTOR),
    CALL(getdents64, ON_DESCRIPTOR), CALL(connect, ON_DESCRIPTOR), CALL(splice, ON_DESCRIPTOR),
    CALL(copy_file_range, ON_DESCRIPTOR), CALL(readahead, ON_DESCRIPTOR),
    CALL(open, ON_PATH), CALL(creat, ON_PATH), CALL(stat, ON_PATH), CALL(lstat, ON_PATH), CALL(access, ON_PATH),
    CALL(unlink, ON_PATH), CALL(rename, ON_PATH), CALL(mkdir, ON_PATH), CALL(rmdir, ON_PATH), CALL(truncate, ON_PATH),
    CALL(readlink, ON_PATH),
    CALL(openat, ON_PATH_AT), CALL(newfstatat, ON_PATH_AT), CALL(statx, ON_PATH_AT), CALL(faccessat, ON_PATH_AT),
    CALL(unlinkat, ON_PATH_AT), CALL(renameat, ON_PATH_AT), CALL(renameat2, ON_PATH_AT), CALL(mkdirat, ON_PATH_AT),
    CALL(openat2, ON_PATH_AT), CALL(faccessat2, ON_PATH_AT), CALL(readlinkat, ON_PATH_AT),
    CALL(sync, ON_STORAGE), CALL(msync, ON_STORAGE), CALL(io_getevents, ON_STORAGE), CALL(io_submit, ON_STORAGE),
    CALL(io_pgetevents, ON_STORAGE),
    CALL(futex, FUTEX),
    CALL(flock, FILE_LOCK), CALL(fcntl, FILE_LOCK),
    CALL(semop, SEMAPHORE), CALL(semtimedop, SEMAPHORE),
    CALL(nanosleep, SLEEP), CALL(clock_nanosleep, SLEEP),
    CALL(poll, POLL), CALL(ppoll, POLL),
    CALL(select, SELECT), CALL(pselect6, SELECT),
    CALL(epoll_wait, EVENTS), CALL(epoll_pwait, EVENTS), CALL(epoll_pwait2, EVENTS), CALL(accept, EVENTS),
    CALL(accept4, EVENTS), CALL(pause, EVENTS), CALL(rt_sigsuspend, EVENTS), CALL(rt_sigtimedwait, EVENTS),
    CALL(msgrcv, EVENTS), CALL(mq_timedreceive, EVENTS), CALL(io_uring_enter, EVENTS),
    CALL(wait4, CHILD), CALL(waitid, CHILD), CALL(vfork, CHILD), CALL(clone, CHILD), CALL(clone3, CHILD),
    CALL(pread, READ), CALL(recv, READ), CALL(__read_nocancel, READ), CALL(_IO_file_read, READ),
    CALL(pwrite, WRITE), CALL(send, WRITE), CALL(__write_nocancel, WRITE), CALL(_IO_file_write, WRITE),
    CALL(__stdio_read, READ_PARTS), CALL(__stdio_write, WRITE_PARTS), CALL(sendfile64, WRITE_PARTS),
    CALL(fstatat, ON_PATH_AT), CALL(pselect, SELECT),
};
/* clang-format on */

SyscallKind syscall_kind_of_number(long number)
{
    const char *name = syscall_name((unsigned)number);
    for (size_t i = 0; name && i < G_N_ELEMENTS(calls); i++)
        if (g_str_equal(calls[i].name, name))
            return calls[i].kind;
    return SYSCALL_OTHER;
}

/* Go's go by names such as syscall.Write. */
SyscallKind syscall_kind_of_wrapper(const char *name)
{
    name += g_str_has_prefix(name, "syscall.") ? strlen("syscall.") : 0;
    for (size_t i = 0; i < G_N_ELEMENTS(calls); i++)
        if (g_ascii_strcasecmp(calls[i].name, name) == 0)
            return calls[i].kind;
    return SYSCALL_OTHER;
}
