#include "flow/runtime/kernel.h"

#include "flow/runtime/heap_blocks.h"
#include "flow/runtime/touch.h"

#include <errno.h>
#include <linux/sched.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>

typedef enum {
    ORDER_GLOBAL, /* for any call that is not listed */
    ORDER_DESCRIPTOR,
    ORDER_NONE,
} Order;

typedef enum {
    EXTENT_NONE,
    EXTENT_FIXED,
    EXTENT_RESULT,   /* so many items */
    EXTENT_ARGUMENT, /* the next argument counts the items */
    EXTENT_VECTOR,   /* the next argument counts iovecs, which hold as many bytes as the result */
    EXTENT_MESSAGE,
    EXTENT_TEXT,
} Extent;

typedef struct {
    Extent extent : 8;
    Touch touch : 8;
    uint8_t argument;
    uint16_t item_bytes;
} Buffer;

typedef struct {
    Order order : 8;
    bool is_quick;
    Buffer buffers[2];
} Effect;

#define FILLS(extent, argument, bytes)                                                                                 \
    {                                                                                                                  \
        extent, TOUCH_WRITE, argument, bytes                                                                           \
    }
#define TAKES(extent, argument, bytes)                                                                                 \
    {                                                                                                                  \
        extent, TOUCH_READ, argument, bytes                                                                            \
    }
#define PATH(argument) TAKES(EXTENT_TEXT, argument, 1)
#define QUICK                                                                                                          \
    {                                                                                                                  \
        ORDER_NONE, true,                                                                                              \
        {                                                                                                              \
            {                                                                                                          \
                0                                                                                                      \
            }                                                                                                          \
        }                                                                                                              \
    }
#define HARMLESS                                                                                                       \
    {                                                                                                                  \
        ORDER_NONE, false,                                                                                             \
        {                                                                                                              \
            {                                                                                                          \
                0                                                                                                      \
            }                                                                                                          \
        }                                                                                                              \
    }
#define ON_DESCRIPTOR                                                                                                  \
    {                                                                                                                  \
        ORDER_DESCRIPTOR, false,                                                                                       \
        {                                                                                                              \
            {                                                                                                          \
                0                                                                                                      \
            }                                                                                                          \
        }                                                                                                              \
    }

static const Effect effects[] = {
    [SYS_read] = {ORDER_DESCRIPTOR, false, {FILLS(EXTENT_RESULT, 1, 1)}},
    [SYS_write] = {ORDER_DESCRIPTOR, false, {TAKES(EXTENT_RESULT, 1, 1)}},
    [SYS_pread64] = {ORDER_NONE, false, {FILLS(EXTENT_RESULT, 1, 1)}},
    [SYS_pwrite64] = {ORDER_DESCRIPTOR, false, {TAKES(EXTENT_RESULT, 1, 1)}},
    [SYS_readv] = {ORDER_DESCRIPTOR, false, {FILLS(EXTENT_VECTOR, 1, 1)}},
    [SYS_writev] = {ORDER_DESCRIPTOR, false, {TAKES(EXTENT_VECTOR, 1, 1)}},
    [SYS_preadv] = {ORDER_NONE, false, {FILLS(EXTENT_VECTOR, 1, 1)}},
    [SYS_pwritev] = {ORDER_DESCRIPTOR, false, {TAKES(EXTENT_VECTOR, 1, 1)}},
    [SYS_preadv2] = {ORDER_DESCRIPTOR, false, {FILLS(EXTENT_VECTOR, 1, 1)}},
    [SYS_pwritev2] = {ORDER_DESCRIPTOR, false, {TAKES(EXTENT_VECTOR, 1, 1)}},
    [SYS_recvfrom] = {ORDER_DESCRIPTOR, false, {FILLS(EXTENT_RESULT, 1, 1)}},
    [SYS_sendto] = {ORDER_DESCRIPTOR, false, {TAKES(EXTENT_RESULT, 1, 1)}},
    [SYS_recvmsg] = {ORDER_DESCRIPTOR, false, {FILLS(EXTENT_MESSAGE, 1, 1)}},
    [SYS_sendmsg] = {ORDER_DESCRIPTOR, false, {TAKES(EXTENT_MESSAGE, 1, 1)}},
    [SYS_getdents64] = {ORDER_DESCRIPTOR, false, {FILLS(EXTENT_RESULT, 1, 1)}},
    [SYS_epoll_wait] = {ORDER_DESCRIPTOR, false, {FILLS(EXTENT_RESULT, 1, sizeof(struct epoll_event))}},
    [SYS_epoll_pwait] = {ORDER_DESCRIPTOR, false, {FILLS(EXTENT_RESULT, 1, sizeof(struct epoll_event))}},
    [SYS_lseek] = ON_DESCRIPTOR,
    [SYS_close] = ON_DESCRIPTOR,
    [SYS_ioctl] = ON_DESCRIPTOR,
    [SYS_fcntl] = ON_DESCRIPTOR,
    [SYS_poll] = {ORDER_GLOBAL, false, {{EXTENT_ARGUMENT, TOUCH_READ | TOUCH_WRITE, 0, sizeof(struct pollfd)}}},
    [SYS_ppoll] = {ORDER_GLOBAL, false, {{EXTENT_ARGUMENT, TOUCH_READ | TOUCH_WRITE, 0, sizeof(struct pollfd)}}},
    [SYS_open] = {ORDER_GLOBAL, false, {PATH(0)}},
    [SYS_openat] = {ORDER_GLOBAL, false, {PATH(1)}},
    [SYS_pipe] = {ORDER_GLOBAL, false, {FILLS(EXTENT_FIXED, 0, sizeof(int[2]))}},
    [SYS_pipe2] = {ORDER_GLOBAL, false, {FILLS(EXTENT_FIXED, 0, sizeof(int[2]))}},
    [SYS_wait4] = {ORDER_GLOBAL, false, {FILLS(EXTENT_FIXED, 1, sizeof(int))}},
    [SYS_access] = {ORDER_NONE, false, {PATH(0)}},
    [SYS_stat] = {ORDER_NONE, false, {PATH(0), FILLS(EXTENT_FIXED, 1, sizeof(struct stat))}},
    [SYS_lstat] = {ORDER_NONE, false, {PATH(0), FILLS(EXTENT_FIXED, 1, sizeof(struct stat))}},
    [SYS_fstat] = {ORDER_NONE, false, {FILLS(EXTENT_FIXED, 1, sizeof(struct stat))}},
    [SYS_newfstatat] = {ORDER_NONE, false, {PATH(1), FILLS(EXTENT_FIXED, 2, sizeof(struct stat))}},
    [SYS_statx] = {ORDER_NONE, false, {PATH(1), FILLS(EXTENT_FIXED, 4, sizeof(struct statx))}},
    [SYS_readlink] = {ORDER_NONE, false, {PATH(0), FILLS(EXTENT_RESULT, 1, 1)}},
    [SYS_getcwd] = {ORDER_NONE, true, {FILLS(EXTENT_RESULT, 0, 1)}},
    [SYS_getrandom] = {ORDER_NONE, false, {FILLS(EXTENT_RESULT, 0, 1)}},
    [SYS_clock_gettime] = {ORDER_NONE, true, {FILLS(EXTENT_FIXED, 1, sizeof(struct timespec))}},
    [SYS_gettimeofday] = {ORDER_NONE, true, {FILLS(EXTENT_FIXED, 0, sizeof(struct timeval))}},
    [SYS_getrusage] = {ORDER_NONE, true, {FILLS(EXTENT_FIXED, 1, sizeof(struct rusage))}},
    [SYS_mmap] = QUICK,
    [SYS_munmap] = QUICK,
    [SYS_mremap] = QUICK,
    [SYS_mprotect] = QUICK,
    [SYS_madvise] = QUICK,
    [SYS_brk] = QUICK,
    [SYS_getpid] = QUICK,
    [SYS_gettid] = QUICK,
    [SYS_rt_sigprocmask] = QUICK,
    [SYS_rt_sigreturn] = QUICK,
    [SYS_exit] = QUICK,
    [SYS_exit_group] = QUICK,
    [SYS_futex] = HARMLESS,
    [SYS_sched_yield] = HARMLESS,
    [SYS_nanosleep] = HARMLESS,
    [SYS_clock_nanosleep] = HARMLESS,
};

static const Effect *effect_of(long number)
{
    static const Effect unlisted;
    return (size_t)number < sizeof effects / sizeof *effects ? &effects[number] : &unlisted;
}

bool kernel_call_needs_turn(const SystemCall *call)
{
    uint64_t flags = call->args[0];
    if (call->number == SYS_clone || (call->number == SYS_clone3 && program_read(&flags, call->args[0], sizeof flags)))
        return !(flags & CLONE_VM);
    return call->number == SYS_fork || effect_of(call->number)->is_quick;
}

static void touch_vector(ToolThread *me, SiteId site, uint64_t addr, uint64_t count, uint64_t bytes, Touch touch)
{
    struct iovec part;
    for (; count > 0 && bytes > 0 && program_read(&part, addr, sizeof part); count--, addr += sizeof part) {
        uint64_t used = MIN(part.iov_len, bytes);
        touch_range(me, site, (Range){addr, addr + sizeof part}, TOUCH_READ);
        touch_range(me, site, (Range){(uintptr_t)part.iov_base, (uintptr_t)part.iov_base + used}, touch);
        bytes -= used;
    }
}

/* The kernel has read it, but another thread may have unmapped it since. */
static uint64_t text_bytes(uint64_t addr)
{
    uint64_t end = addr;
    do {
        if ((end == addr || end % KERNEL_PAGE_BYTES == 0) &&
            !program_can_read(end & -sizeof(uint64_t), sizeof(uint64_t)))
            break;
    } while (*(const char *)end++);
    return end - addr;
}

static void touch_buffer(ToolThread *me, SiteId site, const Buffer *buffer, const SystemCall *call, uint64_t result)
{
    uint64_t addr = call->args[buffer->argument];
    uint64_t items = buffer->extent == EXTENT_FIXED ? 1 : result;
    struct msghdr message;
    if (buffer->extent == EXTENT_NONE || !addr)
        return;
    if (buffer->extent == EXTENT_ARGUMENT || buffer->extent == EXTENT_TEXT)
        items = buffer->extent == EXTENT_TEXT ? text_bytes(addr) : (uint32_t)call->args[buffer->argument + 1];
    if (buffer->extent == EXTENT_VECTOR)
        touch_vector(me, site, addr, (uint32_t)call->args[buffer->argument + 1], result, buffer->touch);
    else if (buffer->extent != EXTENT_MESSAGE)
        touch_range(me, site, (Range){addr, addr + items * buffer->item_bytes}, buffer->touch);
    else if (program_read(&message, addr, sizeof message))
        touch_vector(me, site, (uintptr_t)message.msg_iov, message.msg_iovlen, result, buffer->touch);
}

static void note_mapping(ToolThread *me, SiteId site, const SystemCall *call, uint64_t addr)
{
    const uint64_t *args = call->args;
    Range given = {args[0], args[0] + args[1]};
    if (call->number == SYS_mmap) {
        shadow_forget((Range){addr, addr + args[1]});
        if (site && !me->frame->is_silent && args[3] & MAP_ANONYMOUS)
            heap_blocks_add((Range){addr, addr + args[1]}, site);
    } else if (call->number == SYS_munmap || (call->number == SYS_madvise && args[2] == MADV_DONTNEED)) {
        shadow_forget(given);
    } else if (call->number == SYS_mremap && addr != args[0] && !me->frame->is_silent) {
        uint64_t kept_bytes = MIN(args[1], args[2]);
        touch_range(me, site, (Range){args[0], args[0] + kept_bytes}, TOUCH_READ);
        shadow_forget(given);
        shadow_forget((Range){addr, addr + args[2]});
        touch_range(me, site, (Range){addr, addr + kept_bytes}, TOUCH_WRITE);
    }
}

void kernel_note_call(ToolThread *me, const SystemCall *call, long result)
{
    const Effect *effect = effect_of(call->number);
    SiteId site = frame_site_of_call(me->frame);
    uint64_t state_addr = KERNEL_STATE_ADDR + (effect->order == ORDER_DESCRIPTOR ? (uint32_t)(call->args[0] + 1) : 0);
    if (effect->order != ORDER_NONE && result != -ENOSYS)
        touch_range(me, site, (Range){state_addr, state_addr + 1}, TOUCH_READ | TOUCH_WRITE);
    if (kernel_result_is_error(result))
        return;
    for (size_t i = 0; i < sizeof effect->buffers / sizeof *effect->buffers; i++)
        touch_buffer(me, site, &effect->buffers[i], call, (uint64_t)result);
    note_mapping(me, site, call, (uint64_t)result);
}
