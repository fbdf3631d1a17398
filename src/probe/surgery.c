#include "probe/surgery.h"

#include "base/scoped.h"

void surgery_clear(Surgery *surgery)
{
    g_clear_pointer(&surgery->interrupted_pcs, g_array_unref);
}

static const Move *find_move(const GArray *moves, uint64_t pc)
{
    EACH_ITEM (Move, move, moves)
        if (range_holds(move->from, pc))
            return move;
    return NULL;
}

static bool move_threads(Surgery *surgery, const GArray *moves, GError **error)
{
    if (moves->len == 0)
        return true;
    if (!surgery->interrupted_pcs) {
        surgery->interrupted_pcs = g_array_new(FALSE, FALSE, sizeof(uint64_t));
        hold_list_interrupted_pcs(surgery->hold, surgery->interrupted_pcs);
    }
    EACH_ITEM (uint64_t, pc, surgery->interrupted_pcs)
        if (find_move(moves, *pc))
            return fail(error, SONDE_ERROR_BUSY, "a signal handler would return into the middle of the patch");
    EACH_POINTER (Tracee, tracee, surgery->hold->tracees) {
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
    return process_holds_bytes(process, patch->addrs.start, bytes, range_size(patch->addrs));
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

bool surgery_insert(Surgery *surgery, const Trampoline *trampoline, GError **error)
{
    const Process *process = surgery->hold->process;
    if (!check_insertion(process, trampoline, error) || !move_threads(surgery, trampoline->moves_in, error))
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

bool surgery_remove(Surgery *surgery, const Trampoline *trampoline, GError **error)
{
    const Process *process = surgery->hold->process;
    /* Its library may have been unloaded, and other code be there now. */
    EACH_ITEM (Patch, patch, trampoline->patches)
        if (!holds(process, patch, patch->patched))
            return true;
    if (!move_threads(surgery, trampoline->moves_out, error))
        return false;
    for (guint i = trampoline->patches->len; i-- > 0;) {
        const Patch *patch = &g_array_index(trampoline->patches, Patch, i);
        if (!process_write(process, patch->addrs.start, patch->original, range_size(patch->addrs), error))
            return false;
    }
    return true;
}
