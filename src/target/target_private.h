/* What the files that implement a Target share. */
#pragma once

#include "target/attachment.h"
#include "target/cpu_limit.h"
#include "target/launch.h"
#include "target/target.h"

/* Whether the machine has a CPU to spare. */
typedef struct {
    int load_fd;
    unsigned cpu_count;
    long runnable;       /* threads on the whole machine, sonde's included */
    CpuLimit *own_limit; /* may be NULL */
    int64_t throttled_ns;
    int64_t next_limit_check_ns;
    bool is_throttled; /* lately: so sonde's time comes out of a quota that the target may share */
} Load;

struct Target {
    Launch *launch; /* one of these two is NULL */
    Attachment *attachment;
    pid_t pid;
    bool trusts_seccomp;
    Tracer *tracer;
    ModuleCache *modules;
    GPtrArray *processes;
    GPtrArray *dropped; /* since the last listing: their pids may live on in new images */
    unsigned changes;
    GHashTable *seen_pids;
    GHashTable *seen_tids;
    TargetUsage usage;
    TargetUsage earlier_usage; /* from before the attach */
    TargetEnd end;
    int status;
    Load load;
    long newest_pid; /* on the whole machine */
    unsigned listings_due;
    int64_t next_listing_ns;
    int64_t next_sleep_check_ns;
    int64_t slices_read_ns;
    double switches_per_ns;
};

void survey_add_process(Target *target, pid_t pid);

/* Returns whether any has gone. */
bool survey_drop_gone_processes(Target *target);

/* Collects a child that has ended. */
void survey_reap(Target *target, pid_t pid);

/* The CPU time so far of the live processes, and of the children that they have waited for. */
TargetUsage survey_add_up_usage(const Target *target);
