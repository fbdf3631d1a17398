/* The arguments that the kernel has laid out for a program that has run nothing yet. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Gives a stopped tracee one more, after its name. /proc goes on showing those that it was started with. */
bool first_stack_insert_argument(pid_t pid, const char *argument);
