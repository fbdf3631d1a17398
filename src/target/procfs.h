/* What /proc says about processes and threads. Any of them may end at any time, so every read can fail. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

int procfs_open(pid_t pid, pid_t tid, const char *name, int flags);
char *procfs_read(pid_t pid, pid_t tid, const char *name);

/* Each appends pid_t values. */
void procfs_list_threads(pid_t pid, GArray *tids);
void procfs_list_children(pid_t pid, pid_t tid, GArray *pids);

typedef struct {
    char state;
    pid_t parent;
    bool is_unexecuted_fork;
    int64_t system_ns; /* in steps of 10 ms */
    int cpu;
} TaskStat;

bool procfs_stat(pid_t pid, pid_t tid, TaskStat *stat);
bool procfs_stat_from(int fd, TaskStat *stat);

static inline bool task_has_ended(const TaskStat *stat)
{
    return stat->state == 'Z' || stat->state == 'X';
}

typedef struct {
    int64_t run_ns;
    int64_t queued_ns; /* ready to run, without a CPU */
    uint64_t slices;   /* how often the thread has been put on a CPU */
} TaskTimes;

bool procfs_times(pid_t pid, pid_t tid, TaskTimes *times);
bool procfs_times_from(int fd, TaskTimes *times);

/* The number after "FIELD:" in the text of a status file, or 0. */
uint64_t procfs_status_number(const char *status, const char *field, unsigned base);

/* The value of a file under /proc/sys/kernel, or `fallback` where there is none. */
long procfs_kernel_setting(const char *name, long fallback);
