/* What a function's name and module say about the waits below it. A futex or an epoll_wait looks the same whether a
 * thread waits for a lock, a barrier or work, and an unmodified program offers nothing else to tell them apart by. */
#pragma once

typedef enum {
    ROLE_STANDARD_LIBRARY = 1 << 0, /* of C++, Rust or Go, which is compiled into the program */
    ROLE_LIBC = 1 << 1,             /* in a static program */
    ROLE_OPENMP = 1 << 2,
    ROLE_MPI = 1 << 3,
    ROLE_OF_LOCKS = 1 << 4,   /* has to do with locks */
    ROLE_TAKES_LOCK = 1 << 5, /* or some other resource, and doesn't hold it yet */
    ROLE_CONDITION = 1 << 6,  /* a condition variable or a semaphore */
    ROLE_BARRIER = 1 << 7,
    ROLE_JOIN = 1 << 8,
    ROLE_WAITS = 1 << 9,
    ROLE_SPINS = 1 << 10,
    ROLE_HOSTS_CLOSURE = 1 << 11, /* the body of a thread or a lambda may be inlined into it */
    ROLE_CXX_LIBRARY = 1 << 12,   /* whose work is its caller's, as libc's is */
} Role;

/* A set of Role. `module` is a base name. */
unsigned roles_of(const char *name, const char *module);
