#include "target/procfs.h"

#include "base/clock.h"
#include "base/scoped.h"

#include <fcntl.h>
#include <stdio.h>

/* Fields of a stat file, numbered as in proc(5). */
enum {
    STAT_STATE = 3,
    STAT_PARENT = 4,
    STAT_FLAGS = 9,
    STAT_SYSTEM_TICKS = 15,
    STAT_PROCESSOR = 39,
    PF_FORKNOEXEC = 0x40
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
    for (int field = STAT_STATE; at && (at = strchr(at + 1, ' ')); field++) {
        if (field == STAT_STATE) {
            stat->state = at[1];
        } else if (field == STAT_PARENT) {
            stat->parent = (pid_t)strtol(at, NULL, 10);
        } else if (field == STAT_FLAGS) {
            stat->is_unexecuted_fork = strtoul(at, NULL, 10) & PF_FORKNOEXEC;
        } else if (field == STAT_SYSTEM_TICKS) {
            stat->system_ns = strtoll(at, NULL, 10) * (SECONDS / sysconf(_SC_CLK_TCK));
        } else if (field == STAT_PROCESSOR) {
            stat->cpu = (int)strtol(at, NULL, 10);
            return true;
        }
    }
    return false;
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
