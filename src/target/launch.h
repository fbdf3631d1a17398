/* The child that becomes the command, from its fork to its end. */
#pragma once

#include "base/error.h"
#include "target/bystander.h"

typedef struct {
    pid_t pid;
    char *path;
    int channel_fd; /* a byte lets the child execute; it answers with errno, or by closing */
    int signal_fd;
    Bystander bystander;
} Launch;

bool launch_fork(Launch *launch, char **argv, GError **error);
void launch_release(const Launch *launch);
bool launch_await_exec(Launch *launch, GError **error);
/* Reads the signals that have come. Those that reached only sonde go on to the command. */
void launch_forward_signals(const Launch *launch);
void launch_clear(Launch *launch);
