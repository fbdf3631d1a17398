#include "target/target.h"

#include "base/clock.h"
#include "base/scoped.h"
#include "budget/ledger.h"
#include "target/launch.h"
#include "target/program.h"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

enum {
    STATUS_SIGNAL_BASE = 128,
    /* Listings take at most this fraction of the time, and less of it when the target pays. */
    SURVEY_DUTY_DIVISOR = 50,
    CROWDED_SURVEY_DUTY_DIVISOR = 1000,
    SYSCALLS_BEFORE_EXEC = 64,
};

#define SLEEP_CHECK_PERIOD_NS (20 * MILLISECONDS)
#define START_PATIENCE_NS (5 * SECONDS)

struct Target {
    Launch launch;
    Tracer *tracer;
    ModuleCache *modules;
    GPtrArray *processes;
    unsigned changes;
    GHashTable *seen_pids;
    GHashTable *seen_tids;
    TargetUsage usage;
    int status; /* negative until it has ended */

    int load_fd;
    unsigned cpu_count;
    long runnable;   /* threads on the whole machine, sonde's included */
    long newest_pid; /* on the whole machine */
    unsigned listings_due;
    int64_t next_listing_ns;
    int64_t next_sleep_check_ns;
    int64_t slices_read_ns;
    double switches_per_ns;
};

static unsigned count_cpus(void)
{
    cpu_set_t cpus;
    return sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? (unsigned)CPU_COUNT(&cpus) : g_get_num_processors();
}

Target *target_launch(char **argv, GError **error)
{
    g_autoptr(Target) target = g_new(Target, 1);
    *target = (Target){
        .tracer = tracer_new(),
        .modules = module_cache_new(),
        .processes = g_ptr_array_new_with_free_func((GDestroyNotify)process_unref),
        .seen_pids = g_hash_table_new(NULL, NULL),
        .seen_tids = g_hash_table_new(NULL, NULL),
        .status = -1,
        .slices_read_ns = clock_now_ns(),
        .load_fd = open("/proc/loadavg", O_RDONLY | O_CLOEXEC),
        .cpu_count = count_cpus(),
    };
    return launch_fork(&target->launch, argv, error) ? g_steal_pointer(&target) : NULL;
}

void target_free(Target *target)
{
    tracer_free(target->tracer);
    launch_clear(&target->launch);
    g_ptr_array_unref(target->processes);
    module_cache_free(target->modules);
    g_hash_table_unref(target->seen_pids);
    g_hash_table_unref(target->seen_tids);
    fd_close(&target->load_fd);
    g_free(target);
}

pid_t target_pid(const Target *target)
{
    return target->launch.pid;
}

const char *target_path(const Target *target)
{
    return target->launch.path;
}

Tracer *target_tracer(const Target *target)
{
    return target->tracer;
}

ModuleCache *target_modules(const Target *target)
{
    return target->modules;
}

const GPtrArray *target_processes(const Target *target)
{
    return target->processes;
}

unsigned target_changes(const Target *target)
{
    return target->changes;
}

Process *target_find_process(const Target *target, pid_t pid)
{
    EACH_POINTER (Process, process, target->processes)
        if (process->pid == pid && !process->is_gone)
            return process;
    return NULL;
}

Process *target_main_process(const Target *target)
{
    return target_find_process(target, target->launch.pid);
}

bool target_leaves_cpu_idle(const Target *target)
{
    return target->runnable <= (long)target->cpu_count;
}

unsigned target_cpu_count(const Target *target)
{
    return target->cpu_count;
}

void target_note_thread(Target *target, pid_t pid, pid_t tid)
{
    g_hash_table_add(target->seen_pids, GINT_TO_POINTER(pid));
    g_hash_table_add(target->seen_tids, GINT_TO_POINTER(tid));
}

TargetUsage target_usage(const Target *target)
{
    TargetUsage usage = target->usage;
    usage.processes = g_hash_table_size(target->seen_pids);
    usage.threads = g_hash_table_size(target->seen_tids);
    return usage;
}

static void reap(Target *target, pid_t pid)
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
    if (pid == target->launch.pid)
        target->status = WIFSIGNALED(status) ? STATUS_SIGNAL_BASE + WTERMSIG(status) : WEXITSTATUS(status);
}

static void add_process(Target *target, pid_t pid)
{
    Process *process = target_find_process(target, pid) ? NULL : process_open(pid, target->modules);
    if (process) {
        g_ptr_array_add(target->processes, process);
        target_note_thread(target, pid, pid);
        target->changes++;
    }
}

/* Returns whether any has gone. Its pid may live on in a new image, and it may have left orphans. */
static bool drop_gone_processes(Target *target)
{
    guint before = target->processes->len;
    for (guint i = before; i-- > 0;)
        if (!process_check_alive(g_ptr_array_index(target->processes, i)))
            g_ptr_array_remove_index(target->processes, i);
    target->changes += before - target->processes->len;
    return target->processes->len < before;
}

static void list_processes(Target *target)
{
    g_autoptr(GArray) pids = g_array_new(FALSE, FALSE, sizeof(pid_t));
    g_array_append_val(pids, target->launch.pid);
    procfs_list_children(getpid(), getpid(), pids);
    EACH_ITEM (pid_t, pid, pids) {
        if (*pid == target->launch.bystander.pid)
            continue;
        if (*pid != target->launch.pid)
            reap(target, *pid);
        if (*pid != target->launch.pid || target->status < 0)
            add_process(target, *pid);
    }
    for (guint i = 0; i < target->processes->len; i++) {
        Process *process = g_ptr_array_index(target->processes, i);
        process_refresh_threads(process);
        g_array_set_size(pids, 0);
        EACH_ITEM (Thread, thread, process->threads) {
            target_note_thread(target, process->pid, thread->tid);
            procfs_list_children(process->pid, thread->tid, pids);
        }
        EACH_ITEM (pid_t, pid, pids)
            add_process(target, *pid);
    }
}

/* Returns the newest pid on the machine. While that stays the same, nothing has started. */
static long read_load(Target *target)
{
    /* 0.10 0.20 0.30 RUNNABLE/ALL NEWEST */
    char line[128] = "";
    char *slash = pread(target->load_fd, line, sizeof line - 1, 0) > 0 ? strchr(line, '/') : NULL;
    if (!slash)
        return target->newest_pid + 1;
    long newest_pid = strtol(strrchr(line, ' '), NULL, 10);
    *slash = '\0';
    target->runnable = strtol(strrchr(line, ' '), NULL, 10);
    return newest_pid;
}

void target_survey_now(Target *target)
{
    drop_gone_processes(target);
    list_processes(target);
}

/* A wait that a stop interrupts can keep its deadline only if we know when it began. */
static void note_sleepers(Target *target)
{
    Burden slices = {0};
    EACH_POINTER (Process, process, target->processes)
        EACH_ITEM (Thread, thread, process->threads)
            burden_add_thread(&slices, (double)process_note_sleep(process, thread));
    /* Threads that hand work back and forth also wait for each other's switches. */
    double switches = fmin(slices.total, 2 * burden_worst(slices, target->cpu_count));
    int64_t now_ns = clock_now_ns();
    target->switches_per_ns = switches / (double)(now_ns - target->slices_read_ns);
    target->slices_read_ns = now_ns;
}

double target_switches_per_ns(const Target *target)
{
    return target->switches_per_ns;
}

static int64_t next_turn_ns(const Target *target, int64_t started_cpu_ns, int64_t least_gap_ns)
{
    int64_t now_ns = clock_now_ns();
    int divisor = target_leaves_cpu_idle(target) ? SURVEY_DUTY_DIVISOR : CROWDED_SURVEY_DUTY_DIVISOR;
    return now_ns + MAX(least_gap_ns, (clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - started_cpu_ns) * divisor);
}

void target_survey(Target *target)
{
    long newest_pid = read_load(target);
    int64_t now_ns = clock_now_ns();
    /* A pid is given out before its task shows, and an exec hides a process for a moment. So list twice. */
    if (drop_gone_processes(target) || newest_pid != target->newest_pid)
        target->listings_due = 2;
    target->newest_pid = newest_pid;
    if (target->listings_due > 0 && now_ns >= target->next_listing_ns) {
        int64_t cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
        list_processes(target);
        target->listings_due--;
        target->next_listing_ns = next_turn_ns(target, cpu_ns, 0);
    }
    if (now_ns >= target->next_sleep_check_ns) {
        int64_t cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
        note_sleepers(target);
        target->next_sleep_check_ns = next_turn_ns(target, cpu_ns, SLEEP_CHECK_PERIOD_NS);
    }
}

bool target_start(Target *target, GError **error)
{
    launch_release(&target->launch);
    if (!launch_await_exec(&target->launch, error))
        return false;
    target_survey_now(target);
    return true;
}

static bool is_about_to_gain_privilege(const Tracee *tracee)
{
    char path[PATH_MAX] = "";
    pid_t pid = tracee->process->pid;
    if (pread(tracee->process->memory_fd, path, sizeof path - 1, (off_t)cpu_syscall_arg(&tracee->cpu, 0)) <= 0)
        return true;
    g_autofree char *ours = g_strdup_printf("/proc/%d/%s/%s", pid, path[0] == '/' ? "root" : "cwd", path);
    return program_is_privileged(ours);
}

static bool run_into_exec(Tracee *tracee)
{
    for (int i = 0; i < SYSCALLS_BEFORE_EXEC; i++) {
        if (!tracee_run_to_syscall(tracee, NULL))
            return false;
        if (cpu_syscall(&tracee->cpu) == SYS_execve && cpu_is_entering_syscall(&tracee->cpu))
            return true;
    }
    tracee_detach(tracee);
    return false;
}

bool target_follow_exec(Target *target, Tracee *tracee)
{
    if (!run_into_exec(tracee))
        return false;
    /* An exec from any thread but the first changes the thread's id under us. */
    if (tracee->thread.tid != tracee->process->pid || is_about_to_gain_privilege(tracee)) {
        tracee_detach(tracee);
        return false;
    }
    if (!tracee_run_to_syscall(tracee, NULL) || !tracee_settle(tracee, NULL) || cpu_syscall_result(&tracee->cpu) != 0)
        return false;
    tracee->process->is_gone = true;
    drop_gone_processes(target);
    add_process(target, tracee->thread.tid);
    return true;
}

bool target_start_held(Target *target, Tracee **held, GError **error)
{
    g_autoptr(Process) child = process_open(target->launch.pid, target->modules);
    if (!child)
        return fail(error, SONDE_ERROR_GONE, "the command was killed before it started");
    Tracee *tracee = tracer_request(target->tracer, child, (Thread){.tid = child->pid}, error);
    if (!tracee)
        return false;
    tracee_await(tracee, clock_now_ns() + START_PATIENCE_NS, false);
    launch_release(&target->launch);
    /* A script without #! takes a second try, through the shell. */
    bool followed = false;
    while (!followed && tracee->state == TRACEE_STOPPED && !tracee->is_group_stopped)
        followed = target_follow_exec(target, tracee);
    *held = followed ? tracee : NULL;
    if (!followed)
        tracee_release(tracee);
    return launch_await_exec(&target->launch, error);
}

bool target_sleep(Target *target, int64_t deadline_ns, int fd)
{
    /* Waiting for a stop may have swallowed the SIGCHLD of the command's end, so look before sleeping. */
    int64_t service_ns = tracer_service(target->tracer);
    if (target->status < 0)
        reap(target, target->launch.pid);
    if (target->status >= 0)
        return false;
    struct pollfd fds[] = {{.fd = target->launch.signal_fd, .events = POLLIN}, {.fd = fd, .events = POLLIN}};
    struct timespec timeout = timespec_from_ns(MAX(MIN(deadline_ns, service_ns) - clock_now_ns(), 0));
    if (ppoll(fds, G_N_ELEMENTS(fds), &timeout, NULL) > 0 && fds[0].revents)
        launch_forward_signals(&target->launch);
    return true;
}

int target_wait(Target *target)
{
    while (target_sleep(target, NEVER, -1)) {
    }
    return target->status;
}
