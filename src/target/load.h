/* Whether the machine has a CPU to spare for sonde, so that its own work takes nothing from the target. */
#pragma once

#include "target/cpu_limit.h"

#include <stdbool.h>

typedef struct {
    int load_fd;
    int uptime_fd;
    unsigned cpu_count;  /* that sonde may use */
    long runnable;       /* threads on the whole machine, sonde's included */
    long newest_pid;     /* on the whole machine: while it stays the same, nothing has started */
    CpuLimit *own_limit; /* may be NULL */

    /* These are read less often. */
    int64_t read_ns;
    double idle_s;
    int64_t throttled_ns;
    bool has_idled;
    bool is_throttled; /* so sonde's time comes out of a quota that the target may share */
} Load;

Load load_open(void);
void load_clear(Load *load);
void load_read(Load *load);
/* Only `runnable` and `newest_pid`. A signal handler may call it. */
void load_read_runnable(Load *load);
bool load_leaves_cpu_idle(const Load *load);
