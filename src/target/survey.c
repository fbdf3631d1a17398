/* Keeps up with the processes and threads of a target. */
#include "base/clock.h"
#include "base/scoped.h"
#include "budget/ledger.h"
#include "target/claim.h"
#include "target/sleep_start.h"
#include "target/target_private.h"

#include <sys/resource.h>
#include <sys/wait.h>

enum {
    /* Listings take at most this fraction of the time, and less of it when the target pays. */
    SURVEY_DUTY_DIVISOR = 50,
    CROWDED_SURVEY_DUTY_DIVISOR = 1000,
    MANY_THREADS = 64,
};

#define SLEEP_CHECK_PERIOD_NS (20 * MILLISECONDS)
/* Listings may save up this much CPU time, so that a wrapper's fork and exec don't go unseen for a long turn. */
#define LISTING_SAVINGS_NS (2 * MILLISECONDS)
#define LONGEST_BIRTH_NS (1 * SECONDS) /* from when a pid is given out until its task shows */

/* After a sleep every file in /proc is cold, and costs 10 us or more. */
#define CROWDED_SURVEY_REST_NS (10 * MILLISECONDS)
#define CROWDED_REST_PER_PROCESS_NS (2 * MILLISECONDS)

void survey_reap(Target *target, pid_t pid)
{
    /* Look first: a wait would also consume a ptrace stop. */
    siginfo_t info = {0};
    waitid(P_PID, (id_t)pid, &info, WEXITED | WNOHANG | WNOWAIT);
    int status;
    struct rusage usage;
    if (!info.si_pid || info.si_code == CLD_TRAPPED || wait4(pid, &status, WNOHANG, &usage) != pid)
        return;
    target->usage.user_ns += timeval_to_ns(usage.ru_utime);
    target->usage.system_ns += timeval_to_ns(usage.ru_stime);
    if (pid != target->pid)
        return;
    target->status = WIFSIGNALED(status) ? STATUS_SIGNAL_BASE + WTERMSIG(status) : WEXITSTATUS(status);
    target->end = TARGET_EXITED;
}

/* Sonde is itself a descendant of a shell that it is attached to. */
void survey_add_process(Target *target, pid_t pid)
{
    Process *process = pid == getpid() || target_find_process(target, pid) ? NULL : process_open(pid, target->modules);
    if (!process)
        return;
    process->trusts_seccomp = target->trusts_seccomp;
    claim_take(process);
    g_ptr_array_add(target->processes, process);
    target_note_thread(target, pid, pid);
    target->changes++;
}

bool survey_drop_gone_processes(Target *target)
{
    guint before = target->processes->len;
    for (guint i = before; i-- > 0;)
        if (!process_check_alive(g_ptr_array_index(target->processes, i)))
            g_ptr_array_add(target->dropped, g_ptr_array_steal_index(target->processes, i));
    target->changes += before - target->processes->len;
    return target->processes->len < before;
}

/* The orphans of a launched command are sonde's own children. */
static void add_own_children(Target *target)
{
    g_autoptr(GArray) pids = g_array_new(FALSE, FALSE, sizeof(pid_t));
    g_array_append_val(pids, target->pid);
    procfs_list_children(getpid(), getpid(), pids);
    EACH_ITEM (pid_t, pid, pids) {
        if (*pid == target->launch->bystander.pid)
            continue;
        if (*pid != target->pid)
            survey_reap(target, *pid);
        if (*pid != target->pid || target->end == TARGET_GOES_ON)
            survey_add_process(target, *pid);
    }
    g_ptr_array_set_size(target->dropped, 0);
}

static void add_new_images(Target *target)
{
    for (guint i = target->dropped->len; i-- > 0;) {
        const Process *old = g_ptr_array_index(target->dropped, i);
        TaskStat stat;
        bool lives_on =
            procfs_stat(old->pid, old->pid, &stat) && stat.started_ns == old->started_ns && !task_has_ended(&stat);
        if (lives_on)
            survey_add_process(target, old->pid);
        if (!lives_on || target_find_process(target, old->pid))
            g_ptr_array_remove_index_fast(target->dropped, i);
    }
}

/* Children are listed thread by thread. With many threads it is cheaper to try the pids that are new to the machine. */
static bool list_children_among_new_pids(Target *target, const Process *process, GArray *pids)
{
    if (process->threads->len < MANY_THREADS || !process->listed_to_pid)
        return false;
    load_read_runnable(&target->load);
    long count = target->load.newest_pid - process->listed_to_pid;
    if (count < 0 || count > process->threads->len)
        return false;
    for (pid_t pid = process->listed_to_pid + 1; pid <= target->load.newest_pid; pid++) {
        g_autofree char *status = procfs_read(pid, pid, "status");
        if ((pid_t)procfs_status_number(status, "PPid", 10) == process->pid &&
            (pid_t)procfs_status_number(status, "Tgid", 10) == pid)
            g_array_append_val(pids, pid);
    }
    return true;
}

/* Returns a pid up to which every task of the machine shows by now. */
static pid_t find_settled_pid(Target *target)
{
    int64_t now_ns = clock_now_ns();
    if (!target->settling_ns) {
        load_read_runnable(&target->load);
        target->settling_pid = MAX((pid_t)target->load.newest_pid - MANY_THREADS, 1);
    }
    if (now_ns - target->settling_ns >= LONGEST_BIRTH_NS) {
        target->settled_pid = target->settling_pid;
        target->settling_pid = (pid_t)target->load.newest_pid;
        target->settling_ns = now_ns;
    }
    return target->settled_pid;
}

static void list_processes(Target *target)
{
    target->listings++;
    /* A child that was dropped at its exec has an old pid. */
    bool are_old_pids_known = target->dropped->len == 0;
    pid_t settled_pid = find_settled_pid(target);
    if (target->launch)
        add_own_children(target);
    else
        add_new_images(target);
    if (!target->launch && target->processes->len == 0 && target->dropped->len == 0)
        target->end = target->end ?: TARGET_EXITED;
    g_autoptr(GArray) pids = g_array_new(FALSE, FALSE, sizeof(pid_t));
    for (guint i = 0; i < target->processes->len; i++) {
        Process *process = g_ptr_array_index(target->processes, i);
        process_refresh_threads(process);
        g_array_set_size(pids, 0);
        bool is_listed = are_old_pids_known && list_children_among_new_pids(target, process, pids);
        EACH_ITEM (Thread, thread, process->threads) {
            target_note_thread(target, process->pid, thread->tid);
            if (!is_listed)
                procfs_list_children(process->pid, thread->tid, pids);
        }
        process->listed_to_pid = settled_pid;
        process->has_children |= pids->len > 0;
        EACH_ITEM (pid_t, pid, pids)
            survey_add_process(target, *pid);
    }
}

TargetUsage survey_add_up_usage(const Target *target)
{
    TargetUsage usage = {0};
    EACH_POINTER (Process, process, target->processes) {
        TaskStat stat = {0};
        procfs_process_stat(process->pid, &stat);
        usage.user_ns += stat.user_ns + stat.children_user_ns;
        usage.system_ns += stat.system_ns + stat.children_system_ns;
    }
    return usage;
}

/* Nobody tells sonde what an attached process had used when it ended, so the last reading stands. */
static void note_usage(Target *target)
{
    if (target->launch)
        return;
    TargetUsage usage = survey_add_up_usage(target);
    target->usage.user_ns = MAX(target->usage.user_ns, usage.user_ns - target->earlier_usage.user_ns);
    target->usage.system_ns = MAX(target->usage.system_ns, usage.system_ns - target->earlier_usage.system_ns);
}

void target_survey_now(Target *target)
{
    survey_drop_gone_processes(target);
    list_processes(target);
    note_usage(target);
}

/* A wait that a stop interrupts can keep its deadline only if we know when it began. */
static void note_sleepers(Target *target)
{
    Burden slices = {0};
    EACH_POINTER (Process, process, target->processes)
        EACH_ITEM (Thread, thread, process->threads)
            burden_add_thread(&slices, (double)process_note_sleep(process, thread));
    /* Threads that hand work back and forth also wait for each other's switches. */
    double switches = fmin(slices.total, 2 * burden_worst(slices, target->load.cpu_count));
    int64_t now_ns = clock_now_ns();
    target->switches_per_ns = switches / (double)(now_ns - target->slices_read_ns);
    target->slices_read_ns = now_ns;
}

double target_switches_per_ns(const Target *target)
{
    return target->switches_per_ns;
}

static int duty_divisor(const Target *target)
{
    return target_leaves_cpu_idle(target) ? SURVEY_DUTY_DIVISOR : CROWDED_SURVEY_DUTY_DIVISOR;
}

/* The rest that the work since then has to be followed by. */
static int64_t rest_after_ns(const Target *target, int64_t started_cpu_ns)
{
    return (clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - started_cpu_ns) * duty_divisor(target);
}

static void plan_sleep_check(Target *target, int64_t started_cpu_ns)
{
    int64_t rest_ns = rest_after_ns(target, started_cpu_ns);
    target->next_sleep_check_ns = clock_now_ns() + MAX(SLEEP_CHECK_PERIOD_NS, rest_ns);
}

/* The switches that came before the attach are not to be taken for recent ones. */
void survey_note_first_sleepers(Target *target)
{
    load_read(&target->load);
    int64_t cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    note_sleepers(target);
    target->switches_per_ns = 0;
    plan_sleep_check(target, cpu_ns);
    sleep_starts_find(target->processes);
}

void target_survey(Target *target)
{
    int64_t now_ns = clock_now_ns();
    if (now_ns < MAX(target->next_survey_ns, target->surveyed_ns + target->patience_ns))
        return;
    target->surveyed_ns = now_ns;
    long newest_pid = target->load.newest_pid;
    load_read(&target->load);
    int64_t rest_ns = CROWDED_SURVEY_REST_NS + target->processes->len * CROWDED_REST_PER_PROCESS_NS;
    target->next_survey_ns = target_leaves_cpu_idle(target) ? 0 : now_ns + rest_ns;
    /* A pid is given out before its task shows, and an exec hides a process for a moment. So list twice. */
    if (survey_drop_gone_processes(target) || newest_pid != target->load.newest_pid || target->processes->len == 0)
        target->listings_due = 2;
    add_new_images(target);
    if (target->listings_due > 0 && now_ns >= target->next_listing_ns) {
        int64_t cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
        list_processes(target);
        target->listings_due--;
        target->next_listing_ns = MAX(target->next_listing_ns, now_ns - LISTING_SAVINGS_NS * duty_divisor(target)) +
                                  rest_after_ns(target, cpu_ns);
    }
    if (now_ns >= target->next_sleep_check_ns) {
        int64_t cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
        note_sleepers(target);
        note_usage(target);
        plan_sleep_check(target, cpu_ns);
    }
}
