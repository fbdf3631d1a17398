/* One measured run: the target, the account of what it has cost, and the profile being drafted.
 * Every way of measuring works through one. Times count from the target's start. Use it from one thread. */
#pragma once

#include "budget/ledger.h"
#include "session/catalog.h"
#include "session/stop_cost.h"
#include "target/target.h"

typedef void ProgressListener(const char *line);

/* What to measure. */
typedef struct {
    char **command; /* to launch; or NULL, to attach */
    pid_t pid;
    int64_t duration_ns; /* may be NEVER */
} Subject;

typedef struct {
    Target *target;
    Draft *draft;
    Catalog *catalog;
    char *program; /* its base name */
    double budget;
    bool is_exhaustive; /* the cost is neither bounded nor known */
    bool is_rebuilt;    /* its draft gets its modules and functions from a digest, and not from the catalog */
    bool has_failed;    /* it ended a process; the profile is still saved, and says why */
    int64_t duration_ns;
    Ledger ledger;
    int64_t started_ns;       /* on the monotonic clock */
    int64_t clock_stopped_ns; /* 0 while it runs */
    int64_t wall_ns;          /* 0 until the run is over */
    TargetUsage usage;        /* as it was then */
    int exit_status;

    ProgressListener *progress; /* may be NULL */
    int64_t next_progress_ns;

    StopCost stop_cost;
    int64_t own_cpu_ns; /* as last charged, and how often sonde has woken since */
    unsigned wakes;
    int64_t wake_cpu_ns; /* what the last sleep and its survey took, which differs much between machines */
    CostKind own_time_kind;
    int64_t stretch_start_ns; /* of the cost timeline's current row */
    double stretch_start_spent_ns;
} Session;

/* A launched target is forked, and waits to be started. */
Session *session_new(const char *mode, const Subject *subject, double budget, GError **error);
void session_free(Session *session);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Session, session_free)

/* Starts the clock and opens the ledger. Call it just before the target runs. A second call starts afresh. */
void session_begin(Session *session, double loan_ns);

static inline int64_t session_now_ns(const Session *session)
{
    return session->wall_ns ?: (session->clock_stopped_ns ?: clock_now_ns()) - session->started_ns;
}

/* Sleeps until the deadline or input on `fd` (-1 for none), and surveys the target. False once the run is over. */
bool session_sleep(Session *session, int64_t deadline_ns, int fd);

/* The same for the time before the run, which no duration limits. */
bool session_wait(Session *session, int64_t deadline_ns, int fd);
/* What waking for this much work is charged, where the target goes short of a CPU for it. */
double session_price_wake_ns(const Session *session, int64_t work_ns);
/* Charges sonde's own CPU time since the last call, if the target went short of a CPU for it. */
void session_charge_own_time(Session *session, CostKind kind);
/* Drops that time instead, where it lay within a wait that is charged anyway. */
void session_waive_own_time(Session *session);
/* The same for a stop of very many threads, which is far more work than the pause that the busy ones have. */
void session_charge_stop_work(Session *session, int64_t pause_ns);
/* Charges own time as `own_time_kind`, and brings the ledger up to now. */
void session_settle(Session *session);
/* For work that holds up the launch: neither its time nor its cost is part of the run. */
void session_stop_clock(Session *session);
void session_resume_clock(Session *session);
/* Whether sonde may do a millisecond of work that could wait. */
bool session_may_work(const Session *session);

/* What stopping a thread costs it, measured on first use. NULL where ptrace is denied. */
const StopCost *session_stop_cost(Session *session, GError **error);

bool session_wants_progress(const Session *session);
/* Shows the time, the cost so far, and this. */
void session_show_progress(Session *session, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Completes the draft once the run is over and everything measured is in it. */
void session_finish(Session *session);

/* As a shell would take it. */
char *command_quote(char **command, bool may_have_title);
