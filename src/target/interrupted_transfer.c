#include "target/interrupted_call.h"

#include "arch/x86_64/syscall_code.h"
#include "base/scoped.h"
#include "target/seccomp.h"
#include "target/spare_code.h"

#include <fcntl.h>
#include <linux/major.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>

/* Minor numbers, from the kernel's devices.txt. */
enum {
    DEVICE_ZERO = 5,
    DEVICE_FULL = 7,
    DEVICE_URANDOM = 9,
};

/* What the repeated call is given. A vector's copy lies above the frame, as a message header and then its parts. */
typedef struct {
    uint64_t second;
    uint64_t third;
    struct msghdr header;
    GArray *parts;
} Remainder;

static uint64_t finish_code_addr(const Process *process)
{
    return process->spare_code.end - FINISH_CODE_BYTES;
}

bool call_is_finishing_transfer(const Process *process, const CpuState *cpu)
{
    return process->spare_code.end && cpu_is_finishing_transfer(cpu, finish_code_addr(process));
}

/* Zeros and random bytes always fill the buffer, unless a signal is pending.
 * /dev/kmsg, beside them, gives one record. */
static bool is_endless_device(const Process *process, pid_t tid, int fd)
{
    g_autofree char *name = g_strdup_printf("fd/%d", fd);
    scoped_fd file = procfs_open(process->pid, tid, name, O_PATH);
    struct stat status;
    if (fstat(file, &status) != 0 || !S_ISCHR(status.st_mode) || major(status.st_rdev) != MEM_MAJOR)
        return false;
    unsigned device = minor(status.st_rdev);
    return device == DEVICE_ZERO || (device >= DEVICE_FULL && device <= DEVICE_URANDOM);
}

static bool waits_for_all(const Process *process, int fd, uint64_t flags)
{
    return (flags & (MSG_WAITALL | MSG_PEEK | MSG_DONTWAIT)) == MSG_WAITALL &&
           process_socket_option(process, fd, SO_TYPE) == SOCK_STREAM;
}

/* A short write that was not our doing is repeated too. That moves more bytes or fails, and a failure is dropped. */
static bool would_have_moved_all(const Process *process, pid_t tid, const CpuState *cpu)
{
    int fd = (int)cpu_syscall_arg(cpu, 0);
    switch (cpu_syscall(cpu)) {
    case SYS_write:
    case SYS_writev:
    case SYS_sendto:
    case SYS_sendmsg:
        return true;
    case SYS_read:
    case SYS_readv:
    case SYS_pread64:
    case SYS_preadv:
    case SYS_preadv2:
        return is_endless_device(process, tid, fd);
    case SYS_recvfrom:
        return waits_for_all(process, fd, cpu_syscall_arg(cpu, 3));
    case SYS_recvmsg:
        return waits_for_all(process, fd, cpu_syscall_arg(cpu, 2));
    default:
        return false;
    }
}

static bool moves_message(long call)
{
    return call == SYS_sendmsg || call == SYS_recvmsg;
}

static bool moves_vector(long call)
{
    return moves_message(call) || call == SYS_writev || call == SYS_readv || call == SYS_preadv || call == SYS_preadv2;
}

static bool remainder_of_buffer(const CpuState *cpu, Remainder *rest)
{
    uint64_t moved = (uint64_t)cpu_syscall_result(cpu);
    rest->second = cpu_syscall_arg(cpu, 1) + moved;
    rest->third = cpu_syscall_arg(cpu, 2) - moved;
    return moved < cpu_syscall_arg(cpu, 2);
}

static bool remainder_of_vector(const Process *process, const CpuState *cpu, Remainder *rest)
{
    uint64_t parts_addr = cpu_syscall_arg(cpu, 1);
    uint64_t count = cpu_syscall_arg(cpu, 2);
    if (moves_message(cpu_syscall(cpu))) {
        /* Descriptors that came with the rest would be lost. */
        if (!process_read(process, parts_addr, &rest->header, sizeof rest->header) ||
            (cpu_syscall(cpu) == SYS_recvmsg && rest->header.msg_control))
            return false;
        parts_addr = (uint64_t)rest->header.msg_iov;
        count = rest->header.msg_iovlen;
    }
    g_array_set_size(rest->parts, (guint)MIN(count, UIO_MAXIOV));
    if (!process_read(process, parts_addr, rest->parts->data, rest->parts->len * sizeof(struct iovec)))
        return false;

    size_t moved = (size_t)cpu_syscall_result(cpu);
    guint finished = 0;
    EACH_ITEM (struct iovec, part, rest->parts) {
        size_t taken = MIN(moved, part->iov_len);
        *part = (struct iovec){(char *)part->iov_base + taken, part->iov_len - taken};
        moved -= taken;
        if (part->iov_len > 0)
            break;
        finished++;
    }
    g_array_remove_range(rest->parts, 0, finished);
    return rest->parts->len > 0;
}

/* Ancillary data went with the first bytes, and must not go again. A sender's name has come with them. */
static bool write_vector(const Process *process, const CpuState *cpu, Remainder *rest)
{
    uint64_t header_addr = cpu_sp(cpu) + sizeof(TransferFrame);
    uint64_t parts_addr = header_addr + sizeof rest->header;
    rest->header.msg_iov = (struct iovec *)parts_addr;
    rest->header.msg_iovlen = rest->parts->len;
    rest->header.msg_control = NULL;
    rest->header.msg_controllen = 0;
    if (cpu_syscall(cpu) == SYS_recvmsg)
        rest->header.msg_name = NULL;
    bool is_message = moves_message(cpu_syscall(cpu));
    rest->second = is_message ? header_addr : parts_addr;
    rest->third = is_message ? cpu_syscall_arg(cpu, 2) : rest->parts->len;
    return process_write(process, header_addr, &rest->header, sizeof rest->header, NULL) &&
           process_write(process, parts_addr, rest->parts->data, rest->parts->len * sizeof(struct iovec), NULL);
}

static bool open_frame(Process *process, CpuState *cpu, size_t extra_bytes)
{
    if (!spare_code_write_finish(process))
        return false;
    TransferFrame frame = cpu_open_transfer_frame(cpu, extra_bytes);
    return process_write(process, cpu_sp(cpu), &frame, sizeof frame, NULL);
}

bool call_resume_transfer(Process *process, pid_t tid, CpuState *cpu)
{
    if (cpu_syscall(cpu) == NO_SYSCALL || cpu_syscall_result(cpu) <= 0)
        return false;
    g_autoptr(GArray) parts = g_array_new(FALSE, FALSE, sizeof(struct iovec));
    Remainder rest = {.parts = parts};
    bool is_vector = moves_vector(cpu_syscall(cpu));
    bool is_short = is_vector ? remainder_of_vector(process, cpu, &rest) : remainder_of_buffer(cpu, &rest);
    if (!is_short || !would_have_moved_all(process, tid, cpu) || thread_traps_syscalls(process, tid))
        return false;

    CpuState next = *cpu;
    size_t vector_bytes = is_vector ? sizeof rest.header + parts->len * sizeof(struct iovec) : 0;
    if ((!call_is_finishing_transfer(process, cpu) && !open_frame(process, &next, vector_bytes)) ||
        (is_vector && !write_vector(process, &next, &rest)))
        return false;
    cpu_continue_transfer(&next, finish_code_addr(process), rest.second, rest.third);
    *cpu = next;
    return true;
}

Registers call_program_registers(const Process *process, CpuState cpu)
{
    TransferFrame frame;
    if (call_is_finishing_transfer(process, &cpu) && process_read(process, cpu_sp(&cpu), &frame, sizeof frame))
        cpu_leave_transfer_frame(&cpu, &frame);
    return cpu_registers(&cpu);
}

Registers call_blocked_registers(const Process *process, const TaskCall *call)
{
    TransferFrame frame;
    bool is_finishing = process->spare_code.end &&
                        range_holds((Range){finish_code_addr(process), process->spare_code.end}, call->pc) &&
                        process_read(process, call->sp, &frame, sizeof frame);
    return is_finishing ? registers_of_blocked_thread(call->args, frame.return_sp, frame.return_pc)
                        : registers_of_blocked_thread(call->args, call->sp, call->pc);
}
