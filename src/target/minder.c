#include "target/minder.h"

#include "arch/x86_64/cpu_state.h"
#include "base/clock.h"
#include "base/kernel.h"
#include "base/scoped.h"

#include <sys/prctl.h>

#define MINDER_NAME "sonde-minder"
#define FIRST_LOOK_NS (10 * MILLISECONDS)
#define LONGEST_LOOK_NS (1 * SECONDS)
#define LONGEST_TICK_NS (10 * MILLISECONDS) /* in which a socket's timeout is counted */

MindedWait minded_wait_of(const Tracee *tracee)
{
    pid_t tid = tracee->thread.tid;
    return (MindedWait){tracee->process, tid, tracee->wait, procfs_count_sleeps(tracee->process->pid, tid) + 1,
                        clock_now_ns() + tracee->wait.timeout_ns - LONGEST_TICK_NS};
}

/* After any further sleep it is in a new wait, even at the same place. A stop counts as a sleep. */
static bool still_waits(const MindedWait *minded, unsigned stops)
{
    return procfs_count_sleeps(minded->process->pid, minded->tid) <= minded->sleeps + stops &&
           clock_now_ns() < minded->own_end_ns;
}

static void end_wait(const MindedWait *minded)
{
    Tracer *tracer = tracer_new();
    Tracee *tracee = tracer_request(tracer, minded->process, (Thread){.tid = minded->tid}, NULL);
    if (tracee) {
        tracee_await(tracee, NEVER, false);
        CpuState cpu = tracee->cpu;
        if (tracee->state == TRACEE_STOPPED && kernel_will_restart(cpu_syscall_result(&cpu)) &&
            timed_wait_is_at(&minded->wait, &cpu) && still_waits(minded, 1)) {
            cpu_set_syscall_result(&cpu, minded->wait.timeout_result);
            tracee_set_cpu(tracee, &cpu, NULL);
        }
        tracee->wait.deadline_ns = 0;
        tracee_release(tracee);
    }
    tracer_free(tracer);
}

static G_NORETURN void mind(GArray *waits)
{
    /* Whoever waits for sonde's pipes, claims or process group must not wait for this process. */
    closefrom(0);
    setsid();
    prctl(PR_SET_NAME, MINDER_NAME);
    sigset_t only_child;
    sigemptyset(&only_child);
    sigaddset(&only_child, SIGCHLD);
    sigprocmask(SIG_SETMASK, &only_child, NULL);
    for (int64_t period_ns = FIRST_LOOK_NS; waits->len > 0; period_ns = MIN(2 * period_ns, LONGEST_LOOK_NS)) {
        int64_t next_ns = clock_now_ns() + period_ns;
        for (guint i = waits->len; i-- > 0;) {
            const MindedWait *minded = &g_array_index(waits, MindedWait, i);
            bool is_on = still_waits(minded, 0);
            bool is_due = clock_now_ns() >= minded->wait.deadline_ns;
            if (is_on && is_due)
                end_wait(minded);
            if (is_on && !is_due)
                next_ns = MIN(next_ns, minded->wait.deadline_ns);
            else
                g_array_remove_index_fast(waits, i);
        }
        struct timespec next = timespec_from_ns(next_ns);
        if (waits->len > 0)
            clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &next, NULL);
    }
    _exit(0);
}

void minder_start(GArray *waits)
{
    if (waits->len == 0 || fork() != 0)
        return;
    EACH_ITEM (MindedWait, minded, waits)
        minded->process->memory_fd = -1;
    mind(waits);
}

bool minder_holds(pid_t pid, pid_t tid)
{
    pid_t tracer = procfs_tracer(pid, tid);
    TaskStat stat;
    return tracer && procfs_stat(tracer, tracer, &stat) && g_str_equal(stat.name, MINDER_NAME);
}
