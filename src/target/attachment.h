/* Sonde's stay with a process that it didn't start, until the time is up or the user has had enough. */
#pragma once

#include "base/error.h"

#include <sys/types.h>

typedef struct {
    pid_t pid;
    char *path;
    int signal_fd;
    double cpu_share; /* that sonde may take while no CPU is idle */
} Attachment;

/* A thread's id stands for its process. Nothing is done to it yet. */
bool attachment_open(Attachment *attachment, pid_t id, double cpu_share, GError **error);

/* Reads the signals that have come, and returns whether one of them asks sonde to leave. */
bool attachment_is_interrupted(const Attachment *attachment);

/* Starts the pacer, which a signal that asks sonde to leave cuts short. */
void attachment_pace(const Attachment *attachment);

void attachment_clear(Attachment *attachment);
