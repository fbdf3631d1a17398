/* What /proc says about processes and threads. Any of them may end at any time, so every read can fail. */
#pragma once

#include "arch/registers.h"

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

int procfs_open(pid_t pid, pid_t tid, const char *name, int flags);
char *procfs_read(pid_t pid, pid_t tid, const char *name);

/* Ended ones that nobody has collected included. 0 if the process has gone. */
unsigned procfs_count_threads(pid_t pid);

/* Each appends pid_t values. */
void procfs_list_threads(pid_t pid, GArray *tids);
void procfs_list_children(pid_t pid, pid_t tid, GArray *pids);

enum {
    TASK_NAME_BYTES = 16
};

/* Times move in steps of 10 ms. */
typedef struct {
    char name[TASK_NAME_BYTES];
    char state;
    pid_t parent;
    bool is_unexecuted_fork;
    bool is_kernel_thread;
    uint64_t faults;
    int64_t user_ns;
    int64_t system_ns;
    int64_t children_user_ns; /* of those that have been waited for */
    int64_t children_system_ns;
    int64_t started_ns; /* on CLOCK_BOOTTIME */
    int cpu;
} TaskStat;

/* With the times and faults of all its threads. */
bool procfs_process_stat(pid_t pid, TaskStat *stat);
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

/* How often it has gone to sleep or stopped, which being preempted doesn't add to. UINT64_MAX if it has gone. */
uint64_t procfs_count_sleeps(pid_t pid, pid_t tid);

/* The same, if it is asleep now. */
bool procfs_is_asleep(pid_t pid, pid_t tid, uint64_t *sleeps);

/* Where a thread is blocked. Reading it doesn't wake the thread, but needs leave to trace it. */
typedef struct {
    long number; /* NO_SYSCALL in a page fault, or where a signal stopped it */
    uint64_t args[SYSCALL_ARG_COUNT];
    uint64_t sp;
    uint64_t pc;
} TaskCall;

/* False while it runs, or is ready to. */
bool procfs_call(pid_t pid, pid_t tid, TaskCall *call);
bool procfs_call_from(int fd, TaskCall *call);

/* Its id in the innermost PID namespace, which is the one that it knows itself by. */
pid_t procfs_inner_id(pid_t pid, pid_t tid);

/* An id under which /proc shows the process's files and memory: its own, unless its first thread has left. */
pid_t procfs_living_id(pid_t pid);
/* The path of the link to its program. The caller frees it. */
char *procfs_program_link(pid_t pid);

/* Its arguments, which the caller frees with g_strfreev(); or its environment. NULL if it has gone. */
char **procfs_read_list(pid_t pid, const char *name);

/* The length of a path that /proc shows, without the remark that its file was deleted. */
size_t procfs_path_length(const char *path);

/* The thread that traces it, or 0. */
pid_t procfs_tracer(pid_t pid, pid_t tid);

/* The number after "FIELD:" in the text of a status file, or 0. */
uint64_t procfs_status_number(const char *status, const char *field, unsigned base);

/* The value of a file under /proc/sys/kernel, or `fallback` where there is none. */
long procfs_kernel_setting(const char *name, long fallback);
