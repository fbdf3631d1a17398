#include "sample/holder.h"

#include "base/scoped.h"
#include "sample/blocked.h"

#include <fcntl.h>
#include <linux/futex.h>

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

bool holder_still_holds(const Process *process, pid_t tid, uint64_t futex_addr)
{
    return !futex_addr || holder_named_by(process, futex_addr) == tid;
}

void holder_record(Session *session, Scribe *scribe, Process *process, pid_t tid, ObjectId lock, uint64_t futex_addr)
{
    g_auto(Stack) stack = stack_new();
    scoped_fd call_fd = procfs_open(process->pid, tid, "syscall", O_RDONLY);
    Sample sample;
    bool is_seen = blocked_sample(process, tid, call_fd, &stack, &sample)
                       ? sample.stack && holder_still_holds(process, tid, futex_addr)
                       : holder_sample_running(session, process, futex_addr, &stack, &sample);
    SampleRow row = is_seen ? scribe_observe(scribe, &sample).row : (SampleRow){0};
    if (is_seen && row.object != lock)
        draft_add_holder(session->draft, &(HolderRow){lock, row.context, row.offset, row.owner, !futex_addr});
}
