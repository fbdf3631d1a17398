/* Stops single threads with ptrace, and lets them go as they were.
 *
 * A thread is attached only from a request until its release, and past that only to see a restarted wait out or as an
 * escort. Stops are peeked at and never consumed, so that a signal in delivery is not lost if sonde dies. SIGCHLD must
 * be blocked. The tracer owns its tracees. Use it from one thread. */
#pragma once

#include "target/interrupted_call.h"

#include <signal.h>

typedef struct Tracer Tracer;

/* The parts of a ptrace stop's status. */
enum {
    SYSCALL_STOP = SIGTRAP | 0x80,
    EVENT_SHIFT = 8,
    SIGNAL_MASK = 0xff,
};

/* A tracer has to collect a thread's end before its parent can, unless it is the parent, whose job that is. */
void traced_end_pass_on(pid_t pid, pid_t tid);

typedef enum {
    TRACEE_RUNNING,
    TRACEE_STOPPED,
    TRACEE_GONE, /* ended, or detached */
} TraceeState;

typedef struct {
    Tracer *tracer;
    Process *process;
    Thread thread;
    TraceeState state;
    CpuState cpu;
    int signal;            /* that it stopped to take, and gets when it goes on */
    bool is_group_stopped; /* by job control, which outlasts our stop */
    unsigned claims;
    TimedWait wait;
    bool is_escort;
    bool is_interrupted; /* a stop has been asked for and has not come yet */
} Tracee;

Tracer *tracer_new(void);
void tracer_free(Tracer *tracer);

/* Lets go of every thread that is still attached, as freeing does too. */
void tracer_leave(Tracer *tracer);

/* Asks the thread to stop, and returns at once. Each request needs one release, whether or not the stop came. */
Tracee *tracer_request(Tracer *tracer, Process *process, Thread thread, GError **error);
void tracee_release(Tracee *tracee);

/* Call it before stopping one thread alone, and tracer_service() after releasing that.
 *
 * The kernel drops an ignored signal at once, unless the thread that it is aimed at is traced. If that one is stopped
 * too, another is woken for the signal, and a wait like epoll_wait fails. So each thread that is in such a call is
 * traced until the call ends, and the call is mended like any other. */
void tracer_escort(Tracer *tracer, Process *process, pid_t stopped_tid);

/* Whether it has stopped or gone by now. */
bool tracee_poll(Tracee *tracee);
/* Waits for that, until the deadline. Spinning spares a wake-up, but only helps where the thread has another CPU. */
bool tracee_await(Tracee *tracee, int64_t deadline_ns, bool may_spin);

/* Attends to threads that nobody holds, and returns when it next has to. Call it after each SIGCHLD too. */
int64_t tracer_service(Tracer *tracer);

bool tracee_set_cpu(Tracee *tracee, const CpuState *cpu, GError **error);

/* Runs a stopped thread until it enters or leaves a system call. Signals on the way are delivered. */
bool tracee_run_to_syscall(Tracee *tracee, GError **error);
/* From there to a stop like that of a request, without running any of its instructions. */
bool tracee_settle(Tracee *tracee, GError **error);
/* Lets go of a thread that is entering a system call, which must not run traced. It still needs its release. */
void tracee_detach(Tracee *tracee);
