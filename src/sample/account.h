/* One thread's life by the kernel's own counts, kept up in its row of the draft. Times count from the run's start. */
#pragma once

#include "session/session.h"

typedef struct {
    Process *process;
    pid_t tid;
    ThreadRow *row; /* NULL until the first reading */
    int times_fd;   /* open only while it is busy */
    TaskTimes times;
    TaskTimes earlier; /* from before the attach */
    int64_t read_ns;
    int64_t unblocked_ns; /* for which it is known not to have been blocked */

    /* Its name and its rates are read less often. */
    int64_t particulars_ns;
    int64_t system_ns;
    uint64_t earlier_faults, earlier_transfers, earlier_bytes;
    int64_t earlier_system_ns;
    int64_t counting_ns; /* when those were read */
} Account;

Account account_open(Process *process, pid_t tid);
void account_clear(Account *account);

/* For a thread that was there before the run: what it has used so far doesn't count. */
void account_start_now(Account *account);

/* False once the thread has gone. */
bool account_read_times(Account *account, TaskTimes *times);

/* Books the time up to now. `has_kept_running` is for a thread that was not blocked at this look or the last. */
void account_update(Account *account, Session *session, TaskTimes times, bool has_kept_running);

/* Books the time from the last reading to its end, as it was last seen. */
void account_close(Account *account, int64_t end_ns, bool was_blocked);

/* For a thread that lies still. */
void account_rest(Account *account);
