/* Facts of the Linux kernel that no user header states. */
#pragma once

#include <stdbool.h>

/* Results that only a tracer sees, from include/linux/errno.h. The kernel turns them into a restart or EINTR. */
enum {
    ERESTARTSYS = 512,
    ERESTARTNOINTR = 513,
    ERESTARTNOHAND = 514, /* restart, unless a signal handler runs first */
    ERESTART_RESTARTBLOCK = 516,
};

enum {
    KERNEL_PAGE_BYTES = 4096, /* the least; AArch64's may be larger */
    KERNEL_MAX_ERRNO = 4095
};

static inline bool kernel_will_restart(long result)
{
    return result == -ERESTARTSYS || result == -ERESTARTNOINTR || result == -ERESTARTNOHAND ||
           result == -ERESTART_RESTARTBLOCK;
}

static inline bool kernel_result_is_error(long result)
{
    return result < 0 && result >= -KERNEL_MAX_ERRNO;
}
