#include "sample/account.h"

#include "base/scoped.h"
#include "profile/draft_rows.h"

#include <fcntl.h>

#define FIRST_PARTICULARS_NS (20 * MILLISECONDS)
#define PARTICULARS_PERIOD_NS (500 * MILLISECONDS)
#define HALF_A_TICK_NS (5 * MILLISECONDS)

Account account_open(Process *process, pid_t tid)
{
    return (Account){process_ref(process), tid, .times_fd = -1};
}

void account_clear(Account *account)
{
    account_rest(account);
    process_unref(account->process);
}

void account_rest(Account *account)
{
    fd_close(&account->times_fd);
}

bool account_read_times(Account *account, TaskTimes *times)
{
    if (account->times_fd < 0)
        account->times_fd = procfs_open(account->process->pid, account->tid, "schedstat", O_RDONLY);
    return procfs_times_from(account->times_fd, times);
}

void account_start_now(Account *account)
{
    procfs_times(account->process->pid, account->tid, &account->earlier);
    account->times = account->earlier;
}

static int find_rank(pid_t pid)
{
    static const char *const variables[] = {"PMI_RANK", "OMPI_COMM_WORLD_RANK", "PMIX_RANK", "SLURM_PROCID"};
    g_auto(GStrv) environment = procfs_read_list(pid, "environ");
    for (size_t i = 0; environment && i < G_N_ELEMENTS(variables); i++) {
        const char *rank = g_environ_getenv(environment, variables[i]);
        if (rank)
            return (int)strtol(rank, NULL, 10);
    }
    return NO_RANK;
}

static void note_program(const Account *account, Draft *draft)
{
    pid_t pid = account->process->pid;
    g_autofree char *link = g_strdup_printf("/proc/%d/task/%d/exe", pid, account->tid);
    g_autofree char *path = g_file_read_link(link, NULL);
    if (!path)
        return;
    path[procfs_path_length(path)] = '\0';
    account->row->program = draft_intern(draft, strrchr(path, '/') ? strrchr(path, '/') + 1 : path);
    const ThreadRow *first = account->tid == pid ? NULL : draft_find_thread(draft, pid);
    account->row->rank = first && first->program == account->row->program ? first->rank : find_rank(pid);
}

static void note_rates(Account *account, const TaskStat *stat, int64_t now_ns)
{
    g_autofree char *text = procfs_read(account->process->pid, account->tid, "io");
    g_autofree char *io = g_strconcat("\n", text, NULL);
    uint64_t transfers = procfs_status_number(io, "syscr", 10) + procfs_status_number(io, "syscw", 10);
    uint64_t bytes = procfs_status_number(io, "rchar", 10) + procfs_status_number(io, "wchar", 10);
    ThreadRow *row = account->row;
    if (!account->counting_ns) {
        account->earlier_faults = stat->faults;
        account->earlier_transfers = transfers;
        account->earlier_bytes = bytes;
        account->earlier_system_ns = stat->system_ns;
        account->counting_ns = MAX(now_ns, 1);
        return;
    }
    double seconds = (double)MAX(now_ns - account->counting_ns, 1) / SECONDS;
    row->faults_per_s = (double)(stat->faults - account->earlier_faults) / seconds;
    row->transfers_per_s = text ? (double)(transfers - account->earlier_transfers) / seconds : UNMEASURED;
    row->bytes_per_s = text ? (double)(bytes - account->earlier_bytes) / seconds : UNMEASURED;
    account->system_ns = stat->system_ns - account->earlier_system_ns;
}

/* A thread's start is known to the nearest tick, and was at least as long ago as it has run. */
static void begin_row(Account *account, Session *session, TaskTimes times, const TaskStat *stat)
{
    int64_t now_ns = session_now_ns(session);
    int64_t age_ns = clock_read_ns(CLOCK_BOOTTIME) - stat->started_ns - HALF_A_TICK_NS;
    int64_t born_ns = clock_now_ns() - session->started_ns - MAX(age_ns, times.run_ns + times.queued_ns);
    account->row = draft_thread(session->draft, account->process->pid, account->tid);
    account->row->started_ns = account->tid == target_pid(session->target) ? 0 : CLAMP(born_ns, 0, now_ns);
    account->read_ns = account->row->started_ns;
}

static void read_particulars(Account *account, Session *session, TaskTimes times)
{
    TaskStat stat = {.started_ns = clock_read_ns(CLOCK_BOOTTIME)};
    bool is_read = procfs_stat(account->process->pid, account->tid, &stat);
    bool is_first = !account->row;
    if (is_first)
        begin_row(account, session, times, &stat);
    const char *name = is_read || is_first ? draft_intern(session->draft, stat.name) : account->row->name;
    if (name != account->row->name)
        note_program(account, session->draft);
    account->row->name = name;
    int64_t now_ns = session_now_ns(session);
    if (is_read && !is_first)
        note_rates(account, &stat, now_ns);
    int64_t wait_ns = CLAMP(now_ns - account->row->started_ns, FIRST_PARTICULARS_NS, PARTICULARS_PERIOD_NS);
    account->particulars_ns = is_first ? now_ns : now_ns + wait_ns;
}

/* What the kernel counts as neither running nor queued is blocked. But where the thread never blocked, it is time that
 * the kernel has not booked yet, or that a hypervisor took. */
static void book(const Account *account, int64_t until_ns)
{
    ThreadRow *row = account->row;
    int64_t wall_ns = until_ns - row->started_ns;
    int64_t running_ns = MIN(account->times.run_ns - account->earlier.run_ns, wall_ns);
    int64_t queued_ns = MIN(account->times.queued_ns - account->earlier.queued_ns, wall_ns - running_ns);
    row->ns[THREAD_RUNNING] = running_ns;
    row->ns[THREAD_BLOCKED] = MIN(wall_ns - running_ns - queued_ns, MAX(wall_ns - account->unblocked_ns, 0));
    row->ns[THREAD_RUNNABLE] = wall_ns - running_ns - row->ns[THREAD_BLOCKED];

    /* A stop wakes a sleeping thread twice. */
    const Thread *thread = process_find_thread(account->process, account->tid);
    uint64_t slices = account->times.slices - account->earlier.slices;
    row->wakeups = slices - MIN(thread ? 2 * thread->stops : 0, slices);
}

void account_update(Account *account, Session *session, TaskTimes times, bool has_kept_running)
{
    int64_t now_ns = session_now_ns(session);
    bool has_run = times.run_ns != account->times.run_ns;
    if (!account->row || (has_run && (now_ns >= account->particulars_ns || session->wall_ns)))
        read_particulars(account, session, times);
    if (has_kept_running && times.slices == account->times.slices)
        account->unblocked_ns += now_ns - account->read_ns;
    account->times = times;
    account->read_ns = now_ns;
    book(account, now_ns);
}

void account_close(Account *account, int64_t end_ns, bool was_blocked)
{
    int64_t *ns = account->row->ns;
    int64_t tail_ns = MAX(end_ns - account->read_ns, 0);
    double queued_share = (double)ns[THREAD_RUNNABLE] / (double)MAX(ns[THREAD_RUNNING] + ns[THREAD_RUNNABLE], 1);
    int64_t queued_ns = was_blocked ? 0 : (int64_t)((double)tail_ns * queued_share);
    ns[THREAD_RUNNABLE] += queued_ns;
    ns[was_blocked ? THREAD_BLOCKED : THREAD_RUNNING] += tail_ns - queued_ns;
}
