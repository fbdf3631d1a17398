#include "probe/surgery.h"

#include "base/scoped.h"
#include "target/injection.h"

#include <sys/syscall.h>

enum {
    UNMAPS_IN_INJECTION = 4 /* even, so that a table and its region go together */
};

static const Move *find_move(const GArray *moves, uint64_t pc)
{
    EACH_ITEM (Move, move, moves)
        if (range_holds(move->from, pc))
            return move;
    return NULL;
}

static bool move_threads(Hold *hold, const GArray *moves, GError **error)
{
    if (moves->len == 0)
        return true;
    const GArray *interrupted_pcs = hold_interrupted_pcs(hold);
    EACH_ITEM (uint64_t, pc, interrupted_pcs)
        if (find_move(moves, *pc))
            return fail(error, SONDE_ERROR_BUSY, "a signal handler would return into the middle of the patch");
    EACH_POINTER (Tracee, tracee, hold->tracees) {
        const Move *move = tracee->state == TRACEE_STOPPED ? find_move(moves, cpu_pc(&tracee->cpu)) : NULL;
        if (!move)
            continue;
        CpuState cpu = tracee->cpu;
        cpu_set_pc(&cpu, move->to);
        if (!tracee_set_cpu(tracee, &cpu, error))
            return false;
    }
    return true;
}

static bool holds(const Process *process, const Patch *patch, const uint8_t *bytes)
{
    size_t size = range_size(patch->addrs);
    return size > 0 && size <= PATCH_MAX_BYTES && process_holds_bytes(process, patch->addrs.start, bytes, size);
}

static bool has_shadow_stack(const Process *process)
{
    g_autofree char *status = process_read_file(process, "status");
    return status && strstr(status, "\nx86_Thread_features:\tshstk");
}

static bool check_insertion(const Process *process, const Trampoline *trampoline, GError **error)
{
    EACH_ITEM (Patch, patch, trampoline->patches)
        if (!holds(process, patch, patch->original))
            return fail(error, SONDE_ERROR_DECLINED, "its code in memory is not what its file holds");
    return !trampoline->forges_return || !has_shadow_stack(process) ||
           fail(error, SONDE_ERROR_DECLINED, "a call would have to move, which its shadow stack forbids");
}

bool surgery_insert(Hold *hold, const Trampoline *trampoline, GError **error)
{
    const Process *process = hold->process;
    if (!check_insertion(process, trampoline, error) || !move_threads(hold, trampoline->moves_in, error))
        return false;
    EACH_ITEM (Patch, patch, trampoline->patches)
        if (!process_write(process, patch->addrs.start, patch->patched, range_size(patch->addrs), error))
            return false;
    return true;
}

bool trampoline_is_in(const Trampoline *trampoline, const Process *process)
{
    const Patch *last = &g_array_index(trampoline->patches, Patch, trampoline->patches->len - 1);
    return holds(process, last, last->patched);
}

/* Patches go in in order and come out in reverse, so those that are in are the first. The very first holds the address
 * of the trampoline, which other code that has taken the place of an unloaded library would not. */
static guint count_patches_in(const Process *process, const Trampoline *trampoline)
{
    guint count = 0;
    EACH_ITEM (Patch, patch, trampoline->patches) {
        if (!holds(process, patch, patch->patched))
            break;
        count++;
    }
    return count;
}

bool surgery_remove(Hold *hold, const Trampoline *trampoline, GError **error)
{
    const Patch *patches = (const Patch *)trampoline->patches->data;
    guint count = count_patches_in(hold->process, trampoline);
    g_autoptr(GArray) moves = g_array_new(FALSE, FALSE, sizeof(Move));
    EACH_ITEM (Move, move, trampoline->moves_out)
        for (guint i = 0; i < count; i++)
            if (range_overlaps(move->from, patches[i].addrs))
                g_array_append_vals(moves, move, 1);
    if (!move_threads(hold, moves, error))
        return false;
    for (guint i = count; i-- > 0;)
        if (!process_write(hold->process, patches[i].addrs.start, patches[i].original, range_size(patches[i].addrs),
                           error))
            return false;
    return true;
}

/* A program without libc never replaces the thread pointer that sonde lent it. */
static bool take_back_thread_pointers(const Hold *hold, Range addrs, GError **error)
{
    EACH_POINTER (Tracee, tracee, hold->tracees) {
        CpuState cpu = tracee->cpu;
        if (tracee->state != TRACEE_STOPPED || !range_holds(addrs, cpu_thread_pointer(&cpu)))
            continue;
        cpu_set_thread_pointer(&cpu, 0);
        if (!tracee_set_cpu(tracee, &cpu, error))
            return false;
    }
    return true;
}

bool surgery_unmap(Hold *hold, GArray *ranges, GError **error)
{
    for (guint count; (count = MIN(ranges->len, UNMAPS_IN_INJECTION)) > 0; g_array_remove_range(ranges, 0, count)) {
        Syscall calls[UNMAPS_IN_INJECTION];
        for (guint i = 0; i < count; i++) {
            Range addrs = g_array_index(ranges, Range, i);
            calls[i] = (Syscall){SYS_munmap, {addrs.start, range_size(addrs)}, .keep = false};
            if (!take_back_thread_pointers(hold, addrs, error))
                return false;
        }
        Injection *injection = injection_begin(hold, calls, count, error);
        if (!injection)
            return false;
        injection_end(injection);
    }
    return true;
}
