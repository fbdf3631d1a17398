#include "target/hold.h"

#include "base/clock.h"
#include "base/scoped.h"
#include "target/stack_walk.h"

/* Counted from the last thread that did stop: on a crowded machine each needs its turn on a CPU. */
#define PATIENCE_NS (10 * MILLISECONDS)

enum {
    READ_AHEAD_BYTES = 16384,
    SEARCHED_STACK_BYTES = 65536
};

static bool request_new_threads(Tracer *tracer, Hold *hold, GHashTable *asked, GError **error)
{
    EACH_ITEM (Thread, thread, hold->process->threads) {
        if (!g_hash_table_add(asked, GINT_TO_POINTER(thread->tid)))
            continue;
        g_autoptr(GError) cause = NULL;
        Tracee *tracee = tracer_request(tracer, hold->process, *thread, &cause);
        if (tracee)
            g_ptr_array_add(hold->tracees, tracee);
        else if (!error_is(cause, SONDE_ERROR_GONE))
            return fail(error, SONDE_ERROR_DECLINED, "%s", cause->message);
    }
    return true;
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

Hold *hold_begin(Tracer *tracer, Process *process, GError **error)
{
    g_autoptr(Hold) hold = g_new(Hold, 1);
    *hold = (Hold){process, g_ptr_array_new_with_free_func((GDestroyNotify)tracee_release)};
    g_autoptr(GHashTable) asked = g_hash_table_new(NULL, NULL);
    /* A thread may start another before it stops, so go on until a listing shows nobody new. */
    for (guint known = G_MAXUINT; known != g_hash_table_size(asked);) {
        known = g_hash_table_size(asked);
        process_refresh_threads(process);
        if (!request_new_threads(tracer, hold, asked, error) || !await_all(hold, error))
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
    g_ptr_array_unref(hold->tracees);
    g_free(hold);
}

/* Reads a stopped thread's stacks piece by piece, wherever its frames lead. */
typedef struct {
    StackReader reader;
    StackCopy copy;
    pid_t tid;
    uint8_t bytes[READ_AHEAD_BYTES];
} LiveStack;

static bool live_stack_read_word(StackReader *reader, uint64_t addr, uint64_t *word)
{
    LiveStack *live = (LiveStack *)reader;
    if (live->copy.reader.read_word(&live->copy.reader, addr, word))
        return true;
    live->copy = stack_copy_take(live->tid, addr, live->bytes, sizeof live->bytes);
    return live->copy.reader.read_word(&live->copy.reader, addr, word);
}

/* Where the frames can't be told apart, any word on the stack might be such an address. */
static void list_stack_words(const Tracee *tracee, GArray *pcs)
{
    g_autofree void *words = g_malloc(SEARCHED_STACK_BYTES);
    uint64_t start = cpu_sp(&tracee->cpu) & ~(sizeof(uint64_t) - 1);
    StackCopy copy = stack_copy_take(tracee->thread.tid, start, words, SEARCHED_STACK_BYTES);
    g_array_append_vals(pcs, words, (guint)(range_size(copy.addrs) / sizeof(uint64_t)));
}

void hold_list_interrupted_pcs(const Hold *hold, GArray *pcs)
{
    const Process *process = hold->process;
    g_auto(Stack) stack = stack_new();
    g_autofree LiveStack *live = g_new(LiveStack, 1);
    live->reader.read_word = live_stack_read_word;
    EACH_POINTER (Tracee, tracee, hold->tracees) {
        if (tracee->state != TRACEE_STOPPED)
            continue;
        live->tid = tracee->thread.tid;
        live->copy = stack_copy_of(0, NULL, 0);
        stack_walk(&stack, process->space, process->detours, call_program_registers(process, tracee->cpu),
                   &live->reader);
        for (guint i = 1; i < stack.frames->len; i++) {
            const Frame *frame = &g_array_index(stack.frames, Frame, i);
            if (!frame->is_return)
                g_array_append_val(pcs, frame->runtime_pc);
        }
        if (!stack.is_whole || stack.used_frame_pointers)
            list_stack_words(tracee, pcs);
    }
}
