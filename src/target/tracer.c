#include "target/tracer.h"

#include "arch/x86_64/cpu_state.h"
#include "base/clock.h"
#include "base/kernel.h"
#include "base/scoped.h"
#include "target/minder.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

enum {
    MOST_ATTACHED = 256,
    MOST_LOOKS = 4,
    STOPS_TO_KNOW = 4,
};

#define ESCORT_PATIENCE_NS (2 * MILLISECONDS)
#define BRIEF_LOOK_NS (15 * MICROSECONDS)
#define SPIN_NS (100 * MICROSECONDS)
#define STEP_SPIN_NS (40 * MICROSECONDS)
#define STEP_PATIENCE_NS (5 * SECONDS)
#define FAREWELL_PATIENCE_NS (50 * MILLISECONDS)

struct Tracer {
    GHashTable *tracees; /* by thread id */
};

static void tracee_free(void *data)
{
    Tracee *tracee = data;
    process_unref(tracee->process);
    g_free(tracee);
}

Tracer *tracer_new(void)
{
    Tracer *tracer = g_new(Tracer, 1);
    tracer->tracees = g_hash_table_new_full(NULL, NULL, NULL, tracee_free);
    return tracer;
}

static long trace(enum __ptrace_request request, const Tracee *tracee, uintptr_t data)
{
    return ptrace(request, tracee->thread.tid, NULL, data);
}

static void interrupt(Tracee *tracee)
{
    trace(PTRACE_INTERRUPT, tracee, 0);
    tracee->is_interrupted = true;
}

static void resume(Tracee *tracee)
{
    trace(PTRACE_SYSCALL, tracee, (uintptr_t)tracee->signal);
    tracee->signal = 0;
    tracee->state = TRACEE_RUNNING;
}

void tracee_detach(Tracee *tracee)
{
    /* This fails only if it was killed meanwhile, and then its end is still ours to collect. */
    tracee->state = trace(PTRACE_DETACH, tracee, (uintptr_t)tracee->signal) == 0 ? TRACEE_GONE : TRACEE_RUNNING;
}

static bool is_watched(const Tracee *tracee)
{
    return tracee->wait.deadline_ns || tracee->is_escort;
}

/* A first thread that is slow to stop is traced for longer than whoever asked for the stop will wait. */
static bool is_first_thread_stopping(const Tracee *tracee)
{
    const Tracee *first = g_hash_table_lookup(tracee->tracer->tracees, GINT_TO_POINTER(tracee->process->pid));
    return first && first->state == TRACEE_RUNNING && first->is_interrupted;
}

static bool is_at_fragile_call(const Tracee *tracee)
{
    TaskCall call = {.number = cpu_syscall(&tracee->cpu)};
    for (unsigned i = 0; i < G_N_ELEMENTS(call.args); i++)
        call.args[i] = cpu_syscall_arg(&tracee->cpu, i);
    return call_is_fragile(tracee->process, &call) || call_is_finishing_transfer(tracee->process, &tracee->cpu);
}

static void let_go(Tracee *tracee)
{
    if (is_first_thread_stopping(tracee)) {
        tracee->thread.makes_fragile_calls |= is_at_fragile_call(tracee);
        tracee->is_escort |= tracee->thread.makes_fragile_calls;
    }
    if (is_watched(tracee) && !tracee->is_group_stopped)
        resume(tracee);
    else
        tracee_detach(tracee);
}

void traced_end_pass_on(pid_t pid, pid_t tid)
{
    TaskStat stat;
    bool is_our_child = tid == pid && procfs_stat(pid, pid, &stat) && stat.parent == getpid();
    if (!is_our_child)
        waitpid(tid, NULL, __WALL | WNOHANG);
}

/* An exec gives a thread the id of its process's first, and its old id is never heard of again. */
static bool has_become_first_thread(const Tracee *tracee)
{
    pid_t pid = tracee->process->pid;
    const Tracee *first = g_hash_table_lookup(tracee->tracer->tracees, GINT_TO_POINTER(pid));
    return tracee->thread.tid != pid && (!first || first->state == TRACEE_GONE) && procfs_tracer(pid, pid) == gettid();
}

/* The status of the stop that it is in, with its registers read; or 0 while it runs, and once it has gone. */
static int peek(Tracee *tracee)
{
    siginfo_t info = {0};
    while (waitid(P_PID, (id_t)tracee->thread.tid, &info, WEXITED | WSTOPPED | WNOHANG | WNOWAIT | __WALL) != 0) {
        if (!has_become_first_thread(tracee)) {
            tracee->state = TRACEE_GONE;
            return 0;
        }
        tracee->thread.tid = tracee->process->pid;
    }
    if (info.si_pid == 0)
        return 0;
    if (info.si_code != CLD_TRAPPED) {
        traced_end_pass_on(tracee->process->pid, tracee->thread.tid);
        tracee->state = TRACEE_GONE;
        return 0;
    }
    tracee->is_interrupted = false;
    int event = info.si_status >> EVENT_SHIFT;
    tracee->signal = event || info.si_status == SYSCALL_STOP ? 0 : info.si_status;
    tracee->is_group_stopped = event == PTRACE_EVENT_STOP && (info.si_status & SIGNAL_MASK) != SIGTRAP;
    if (event == PTRACE_EVENT_EXIT) {
        tracee_detach(tracee);
        return 0;
    }
    /* If an exec has changed its id, the kernel refuses every request until the stop has been collected. */
    if (event == PTRACE_EVENT_EXEC)
        waitid(P_PID, (id_t)tracee->thread.tid, &(siginfo_t){0}, WSTOPPED | WNOHANG | __WALL);
    return trace(PTRACE_GETREGS, tracee, (uintptr_t)&tracee->cpu) == 0 ? info.si_status : 0;
}

bool tracee_set_cpu(Tracee *tracee, const CpuState *cpu, GError **error)
{
    tracee->cpu = *cpu;
    return trace(PTRACE_SETREGS, tracee, (uintptr_t)cpu) == 0 ||
           fail_errno(error, "cannot set the registers of thread %d", tracee->thread.tid);
}

/* /proc shows no call of a thread that waits for a CPU, so on a crowded machine only its stops may tell. */
static void note_fragility(const Tracee *tracee, bool is_mended)
{
    Thread *listed = process_find_thread(tracee->process, tracee->thread.tid);
    if (!listed || listed->makes_fragile_calls)
        return;
    int64_t result = cpu_syscall(&tracee->cpu) == NO_SYSCALL ? 0 : cpu_syscall_result(&tracee->cpu);
    bool may_have_slept = kernel_will_restart(result) || result > PIPE_BUF;
    listed->makes_fragile_calls = is_mended || (may_have_slept && is_at_fragile_call(tracee));
}

/* Done as soon as the stop is seen, to leave the least time in which sonde's death would let it show. */
static void hide_stop(Tracee *tracee)
{
    Process *process = tracee->process;
    CpuState cpu = tracee->cpu;
    bool has_moved_bytes = cpu_syscall(&cpu) != NO_SYSCALL && cpu_syscall_result(&cpu) > 0;
    bool is_ours = has_moved_bytes && (!tracee->signal || process_ignores_signal(process, tracee->signal));
    bool is_mended = cpu_is_native(&cpu) && (call_resume_wait(process, tracee->thread, &cpu, &tracee->wait) ||
                                             (is_ours && call_resume_transfer(process, tracee->thread.tid, &cpu)));
    if (is_mended)
        tracee_set_cpu(tracee, &cpu, NULL);
    note_fragility(tracee, is_mended);
    tracee->is_escort &= cpu_syscall(&cpu) == NO_SYSCALL ? call_is_finishing_transfer(process, &cpu)
                                                         : kernel_will_restart(cpu_syscall_result(&cpu));
}

/* Such a stop is no place to stay or to detach: detaching leaves a signal pending, which fails a call that is about to
 * be made. So the thread is sent on to a stop outside the call. */
static void pass_syscall_stop(Tracee *tracee)
{
    bool is_entering = cpu_is_entering_syscall(&tracee->cpu);
    if (!timed_wait_is_at(&tracee->wait, &tracee->cpu))
        tracee->wait.deadline_ns = 0;
    if (!is_entering) {
        hide_stop(tracee);
        if (!kernel_will_restart(cpu_syscall_result(&tracee->cpu)))
            tracee->wait.deadline_ns = 0;
    }
    if (tracee->claims || !is_watched(tracee) || !is_entering)
        interrupt(tracee);
    resume(tracee);
}

bool tracee_poll(Tracee *tracee)
{
    int status = tracee->state == TRACEE_RUNNING ? peek(tracee) : 0;
    if (status == SYSCALL_STOP) {
        pass_syscall_stop(tracee);
    } else if (status >> EVENT_SHIFT == PTRACE_EVENT_EXEC) {
        interrupt(tracee);
        resume(tracee);
    } else if (status) {
        tracee->state = TRACEE_STOPPED;
        hide_stop(tracee);
        if (!tracee->claims)
            let_go(tracee);
    }
    return tracee->state != TRACEE_RUNNING;
}

static bool seize(Tracee *tracee, GError **error)
{
    pid_t tid = tracee->thread.tid;
    /* The id may have passed to a stranger since it was listed. */
    if (tgkill(tracee->process->pid, tid, 0) != 0 && errno == ESRCH)
        return fail(error, SONDE_ERROR_GONE, "thread %d has ended", tid);
    uintptr_t options = PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEEXEC | PTRACE_O_TRACEEXIT;
    if (trace(PTRACE_SEIZE, tracee, options) == 0)
        return true;
    if (minder_holds(tracee->process->pid, tid))
        return fail(error, SONDE_ERROR_BUSY, "an earlier sonde is ending a wait of thread %d", tid);
    /* A minder may have let go just now. */
    if (trace(PTRACE_SEIZE, tracee, options) == 0)
        return true;
    int cause = errno;
    TaskStat stat;
    errno = procfs_stat(tracee->process->pid, tid, &stat) && !task_has_ended(&stat) ? cause : ESRCH;
    return fail_errno(error, "ptrace may not stop thread %d", tid);
}

static Tracee *attach(Tracer *tracer, Process *process, Thread thread, GError **error)
{
    Tracee *tracee = g_hash_table_lookup(tracer->tracees, GINT_TO_POINTER(thread.tid));
    if (!tracee) {
        tracee = g_new(Tracee, 1);
        *tracee = (Tracee){.process = process_ref(process), .state = TRACEE_GONE};
        g_hash_table_insert(tracer->tracees, GINT_TO_POINTER(thread.tid), tracee);
    }
    process_ref(process);
    process_unref(tracee->process);
    tracee->process = process;
    if (tracee->state == TRACEE_GONE) {
        *tracee = (Tracee){tracer, process, thread, TRACEE_GONE, .claims = tracee->claims};
        if (!seize(tracee, error))
            return NULL;
        tracee->state = TRACEE_RUNNING;
    }
    return tracee;
}

/* A thread that has been woken can be in its next wait a microsecond after it gets a CPU, and waking takes longer. So
 * the answer holds for a moment, unless the look itself took long. */
static bool still_sleeps(const Sleep *sleep, int stat_fd, int times_fd)
{
    for (int look = 1;; look++) {
        int64_t before_ns = clock_now_ns();
        TaskStat stat;
        TaskTimes times;
        if (!procfs_stat_from(stat_fd, &stat) || stat.state != 'S' || !procfs_times_from(times_fd, &times) ||
            times.slices != sleep->slices)
            return false;
        if (look == MOST_LOOKS || clock_now_ns() - before_ns <= BRIEF_LOOK_NS)
            return true;
    }
}

/* Its wait began when it fell asleep only if it still sleeps now. Once the stop is asked for, it can begin no other. */
static void interrupt_sleeper(Tracee *tracee)
{
    Thread *thread = &tracee->thread;
    pid_t pid = tracee->process->pid;
    TaskCall call;
    bool start_matters =
        thread->sleep.since_ns && procfs_call(pid, thread->tid, &call) && call_is_fragile(tracee->process, &call);
    scoped_fd stat_fd = start_matters ? procfs_open(pid, thread->tid, "stat", O_RDONLY) : -1;
    scoped_fd times_fd = start_matters ? procfs_open(pid, thread->tid, "schedstat", O_RDONLY) : -1;
    if (!start_matters || !still_sleeps(&thread->sleep, stat_fd, times_fd))
        thread->sleep.since_ns = 0;
    interrupt(tracee);
}

Tracee *tracer_request(Tracer *tracer, Process *process, Thread thread, GError **error)
{
    Tracee *tracee = attach(tracer, process, thread, error);
    if (!tracee)
        return NULL;
    Thread *listed = process_find_thread(process, thread.tid);
    if (listed)
        listed->stops++;
    tracee->claims++;
    if (tracee->state == TRACEE_RUNNING && !tracee->is_interrupted)
        interrupt_sleeper(tracee);
    return tracee;
}

static bool is_in_fragile_call(const Process *process, Thread *thread)
{
    if (thread->sleep.since_ns && thread->sleep.slices == thread->sturdy_slices)
        return false;
    TaskCall call;
    bool is_blocked = procfs_call(process->pid, thread->tid, &call);
    bool is_fragile = is_blocked && call_is_fragile(process, &call);
    thread->was_seen_in_call |= is_blocked;
    thread->sturdy_slices = is_blocked && !is_fragile ? thread->sleep.slices : 0;
    return is_fragile;
}

/* One that is between two such calls, or may be, is only told to stop, which it does before it can make the next. */
static void escort(Tracer *tracer, Process *process, Thread *thread)
{
    bool is_fragile = is_in_fragile_call(process, thread);
    thread->makes_fragile_calls |= is_fragile;
    bool is_stranger = !thread->was_seen_in_call && thread->stops < STOPS_TO_KNOW;
    Tracee *tracee = thread->makes_fragile_calls || is_stranger ? tracer_request(tracer, process, *thread, NULL) : NULL;
    if (!tracee)
        return;
    tracee->is_escort = true;
    if (is_fragile)
        tracee_await(tracee, clock_now_ns() + ESCORT_PATIENCE_NS, false);
    /* If it has left the call meanwhile, it stays stopped until the next round of service. */
    if (tracee->state == TRACEE_STOPPED && !is_watched(tracee))
        tracee->claims--;
    else
        tracee_release(tracee);
}

/* A signal to a process is aimed at its first thread, and SIGCHLD at the one that forked. */
void tracer_escort(Tracer *tracer, Process *process, pid_t stopped_tid)
{
    if (stopped_tid != process->pid && !process->has_children)
        return;
    EACH_ITEM (Thread, thread, process->threads) {
        const Tracee *tracee = g_hash_table_lookup(tracer->tracees, GINT_TO_POINTER(thread->tid));
        if (thread->tid != stopped_tid && (!tracee || tracee->state == TRACEE_GONE) &&
            g_hash_table_size(tracer->tracees) < MOST_ATTACHED)
            escort(tracer, process, thread);
    }
}

void tracee_release(Tracee *tracee)
{
    if (--tracee->claims == 0 && tracee->state == TRACEE_STOPPED)
        let_go(tracee);
}

static void sleep_until_sigchld(int64_t deadline_ns)
{
    sigset_t child;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    struct timespec timeout = timespec_from_ns(MAX(deadline_ns - clock_now_ns(), 0));
    sigtimedwait(&child, NULL, &timeout);
}

bool tracee_await(Tracee *tracee, int64_t deadline_ns, bool may_spin)
{
    int64_t spin_until_ns = may_spin ? clock_now_ns() + SPIN_NS : 0;
    while (!tracee_poll(tracee)) {
        int64_t now_ns = clock_now_ns();
        if (now_ns >= deadline_ns)
            return false;
        if (now_ns >= spin_until_ns)
            sleep_until_sigchld(deadline_ns);
    }
    return true;
}

int64_t tracer_service(Tracer *tracer)
{
    int64_t next_ns = NEVER;
    GHashTableIter tracees;
    g_hash_table_iter_init(&tracees, tracer->tracees);
    for (Tracee *tracee; g_hash_table_iter_next(&tracees, NULL, (void **)&tracee);) {
        if (tracee->claims)
            continue;
        if (tracee->state == TRACEE_STOPPED)
            let_go(tracee);
        if (tracee_poll(tracee))
            g_hash_table_iter_remove(&tracees);
        else if (tracee->wait.deadline_ns > clock_now_ns())
            next_ns = MIN(next_ns, tracee->wait.deadline_ns);
        else if (!tracee->is_interrupted && (tracee->wait.deadline_ns || !tracee->is_escort))
            interrupt(tracee);
    }
    return next_ns;
}

/* Nothing but the scheduler keeps it from stopping. */
static bool awaits_cpu(const Tracee *tracee)
{
    TaskStat stat;
    return procfs_stat(tracee->process->pid, tracee->thread.tid, &stat) && (stat.state == 'R' || stat.state == 't');
}

/* The request has failed its wait already, and only a stop lets that be mended. */
static bool await_last_stop(Tracee *tracee)
{
    int64_t give_up_ns = clock_now_ns() + STEP_PATIENCE_NS;
    while (!tracee_await(tracee, clock_now_ns() + FAREWELL_PATIENCE_NS, false))
        if (!awaits_cpu(tracee) || clock_now_ns() >= give_up_ns)
            return false;
    return tracee->state == TRACEE_STOPPED;
}

static void say_farewell(Tracee *tracee, GArray *waiting)
{
    tracee->claims = 1;
    if (tracee->state == TRACEE_RUNNING)
        interrupt(tracee);
    if (!await_last_stop(tracee))
        return;
    if (timed_wait_is_at(&tracee->wait, &tracee->cpu) && !tracee->is_group_stopped)
        g_array_append_vals(waiting, (MindedWait[]){minded_wait_of(tracee)}, 1);
    tracee_detach(tracee);
}

static gboolean is_first_and_awaits_cpu(G_GNUC_UNUSED void *tid, void *value, G_GNUC_UNUSED void *data)
{
    const Tracee *tracee = value;
    return tracee->thread.tid == tracee->process->pid && is_first_thread_stopping(tracee) && awaits_cpu(tracee);
}

/* First threads go first, while their escorts are still there. */
void tracer_leave(Tracer *tracer)
{
    for (int64_t give_up_ns = clock_now_ns() + STEP_PATIENCE_NS;
         g_hash_table_find(tracer->tracees, is_first_and_awaits_cpu, NULL) && clock_now_ns() < give_up_ns;
         tracer_service(tracer))
        sleep_until_sigchld(clock_now_ns() + MILLISECONDS);
    g_autoptr(GArray) waiting = g_array_new(FALSE, FALSE, sizeof(MindedWait));
    GHashTableIter tracees;
    g_hash_table_iter_init(&tracees, tracer->tracees);
    g_autoptr(GPtrArray) others = g_ptr_array_new();
    for (Tracee *tracee; g_hash_table_iter_next(&tracees, NULL, (void **)&tracee);) {
        if (tracee->thread.tid == tracee->process->pid)
            say_farewell(tracee, waiting);
        else
            g_ptr_array_add(others, tracee);
    }
    EACH_POINTER (Tracee, tracee, others)
        say_farewell(tracee, waiting);
    minder_start(waiting);
    g_hash_table_remove_all(tracer->tracees);
}

void tracer_free(Tracer *tracer)
{
    tracer_leave(tracer);
    g_hash_table_unref(tracer->tracees);
    g_free(tracer);
}

/* Resumes the thread and returns the status of its next stop, or 0. Most steps are over sooner than a sleep would be.
 */
static int step(Tracee *tracee, GError **error)
{
    resume(tracee);
    int64_t started_ns = clock_now_ns();
    int status;
    while (!(status = peek(tracee)) && tracee->state == TRACEE_RUNNING &&
           clock_now_ns() < started_ns + STEP_PATIENCE_NS)
        if (clock_now_ns() >= started_ns + STEP_SPIN_NS)
            sleep_until_sigchld(clock_now_ns() + MILLISECONDS);
    if (status)
        tracee->state = TRACEE_STOPPED;
    else if (tracee->state == TRACEE_RUNNING)
        interrupt(tracee);
    if (!status)
        fail(error, SONDE_ERROR_GONE, "thread %d ended, or never came back", tracee->thread.tid);
    return status;
}

bool tracee_run_to_syscall(Tracee *tracee, GError **error)
{
    for (int status; (status = step(tracee, error)) != SYSCALL_STOP;) {
        if (!status)
            return false;
        if (tracee->is_group_stopped)
            return fail(error, SONDE_ERROR_BUSY, "thread %d was stopped by a signal", tracee->thread.tid);
    }
    return true;
}

bool tracee_settle(Tracee *tracee, GError **error)
{
    interrupt(tracee);
    return step(tracee, error) != 0;
}
