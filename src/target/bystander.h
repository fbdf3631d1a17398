/* Tells a signal that was sent to sonde's whole process group, and so reached the command by itself, from one that was
 * sent to sonde alone. The kernel doesn't say which it was, so an idle child in the group is asked if it got it too. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

typedef struct {
    pid_t pid;
    int channel_fd;
} Bystander;

/* The signals in question must be blocked already. If it can't be started, it has got none. */
Bystander bystander_start(void);
void bystander_stop(Bystander *bystander);

/* Ask about each signal once, as the answer uses it up. */
bool bystander_got_signal(const Bystander *bystander, int number);
