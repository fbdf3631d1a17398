/* What the files that implement a Target share. */
#pragma once

#include "target/attachment.h"
#include "target/launch.h"
#include "target/load.h"
#include "target/target.h"

/* Counts distinct ids in bounded memory: one is forgotten once thousands of others have come since it was last noted.
 */
typedef struct {
    GHashTable *recent, *older;
    unsigned count;
} Seen;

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
    unsigned listings;
    Seen seen_pids;
    Seen seen_tids;
    int64_t patience_ns;
    int64_t surveyed_ns;
    TargetUsage usage;
    TargetUsage earlier_usage; /* from before the attach */
    TargetEnd end;
    int status;
    Load load;
    pid_t settled_pid;
    pid_t settling_pid; /* the newest at this time: */
    int64_t settling_ns;
    unsigned listings_due;
    int64_t next_survey_ns;
    int64_t next_listing_ns;
    int64_t next_sleep_check_ns;
    int64_t slices_read_ns;
    double switches_per_ns;
};

void survey_add_process(Target *target, pid_t pid);

/* Returns whether any has gone. */
bool survey_drop_gone_processes(Target *target);

/* Finds which threads of an attached target are asleep, and since when. */
void survey_note_first_sleepers(Target *target);

/* Collects a child that has ended. */
void survey_reap(Target *target, pid_t pid);

/* The CPU time so far of the live processes, and of the children that they have waited for. */
TargetUsage survey_add_up_usage(const Target *target);
