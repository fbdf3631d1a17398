/* A count is exact only if the probe was there before the first call. So the command is held before its first
 * instruction, and threads wait at two gates: in the loader, when it has mapped new libraries, and before an exec. */
#include "probe/probe_run.h"

#include "base/scoped.h"
#include "base/text.h"
#include "probe/roster.h"
#include "probe/visit.h"

/* Waiting at gates may overdraw the ledger this far. Then they shut until it has recovered. */
#define MOST_GATE_DEBT_NS (5.0 * MILLISECONDS)
#define BALANCE_TO_REOPEN_NS (LEDGER_MAX_SAVINGS_NS / 2)
#define LOAN_TERM_NS (200.0 * MILLISECONDS)
#define BETWEEN_CHORES_NS (5 * MILLISECONDS)
#define STOP_PATIENCE_NS (1 * SECONDS)

enum {
    LOADER_VISITS_AT_LAUNCH = 2 /* before and after it maps the libraries that the program was linked with */
};

typedef struct {
    Session *session;
    Meter *meter;
    Patcher *patcher;
    Roster *roster;
    Process *launched;
    unsigned launch_visits_left;
    bool keeps_gates_shut;
} ProbeRun;

static void prepare_new_code(const ProbeRun *run, Process *process, bool is_launch)
{
    double patience_ns = run->session->ledger.balance_ns + MOST_GATE_DEBT_NS;
    bool may_take_long = is_launch || run->session->budget == BUDGET_NONE;
    if (is_launch)
        session_stop_clock(run->session);
    patcher_read_map(run->patcher, process);
    if (!roster_catch_up(run->roster, may_take_long ? NEVER : clock_now_ns() + (int64_t)patience_ns))
        roster_fall_behind(run->roster);
    meter_step_in_time(run->meter, process);
    if (is_launch)
        session_resume_clock(run->session);
}

static void note_leak(const ProbeRun *run, const char *reason)
{
    patcher_note_leak(run->patcher);
    draft_add_skipped(run->session->draft, "some calls", reason);
}

/* The id is one that the target wrote, in its own PID namespace. It counts only if it is that of a thread of the
 * target's, and becomes the id by which sonde knows that thread. */
static Process *find_visitor(const ProbeRun *run, const Doorbell *doorbell, pid_t *tid)
{
    Target *target = run->session->target;
    for (int look = 0; look < 2; look++) {
        EACH_POINTER (Process, process, target_processes(target)) {
            const Thread *thread = process_find_inner_thread(process, *tid);
            if (thread && process_check_alive(process) && patcher_process_rings(run->patcher, process, doorbell)) {
                *tid = thread->tid;
                return process;
            }
        }
        target_survey_now(target);
    }
    return NULL;
}

/* Returns for how long sonde, rather than the exec itself, kept the thread waiting. */
static int64_t follow_exec(const ProbeRun *run, const Doorbell *doorbell, Process *process, pid_t tid)
{
    Target *target = run->session->target;
    pid_t pid = process->pid;
    int64_t started_ns = clock_now_ns();
    Tracee *tracee = tracer_request(target_tracer(target), process, (Thread){.tid = tid}, NULL);
    bool is_held = tracee && tracee_await(tracee, started_ns + STOP_PATIENCE_NS, false);
    int64_t waited_ns = clock_now_ns() - started_ns;
    doorbell_admit(doorbell);
    if (is_held && tracee->state == TRACEE_STOPPED && target_follow_exec(target, tracee)) {
        started_ns = clock_now_ns();
        Process *image = target_find_process(target, pid);
        if (image)
            prepare_new_code(run, image, false);
        waited_ns += clock_now_ns() - started_ns;
    } else if (!tracee || tracee->state != TRACEE_STOPPED) {
        note_leak(run,
                  "a program could not be held at its start: it gains privileges, or was not started by a main thread");
    }
    if (tracee)
        tracee_release(tracee);
    return waited_ns;
}

static void answer_door(ProbeRun *run, const Doorbell *doorbell)
{
    int64_t started_ns = clock_now_ns();
    pid_t tid;
    GateKind kind;
    Process *process = doorbell_visitor(doorbell, &tid, &kind) ? find_visitor(run, doorbell, &tid) : NULL;
    if (process && kind == GATE_EXEC) {
        meter_charge_wait(run->meter, follow_exec(run, doorbell, process, tid));
        return;
    }
    bool is_launch = process && process == run->launched && run->launch_visits_left > 0;
    if (process) {
        prepare_new_code(run, process, is_launch);
    } else {
        note_leak(run, "a process could not be held while it loaded code: it is no longer a descendant");
        patcher_open_gates(run->patcher, false);
        run->keeps_gates_shut = true;
    }
    int64_t waited_ns = clock_now_ns() - started_ns;
    doorbell_admit(doorbell);
    if (is_launch)
        run->launch_visits_left--;
    else
        meter_charge_wait(run->meter, waited_ns);
}

static void tend_gates(ProbeRun *run)
{
    const Ledger *ledger = &run->session->ledger;
    for (const Doorbell *doorbell; (doorbell = patcher_next_doorbell(run->patcher));) {
        session_settle(run->session);
        /* This visitor is served all the same, which the promise's slack covers. */
        if (ledger->balance_ns < -MOST_GATE_DEBT_NS) {
            note_leak(run, "the budget had no room to hold each new program and library until its probes were in; "
                           "--budget none counts them all");
            patcher_open_gates(run->patcher, false);
        }
        answer_door(run, doorbell);
        meter_step(run->meter);
    }
    if (ledger->balance_ns >= BALANCE_TO_REOPEN_NS && !run->keeps_gates_shut)
        patcher_open_gates(run->patcher, true);
}

/* With a loan, a short burst of calls at the start can be counted in full. */
static double first_loan_ns(const Session *session)
{
    return fmin(session->budget * LOAN_TERM_NS, LEDGER_MAX_SAVINGS_NS);
}

static bool launch(ProbeRun *run, GError **error)
{
    Session *session = run->session;
    Tracee *held;
    session_begin(session, first_loan_ns(session));
    if (!target_start_held(session->target, &held, error))
        return false;
    Process *process = held ? target_main_process(session->target) : NULL;
    if (process) {
        run->launched = process_ref(process);
        run->launch_visits_left = LOADER_VISITS_AT_LAUNCH;
        prepare_new_code(run, process, true);
    } else {
        draft_add_skipped(session->draft, target_path(session->target),
                          "it gains privileges when it starts, which it would not get if it were traced");
    }
    if (held)
        tracee_release(held);
    return true;
}

/* The run begins when the probes are in. What comes before keeps to the budget too, as the target is at work. */
static bool attach(const ProbeRun *run, GError **error)
{
    Session *session = run->session;
    session_begin(session, first_loan_ns(session));
    patcher_read_stale_maps(run->patcher);
    while (roster_is_behind(run->roster)) {
        bool may_work = session_may_work(session);
        if (may_work)
            roster_catch_up(run->roster, clock_now_ns() + MILLISECONDS);
        session_settle(session);
        if (!session_wait(session, session_now_ns(session) + (may_work ? 0 : BETWEEN_CHORES_NS), -1))
            break;
        if (session_wants_progress(session))
            session_show_progress(session, "reading its code");
    }
    session_begin(session, first_loan_ns(session));
    meter_restart(run->meter);
    if (!target_start(session->target, error))
        return false;
    session_stop_clock(session);
    int64_t longest_ns = 0;
    EACH_POINTER (Process, process, target_processes(session->target)) {
        patcher_read_map(run->patcher, process);
        int64_t pause_ns = meter_step_in_time(run->meter, process);
        session_charge_stop_work(session, pause_ns);
        longest_ns = MAX(longest_ns, pause_ns);
    }
    session_resume_clock(session);
    meter_charge_wait(run->meter, longest_ns);
    return true;
}

static void watch_to_end(ProbeRun *run)
{
    Session *session = run->session;
    int64_t due_ns;
    do {
        tend_gates(run);
        due_ns = roster_look_for_new_code(run->roster);
        int64_t meter_due_ns = meter_step(run->meter);
        due_ns = MIN(due_ns, meter_due_ns);
        if (session_wants_progress(session))
            session_show_progress(session, "%s calls seen", text_count(roster_calls(run->roster)).text);
    } while (session_sleep(session, due_ns, patcher_gate_fd(run->patcher)));
    meter_finish(run->meter);
    visit_end(session);
    roster_add_to_draft(run->roster);
}

bool probe_run(Session *session, const ProbeOptions *options, GError **error)
{
    Meter *meter = meter_new(session, error);
    if (!meter)
        return false;
    ProbeRun run = {session, meter, meter_patcher(meter),
                    .roster = roster_new(session, meter, options->patterns, options->timed)};
    roster_use_gates(run.roster);
    bool started = target_is_attached(session->target) ? attach(&run, error) : launch(&run, error);
    if (started)
        watch_to_end(&run);
    meter_free(meter);
    roster_free(run.roster);
    g_clear_pointer(&run.launched, process_unref);
    return started;
}
