/* Who is at the other end of one of a process's sockets. */
#pragma once

#include "target/process.h"

typedef struct {
    char *name;       /* the peer; for a connection that was accepted, the address that it came in at. May be NULL */
    bool is_accepted; /* judged by the ports, for the Internet's sockets */
} SocketEnd;

/* Through a copy of the descriptor, which a container's filter may forbid. Failure leaves errno. */
bool socket_ask(const Process *process, int fd, SocketEnd *end);

/* Through the kernel's tables of all sockets, which takes several milliseconds. */
bool socket_look_up(const Process *process, uint64_t inode, SocketEnd *end);
