#include "arch/x86_64/cpu_state.h"
#include "sample/holder.h"

#define STOP_PATIENCE_NS (1 * MILLISECONDS)
#define TOLERATED_DEBT_NS (5.0 * MILLISECONDS)

bool holder_sample_running(Session *session, Process *process, uint64_t futex_addr, Stack *stack, Sample *sample)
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
    bool holds = tracee->state == TRACEE_STOPPED && holder_still_holds(process, sample->tid, futex_addr);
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
