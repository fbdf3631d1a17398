#include "sample/holder.h"

#include "base/scoped.h"
#include "sample/blocked.h"

#include <fcntl.h>
#include <linux/futex.h>

#define STOP_PATIENCE_NS (1 * MILLISECONDS)
#define TOLERATED_DEBT_NS (5.0 * MILLISECONDS)

/* How glibc's pthread_mutex_t begins. With priority inheritance, and in musl, the word itself may be the owner's id. */
typedef struct {
    uint32_t word;
    uint32_t count;
    int32_t owner;
} MutexStart;

pid_t holder_named_by(const Process *process, uint64_t futex_addr)
{
    MutexStart mutex;
    if (!futex_addr || !process_read(process, futex_addr, &mutex, sizeof mutex) || mutex.word == 0)
        return 0;
    bool is_id = mutex.word & FUTEX_WAITERS && (mutex.word & FUTEX_TID_MASK) > EBUSY;
    const Thread *thread =
        process_find_inner_thread(process, is_id ? (pid_t)(mutex.word & FUTEX_TID_MASK) : mutex.owner);
    return thread ? thread->tid : 0;
}

static bool still_holds(const Process *process, pid_t tid, uint64_t futex_addr)
{
    return !futex_addr || holder_named_by(process, futex_addr) == tid;
}

static bool sample_running(Session *session, Process *process, uint64_t futex_addr, Stack *stack, Sample *sample)
{
    const StopCost *stop = session->ledger.balance_ns > -TOLERATED_DEBT_NS ? session_stop_cost(session, NULL) : NULL;
    const Thread *thread = process_find_thread(process, sample->tid);
    if (!stop || !thread)
        return false;
    tracer_escort(target_tracer(session->target), process, thread->tid);
    Tracee *tracee = tracer_request(target_tracer(session->target), process, *thread, NULL);
    if (!tracee)
        return false;
    tracee_await(tracee, clock_now_ns() + STOP_PATIENCE_NS, false);
    int64_t stopped_ns = clock_now_ns();
    bool holds = tracee->state == TRACEE_STOPPED && still_holds(process, sample->tid, futex_addr);
    if (holds) {
        *sample = (Sample){process->pid, sample->tid, .stack = stack, .syscall = cpu_syscall(&tracee->cpu)};
        sample->activity = sample->syscall == NO_SYSCALL ? ACTIVITY_OWN_CODE : ACTIVITY_SYSCALL;
        sample->registers = call_program_registers(process, tracee->cpu);
        LiveStack live;
        stack_walk(stack, process->space, process->detours, sample->registers, live_stack_start(&live, sample->tid));
    }
    double cost_ns = 2 * stop->wake_ns + (double)(clock_now_ns() - stopped_ns);
    tracee_release(tracee);
    ledger_predict(&session->ledger, cost_ns);
    ledger_charge(&session->ledger, COST_BASE, cost_ns);
    return holds;
}

void holder_record(Session *session, Scribe *scribe, Process *process, pid_t tid, ObjectId lock, uint64_t futex_addr)
{
    g_auto(Stack) stack = stack_new();
    scoped_fd call_fd = procfs_open(process->pid, tid, "syscall", O_RDONLY);
    Sample sample;
    bool is_seen = blocked_sample(process, tid, call_fd, &stack, &sample)
                       ? sample.stack && still_holds(process, tid, futex_addr)
                       : sample_running(session, process, futex_addr, &stack, &sample);
    SampleRow row = is_seen ? scribe_observe(scribe, &sample).row : (SampleRow){0};
    if (is_seen && row.object != lock)
        draft_add_holder(session->draft, &(HolderRow){lock, row.context, row.offset, row.owner, !futex_addr});
}
