#include "sample/blocked.h"

#include "target/interrupted_call.h"

bool blocked_sample(Process *process, pid_t tid, int call_fd, Stack *stack, Sample *sample)
{
    *sample = (Sample){process->pid, tid, .state = THREAD_BLOCKED, .activity = ACTIVITY_HIDDEN, .syscall = NO_SYSCALL};
    TaskCall call = {0};
    errno = 0;
    bool is_shown = procfs_call_from(call_fd, &call);
    if (!is_shown && errno == 0)
        return false;
    TaskStat stat = {0};
    if (!is_shown || call.number == NO_SYSCALL || !call.pc)
        if (!procfs_stat(process->pid, tid, &stat) || stat.state == 'R' || task_has_ended(&stat))
            return false;
    if (!is_shown || !call.pc)
        return true;
    sample->activity = call.number != NO_SYSCALL ? ACTIVITY_SYSCALL
                       : stat.state == 'D'       ? ACTIVITY_FAULT
                                                 : ACTIVITY_STOPPED;
    sample->syscall = call.number;
    sample->registers = call_blocked_registers(process, &call);
    sample->stack = stack;
    LiveStack live;
    process_walk_stack(process, stack, sample->registers, live_stack_start(&live, tid));
    return true;
}
