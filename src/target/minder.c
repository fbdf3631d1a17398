#include "target/minder.h"

#include "base/clock.h"
#include "base/scoped.h"

#include <sys/prctl.h>

#define FIRST_LOOK_NS (10 * MILLISECONDS)
#define LONGEST_LOOK_NS (1 * SECONDS)
#define SETTLING_NS (100 * MILLISECONDS)

/* A thread whose count of slices has moved has been woken, and any wait that it is in now is a new one. */
static bool still_waits(const Tracee *tracee)
{
    TaskTimes times;
    return procfs_times(tracee->process->pid, tracee->thread.tid, &times) &&
           times.slices == tracee->thread.sleep.slices;
}

static void await_sleep(Tracee *tracee)
{
    int64_t give_up_ns = clock_now_ns() + SETTLING_NS;
    tracee->thread.sleep = (Sleep){0};
    process_note_sleep(tracee->process, &tracee->thread);
    while (!tracee->thread.sleep.since_ns && clock_now_ns() < give_up_ns) {
        g_usleep(100);
        process_note_sleep(tracee->process, &tracee->thread);
    }
}

static void end_wait(const Tracee *detached)
{
    Tracer *tracer = tracer_new();
    Tracee *tracee = tracer_request(tracer, detached->process, detached->thread, NULL);
    if (tracee) {
        tracee->wait = detached->wait;
        tracee_await(tracee, NEVER, false);
        tracee->wait.deadline_ns = 0;
        tracee_release(tracee);
    }
    tracer_free(tracer);
}

static G_NORETURN void mind(GArray *tracees)
{
    /* Whoever waits for sonde's pipes, claims or process group must not wait for this process. */
    closefrom(0);
    setsid();
    prctl(PR_SET_NAME, "sonde-minder");
    sigset_t only_child;
    sigemptyset(&only_child);
    sigaddset(&only_child, SIGCHLD);
    sigprocmask(SIG_SETMASK, &only_child, NULL);
    for (int64_t period_ns = FIRST_LOOK_NS; tracees->len > 0; period_ns = MIN(2 * period_ns, LONGEST_LOOK_NS)) {
        int64_t next_ns = clock_now_ns() + period_ns;
        for (guint i = tracees->len; i-- > 0;) {
            const Tracee *tracee = &g_array_index(tracees, Tracee, i);
            bool waits = still_waits(tracee);
            bool is_due = clock_now_ns() >= tracee->wait.deadline_ns;
            if (waits && is_due)
                end_wait(tracee);
            if (waits && !is_due)
                next_ns = MIN(next_ns, tracee->wait.deadline_ns);
            else
                g_array_remove_index_fast(tracees, i);
        }
        struct timespec next = timespec_from_ns(next_ns);
        if (tracees->len > 0)
            clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &next, NULL);
    }
    _exit(0);
}

void minder_start(GArray *tracees)
{
    EACH_ITEM (Tracee, tracee, tracees)
        await_sleep(tracee);
    if (tracees->len == 0 || fork() != 0)
        return;
    EACH_ITEM (Tracee, tracee, tracees)
        tracee->process->memory_fd = -1;
    mind(tracees);
}
