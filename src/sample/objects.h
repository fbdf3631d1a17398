/* Names what a thread is waiting for: a file, a peer, a lock or some memory. Use it from one thread.
 *
 * A perf sample is read some milliseconds late. A descriptor that was closed by then has no name, and one that was
 * closed and opened again has that of its new file. */
#pragma once

#include "session/session.h"

typedef struct Objects Objects;

typedef enum {
    CHANNEL_DATA,   /* a file, a pipe or a socket */
    CHANNEL_EVENTS, /* a terminal, or a descriptor on which the kernel announces something */
    CHANNEL_TIMER,
} ChannelKind;

typedef struct {
    ChannelKind kind;
    ObjectId object;
} Channel;

Objects *objects_new(Session *session);
void objects_free(Objects *objects);

Channel objects_of_descriptor(Objects *objects, pid_t pid, int fd);

/* These need a process that is still there, and give 0 otherwise. */
ObjectId objects_of_path(Objects *objects, pid_t pid, uint64_t path_addr);
ObjectId objects_of_futex(Objects *objects, pid_t pid, uint64_t addr, ObjectKind kind);
ObjectId objects_of_memory(Objects *objects, pid_t pid, uint64_t addr);
