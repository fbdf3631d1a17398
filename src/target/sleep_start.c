/* The scheduler shows when a thread last ran, by a clock that each CPU has for itself and that stands still during
 * interrupts. Sonde visits the CPU to see what that clock shows now. */
#include "target/sleep_start.h"

#include "base/clock.h"
#include "base/scoped.h"
#include "target/interrupted_call.h"

#include <sched.h>

enum {
    POOL_THREADS = 32,    /* from which it matters to a stop who has long been asleep */
    DRIFT_DIVISOR = 2000, /* NTP may run the monotonic clock this much off the scheduler's */
};

/* 0 where the kernel doesn't tell. */
static int64_t last_run_ns(pid_t pid, pid_t tid)
{
    g_autofree char *text = procfs_read(pid, tid, "sched");
    const char *label = text ? strstr(text, "\nse.exec_start") : NULL;
    const char *colon = label ? strchr(label, ':') : NULL;
    return colon ? (int64_t)(g_ascii_strtod(colon + 1, NULL) * MILLISECONDS) : 0;
}

/* How far the monotonic clock is ahead of that CPU's, at most; or NEVER. */
static int64_t measure_lead_ns(int cpu)
{
    cpu_set_t usual;
    cpu_set_t there;
    CPU_ZERO(&there);
    CPU_SET(cpu, &there);
    if (sched_getaffinity(0, sizeof usual, &usual) != 0 || sched_setaffinity(0, sizeof there, &there) != 0)
        return NEVER;
    clock_read_ns(CLOCK_THREAD_CPUTIME_ID); /* brings the scheduler's record of us up to date */
    int64_t its_ns = last_run_ns(getpid(), gettid());
    int64_t now_ns = clock_now_ns();
    sched_setaffinity(0, sizeof usual, &usual);
    return its_ns ? now_ns - its_ns : NEVER;
}

static bool is_worth_finding(const Process *process, const Thread *thread)
{
    TaskCall call;
    return process->threads->len >= POOL_THREADS ||
           (procfs_call(process->pid, thread->tid, &call) && call_is_fragile(process, &call));
}

static void find_start(const Process *process, Thread *thread, int64_t leads_ns[CPU_SETSIZE])
{
    TaskStat stat;
    if (!thread->sleep.since_ns || !is_worth_finding(process, thread) ||
        !procfs_stat(process->pid, thread->tid, &stat) || stat.cpu >= CPU_SETSIZE)
        return;
    int64_t ran_ns = last_run_ns(process->pid, thread->tid);
    leads_ns[stat.cpu] = leads_ns[stat.cpu] ?: measure_lead_ns(stat.cpu);
    if (!ran_ns || leads_ns[stat.cpu] == NEVER)
        return;
    int64_t age_ns = MAX(thread->sleep.since_ns - (ran_ns + leads_ns[stat.cpu]), 0);
    thread->sleep.since_ns = MAX(thread->sleep.since_ns - age_ns + age_ns / DRIFT_DIVISOR, 1);
}

void sleep_starts_find(const GPtrArray *processes)
{
    int64_t leads_ns[CPU_SETSIZE] = {0};
    EACH_POINTER (Process, process, processes)
        EACH_ITEM (Thread, thread, process->threads)
            find_start(process, thread, leads_ns);
}
