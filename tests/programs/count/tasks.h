/* Threads, children, handlers and timers, for programs that have no use for their errors. */
#pragma once

#include "../program.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    PAGE_BYTES = 4096
};

typedef void Handler(int number, siginfo_t *info, void *context);

INLINED pthread_t thread_start(void *(*function)(void *), void *argument)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, function, argument) == 0);
    return thread;
}

INLINED void *thread_join(pthread_t thread)
{
    void *result = NULL;
    CHECK(pthread_join(thread, &result) == 0);
    return result;
}

INLINED void await_exit(pid_t child, int expected)
{
    int status = 0;
    CHECK(child > 0 && waitpid(child, &status, 0) == child);
    CHECK(WIFEXITED(status) && WEXITSTATUS(status) == expected);
}

INLINED void handle(int number, Handler *handler, int flags)
{
    CHECK(sigaction(number, &(struct sigaction){.sa_sigaction = handler, .sa_flags = SA_SIGINFO | flags}, NULL) == 0);
}

INLINED greg_t *registers_of(void *context)
{
    return ((ucontext_t *)context)->uc_mcontext.gregs;
}

/* Sends SIGALRM at 10 kHz. Handlers stop it after so many ticks, so that a slow machine can't starve the program. */
INLINED void set_ticking(bool on)
{
    struct timeval period = {.tv_usec = on ? 100 : 0};
    CHECK(setitimer(ITIMER_REAL, &(struct itimerval){period, period}, NULL) == 0);
}

INLINED void report_instructions(const char *function, long instructions)
{
    printf("instructions %s %ld\n", function, instructions);
}
