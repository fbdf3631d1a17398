/* What the system calls that take long, or block, are for. */
#pragma once

#include <stdbool.h>

typedef enum {
    SYSCALL_OTHER,
    SYSCALL_READ,          /* a descriptor, a buffer and its size */
    SYSCALL_WRITE,         /* the same */
    SYSCALL_READ_PARTS,    /* a descriptor, and no size in a register */
    SYSCALL_WRITE_PARTS,   /* the same */
    SYSCALL_ON_DESCRIPTOR, /* other I/O, with the descriptor first */
    SYSCALL_ON_PATH,       /* with the path first */
    SYSCALL_ON_PATH_AT,    /* with the path second */
    SYSCALL_ON_STORAGE,    /* that names no one file */
    SYSCALL_FUTEX,
    SYSCALL_FILE_LOCK,
    SYSCALL_SEMAPHORE,
    SYSCALL_SLEEP,
    SYSCALL_POLL,
    SYSCALL_SELECT,
    SYSCALL_EVENTS,
    SYSCALL_CHILD,
} SyscallKind;

SyscallKind syscall_kind_of_number(long number);

/* By the name of its wrapper, for samples that don't show the number. */
SyscallKind syscall_kind_of_wrapper(const char *name);

static inline bool syscall_kind_is_io(SyscallKind kind)
{
    return kind >= SYSCALL_READ && kind <= SYSCALL_ON_STORAGE;
}
