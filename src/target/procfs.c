#include "target/procfs.h"

#include "base/clock.h"
#include "base/scoped.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

/* Fields of a stat file, numbered as in proc(5). */
enum {
    STAT_STATE = 3,
    STAT_PARENT = 4,
    STAT_FLAGS = 9,
    STAT_MINOR_FAULTS = 10,
    STAT_MAJOR_FAULTS = 12,
    STAT_USER_TICKS = 14,
    STAT_SYSTEM_TICKS = 15,
    STAT_CHILDREN_USER_TICKS = 16,
    STAT_CHILDREN_SYSTEM_TICKS = 17,
    STAT_START_TICKS = 22,
    STAT_PROCESSOR = 39,
    PF_FORKNOEXEC = 0x40,
    PF_KTHREAD = 0x200000,
};

typedef struct {
    char text[64];
} ProcPath;

static ProcPath task_path(pid_t pid, pid_t tid, const char *name)
{
    ProcPath path;
    g_snprintf(path.text, sizeof path.text, "/proc/%d/task/%d/%s", pid, tid, name);
    return path;
}

int procfs_open(pid_t pid, pid_t tid, const char *name, int flags)
{
    return open(task_path(pid, tid, name).text, flags | O_CLOEXEC);
}

char *procfs_read(pid_t pid, pid_t tid, const char *name)
{
    char *text = NULL;
    g_file_get_contents(task_path(pid, tid, name).text, &text, NULL, NULL);
    return text;
}

/* A folder has two links, and one more for each folder in it. */
unsigned procfs_count_threads(pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/task", pid);
    struct stat folder;
    return stat(path, &folder) == 0 ? (unsigned)folder.st_nlink - 2 : 0;
}

void procfs_list_threads(pid_t pid, GArray *tids)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/task", pid);
    g_autoptr(GDir) dir = g_dir_open(path, 0, NULL);
    for (const char *name; dir && (name = g_dir_read_name(dir));) {
        pid_t tid = (pid_t)strtol(name, NULL, 10);
        g_array_append_val(tids, tid);
    }
}

void procfs_list_children(pid_t pid, pid_t tid, GArray *pids)
{
    g_autofree char *text = procfs_read(pid, tid, "children");
    char *at = text;
    for (pid_t child; at && (child = (pid_t)strtol(at, &at, 10)) > 0;)
        g_array_append_val(pids, child);
}

static bool read_line(int fd, char *line, size_t capacity)
{
    ssize_t size = pread(fd, line, capacity - 1, 0);
    line[MAX(size, 0)] = '\0';
    return size > 0;
}

bool procfs_stat_from(int fd, TaskStat *stat)
{
    char line[1024];
    /* The command's name comes in parentheses, and may hold any character. */
    char *at = read_line(fd, line, sizeof line) ? strrchr(line, ')') : NULL;
    if (!at)
        return false;
    *at = '\0';
    char state = at[2];
    int64_t field[STAT_PROCESSOR + 1];
    at += strlen(") S");
    for (int number = STAT_STATE + 1; number <= STAT_PROCESSOR; number++)
        field[number] = strtoll(at, &at, 10);
    int64_t tick_ns = SECONDS / sysconf(_SC_CLK_TCK);
    *stat = (TaskStat){
        .state = state,
        .parent = (pid_t)field[STAT_PARENT],
        .is_unexecuted_fork = field[STAT_FLAGS] & PF_FORKNOEXEC,
        .is_kernel_thread = field[STAT_FLAGS] & PF_KTHREAD,
        .faults = (uint64_t)(field[STAT_MINOR_FAULTS] + field[STAT_MAJOR_FAULTS]),
        .user_ns = field[STAT_USER_TICKS] * tick_ns,
        .system_ns = field[STAT_SYSTEM_TICKS] * tick_ns,
        .children_user_ns = field[STAT_CHILDREN_USER_TICKS] * tick_ns,
        .children_system_ns = field[STAT_CHILDREN_SYSTEM_TICKS] * tick_ns,
        .started_ns = field[STAT_START_TICKS] * tick_ns,
        .cpu = (int)field[STAT_PROCESSOR],
    };
    g_strlcpy(stat->name, strchr(line, '(') + 1, sizeof stat->name);
    return true;
}

bool procfs_process_stat(pid_t pid, TaskStat *stat)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/stat", pid);
    scoped_fd fd = open(path, O_RDONLY | O_CLOEXEC);
    return procfs_stat_from(fd, stat);
}

bool procfs_stat(pid_t pid, pid_t tid, TaskStat *stat)
{
    scoped_fd fd = procfs_open(pid, tid, "stat", O_RDONLY);
    return procfs_stat_from(fd, stat);
}

bool procfs_times_from(int fd, TaskTimes *times)
{
    char line[96];
    if (!read_line(fd, line, sizeof line))
        return false;
    char *at = line;
    times->run_ns = strtoll(at, &at, 10);
    times->queued_ns = strtoll(at, &at, 10);
    times->slices = strtoull(at, NULL, 10);
    return true;
}

bool procfs_times(pid_t pid, pid_t tid, TaskTimes *times)
{
    scoped_fd fd = procfs_open(pid, tid, "schedstat", O_RDONLY);
    return procfs_times_from(fd, times);
}

static uint64_t status_sleeps(const char *status)
{
    return status ? procfs_status_number(status, "voluntary_ctxt_switches", 10) : UINT64_MAX;
}

uint64_t procfs_count_sleeps(pid_t pid, pid_t tid)
{
    g_autofree char *status = procfs_read(pid, tid, "status");
    return status_sleeps(status);
}

bool procfs_is_asleep(pid_t pid, pid_t tid, uint64_t *sleeps)
{
    g_autofree char *status = procfs_read(pid, tid, "status");
    *sleeps = status_sleeps(status);
    return status && strstr(status, "\nState:\tS");
}

bool procfs_call(pid_t pid, pid_t tid, TaskCall *call)
{
    scoped_fd fd = procfs_open(pid, tid, "syscall", O_RDONLY);
    return procfs_call_from(fd, call);
}

bool procfs_call_from(int fd, TaskCall *call)
{
    /* "running", or "-1 SP PC", or "NUMBER ARG... SP PC" */
    char line[256];
    if (!read_line(fd, line, sizeof line) || line[0] == 'r')
        return false;
    char *at = line;
    *call = (TaskCall){.number = strtol(at, &at, 10)};
    for (size_t i = 0; call->number >= 0 && i < SYSCALL_ARG_COUNT; i++)
        call->args[i] = strtoull(at, &at, 16);
    call->sp = strtoull(at, &at, 16);
    call->pc = strtoull(at, &at, 16);
    return true;
}

pid_t procfs_inner_id(pid_t pid, pid_t tid)
{
    g_autofree char *status = procfs_read(pid, tid, "status");
    char *at = status ? strstr(status, "\nNSpid:") : NULL;
    for (at = at ? at + strlen("\nNSpid:") : NULL; at && *at == '\t';)
        tid = (pid_t)strtol(at, &at, 10);
    return tid;
}

pid_t procfs_tracer(pid_t pid, pid_t tid)
{
    g_autofree char *status = procfs_read(pid, tid, "status");
    return (pid_t)procfs_status_number(status, "TracerPid", 10);
}

static bool is_living(pid_t pid, pid_t tid)
{
    TaskStat stat;
    return procfs_stat(pid, tid, &stat) && !task_has_ended(&stat);
}

pid_t procfs_living_id(pid_t pid)
{
    if (is_living(pid, pid))
        return pid;
    g_autoptr(GArray) tids = g_array_new(FALSE, FALSE, sizeof(pid_t));
    procfs_list_threads(pid, tids);
    EACH_ITEM (pid_t, tid, tids)
        if (is_living(pid, *tid))
            return *tid;
    return pid;
}

char *procfs_program_link(pid_t pid)
{
    return g_strdup_printf("/proc/%d/exe", procfs_living_id(pid));
}

char **procfs_read_list(pid_t pid, const char *name)
{
    g_autofree char *text = NULL;
    gsize size;
    if (!g_file_get_contents(task_path(pid, procfs_living_id(pid), name).text, &text, &size, NULL))
        return NULL;
    g_autoptr(GStrvBuilder) list = g_strv_builder_new();
    for (const char *at = text; at < text + size; at += strlen(at) + 1)
        g_strv_builder_add(list, at);
    return g_strv_builder_end(list);
}

size_t procfs_path_length(const char *path)
{
    static const char remark[] = " (deleted)";
    return strlen(path) - (g_str_has_suffix(path, remark) ? strlen(remark) : 0);
}

uint64_t procfs_status_number(const char *status, const char *field, unsigned base)
{
    g_autofree char *label = g_strconcat("\n", field, ":", NULL);
    const char *at = status ? strstr(status, label) : NULL;
    return at ? g_ascii_strtoull(at + strlen(label), NULL, base) : 0;
}

long procfs_kernel_setting(const char *name, long fallback)
{
    g_autofree char *path = g_build_filename("/proc/sys/kernel", name, NULL);
    g_autofree char *text = NULL;
    return g_file_get_contents(path, &text, NULL, NULL) ? strtol(text, NULL, 10) : fallback;
}
