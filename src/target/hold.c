#include "target/hold.h"

#include "arch/x86_64/cpu_state.h"
#include "base/clock.h"
#include "base/scoped.h"
#include "target/stack_walk.h"

/* Counted from the last thread that did stop: on a crowded machine each needs its turn on a CPU. */
#define PATIENCE_NS (10 * MILLISECONDS)
#define DORMANT_NS (100 * MILLISECONDS)

enum {
    SEARCHED_STACK_BYTES = 65536,
    FEW_THREADS = 8, /* not worth a round of their own */
};

static bool is_dormant(const Thread *thread, int64_t now_ns)
{
    return thread->sleep.since_ns && now_ns - thread->sleep.since_ns >= DORMANT_NS;
}

static bool request(Tracer *tracer, Hold *hold, GHashTable *asked, Thread thread, GError **error)
{
    g_autoptr(GError) cause = NULL;
    Tracee *tracee = g_hash_table_add(asked, GINT_TO_POINTER(thread.tid))
                         ? tracer_request(tracer, hold->process, thread, &cause)
                         : NULL;
    if (tracee)
        g_ptr_array_add(hold->tracees, tracee);
    return !cause || error_is(cause, SONDE_ERROR_GONE) ||
           fail(error, error_is(cause, SONDE_ERROR_BUSY) ? SONDE_ERROR_BUSY : SONDE_ERROR_DECLINED, "%s",
                cause->message);
}

/* The first thread comes last, and is let go first: see tracer_escort() for what its being traced does to others. */
static bool request_new_threads(Tracer *tracer, Hold *hold, GHashTable *asked, bool only_dormant, GError **error)
{
    const Process *process = hold->process;
    int64_t now_ns = clock_now_ns();
    EACH_ITEM (Thread, thread, process->threads)
        if (thread->tid != process->pid && (!only_dormant || is_dormant(thread, now_ns)) &&
            !request(tracer, hold, asked, *thread, error))
            return false;
    const Thread *first = only_dormant ? NULL : process_find_thread(process, process->pid);
    return !first || request(tracer, hold, asked, *first, error);
}

static bool await_all(const Hold *hold, GError **error)
{
    EACH_POINTER (Tracee, tracee, hold->tracees) {
        TaskStat stat;
        pid_t tid = tracee->thread.tid;
        if (!tracee_await(tracee, clock_now_ns() + PATIENCE_NS, false) && procfs_stat(hold->process->pid, tid, &stat) &&
            !task_has_ended(&stat))
            return fail(error, SONDE_ERROR_BUSY, "thread %d did not stop in time", tid);
    }
    return true;
}

static bool stop_dormant(Tracer *tracer, Hold *hold, GHashTable *asked, GError **error)
{
    if (hold->process->threads->len <= FEW_THREADS)
        return true;
    if (!request_new_threads(tracer, hold, asked, true, error) || !await_all(hold, error))
        return false;
    hold->dormant = hold->tracees->len;
    if (hold->dormant > FEW_THREADS)
        hold_interrupted_pcs(hold);
    return true;
}

static bool is_everyone(const Hold *hold)
{
    guint stopped = 0;
    EACH_POINTER (Tracee, tracee, hold->tracees)
        stopped += tracee->state == TRACEE_STOPPED;
    return stopped == procfs_count_threads(hold->process->pid);
}

/* A thread may start another before it stops, so go on until the count is right or a listing shows nobody new. */
static bool stop_the_rest(Tracer *tracer, Hold *hold, GHashTable *asked, GError **error)
{
    for (bool is_listed = false;; is_listed = true) {
        guint known = g_hash_table_size(asked);
        if (!request_new_threads(tracer, hold, asked, false, error) || !await_all(hold, error))
            return false;
        if ((is_listed && known == g_hash_table_size(asked)) || is_everyone(hold))
            return true;
        process_refresh_threads(hold->process);
    }
}

Hold *hold_begin(Tracer *tracer, Process *process, int64_t *pause_ns, GError **error)
{
    g_autoptr(Hold) hold = g_new(Hold, 1);
    *hold = (Hold){process, g_ptr_array_new(), .interrupted_pcs = g_array_new(FALSE, FALSE, sizeof(uint64_t))};
    g_autoptr(GHashTable) asked = g_hash_table_new(NULL, NULL);
    if (!stop_dormant(tracer, hold, asked, error))
        return NULL;
    hold->started_ns = clock_now_ns();
    if (!stop_the_rest(tracer, hold, asked, error)) {
        if (pause_ns)
            *pause_ns = MAX(*pause_ns, clock_now_ns() - hold->started_ns);
        return NULL;
    }
    if (!process_check_alive(process)) {
        fail(error, SONDE_ERROR_GONE, "process %d has ended", process->pid);
        return NULL;
    }
    return g_steal_pointer(&hold);
}

void hold_end(Hold *hold)
{
    EACH_POINTER (Tracee, tracee, hold->tracees)
        if (tracee->thread.tid == hold->process->pid)
            tracee_release(tracee);
    for (guint i = hold->tracees->len; i-- > 0;) {
        Tracee *tracee = g_ptr_array_index(hold->tracees, i);
        if (tracee->thread.tid != hold->process->pid)
            tracee_release(tracee);
    }
    g_ptr_array_unref(hold->tracees);
    g_array_unref(hold->interrupted_pcs);
    g_free(hold);
}

/* Where the frames can't be told apart, the stack is searched for whatever looks like a signal's frame. */
static void search_stack(const Tracee *tracee, GArray *pcs)
{
    g_autofree uint64_t *words = g_malloc(SEARCHED_STACK_BYTES);
    uint64_t start = cpu_sp(&tracee->cpu) & ~(sizeof(uint64_t) - 1);
    StackCopy copy = stack_copy_take(tracee->thread.tid, start, words, SEARCHED_STACK_BYTES);
    size_t count = range_size(copy.addrs) / sizeof(uint64_t);
    for (size_t i = 0; i < count; i++)
        if (cpu_is_pc_in_signal_frame(&words[i], count - i))
            g_array_append_val(pcs, words[i]);
}

const GArray *hold_interrupted_pcs(Hold *hold)
{
    const Process *process = hold->process;
    g_auto(Stack) stack = stack_new();
    for (; hold->walked < hold->tracees->len; hold->walked++) {
        const Tracee *tracee = g_ptr_array_index(hold->tracees, hold->walked);
        if (tracee->state != TRACEE_STOPPED)
            continue;
        LiveStack live;
        stack_walk(&stack, process->space, process->detours, call_program_registers(process, tracee->cpu),
                   live_stack_start(&live, tracee->thread.tid));
        for (guint i = 1; i < stack.frames->len; i++) {
            const Frame *frame = &g_array_index(stack.frames, Frame, i);
            if (!frame->is_return)
                g_array_append_val(hold->interrupted_pcs, frame->runtime_pc);
        }
        if (!stack.is_whole || stack.has_guesses)
            search_stack(tracee, hold->interrupted_pcs);
    }
    return hold->interrupted_pcs;
}

bool hold_may_run(Hold *hold, Range addrs)
{
    EACH_POINTER (Tracee, tracee, hold->tracees)
        if (tracee->state == TRACEE_STOPPED && range_holds(addrs, cpu_pc(&tracee->cpu)))
            return true;
    const GArray *pcs = hold_interrupted_pcs(hold);
    EACH_ITEM (uint64_t, pc, pcs)
        if (range_holds(addrs, *pc))
            return true;
    return false;
}
