/* A launched command or a running process, and all its descendants. There is one at a time, and it belongs to the
 * thread that made it. */
#pragma once

#include "target/tracer.h"

typedef struct Target Target;

/* Forks, but the command doesn't run until it is started; freeing the target before then ends the child.
 * From here on SIGCHLD and the signals that ask a program to end are blocked, in threads started later too. */
Target *target_launch(char **argv, GError **error);

/* Changes nothing in the process, and blocks the same signals. Fails if a debugger or another sonde has it.
 * While no CPU is idle, sonde takes only `cpu_share` of one to get to know the process. */
Target *target_attach(pid_t id, double cpu_share, GError **error);

/* Lets go of every thread for good. What sonde has left to do keeps to that share, if the target is still at work. */
void target_leave(Target *target);

void target_free(Target *target);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Target, target_free)

/* Takes the user's word that seccomp filters which sonde can't read allow what probes need. */
void target_trust_seccomp(Target *target);

/* Lets a launched command run. Usage counts from here. */
bool target_start(Target *target, GError **error);
/* Starts a launched command, and holds it before its first instruction. `held` is NULL for a program that can't be
 * traced unharmed. */
bool target_start_held(Target *target, Tracee **held, GError **error);
/* Runs a held thread that is about to call exec through that call. True if it is now held in a new image. */
bool target_follow_exec(Target *target, Tracee *tracee);

bool target_is_attached(const Target *target);
pid_t target_pid(const Target *target);
const char *target_path(const Target *target);
Tracer *target_tracer(const Target *target);
ModuleCache *target_modules(const Target *target);

/* Looks for processes and threads that have come or gone, as often as that is cheap; or at once. */
void target_survey(Target *target);
void target_survey_now(Target *target);
/* For a long stay: surveys come no oftener than this, and the end of an attached process may go unseen for a whole
 * sleep. 0 undoes that. */
void target_set_patience(Target *target, int64_t patience_ns);
/* The live processes as of the last survey, and how often that set has changed. */
const GPtrArray *target_processes(const Target *target);
unsigned target_changes(const Target *target);

/* How often their threads have been listed. */
unsigned target_listings(const Target *target);
Process *target_find_process(const Target *target, pid_t pid);
Process *target_main_process(const Target *target);

/* As of the last survey: whether sonde has a CPU to itself. */
bool target_leaves_cpu_idle(const Target *target);
unsigned target_cpu_count(const Target *target);
/* How often its most burdened thread has lately waited for a switch of threads. */
double target_switches_per_ns(const Target *target);

/* Sleeps until the deadline, a stop of a thread, or input on `fd` (-1 for none). Passes on signals meant for the
 * command. False once the target is over. */
bool target_sleep(Target *target, int64_t deadline_ns, int fd);
typedef enum {
    TARGET_GOES_ON,
    TARGET_EXITED,      /* the launched command itself; or, when attached, every process */
    TARGET_INTERRUPTED, /* a signal has asked sonde to detach */
} TargetEnd;

TargetEnd target_end(const Target *target);

enum {
    STATUS_SIGNAL_BASE = 128
};

/* Waits for a launched command's end and returns its status as a shell gives it. 0 at once when attached. */
int target_wait(Target *target);

typedef struct {
    int64_t user_ns;
    int64_t system_ns;
    unsigned processes;
    unsigned threads;
} TargetUsage;

/* For a thread that came and went between surveys. */
void target_note_thread(Target *target, pid_t pid, pid_t tid);
/* For a launch, time is that of the processes that have ended; processes and threads are those that were seen. */
TargetUsage target_usage(const Target *target);
/* The CPU time of the live processes and of the children that they have waited for, in the kernel's steps of 10 ms. */
int64_t target_read_cpu_ns(const Target *target);
