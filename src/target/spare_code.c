#include "target/spare_code.h"

#include "arch/x86_64/syscall_code.h"

static bool is_unused_by_module(const Mapping *mapping, Range addrs)
{
    size_t count;
    const Segment *segments = module_segments(mapping->module, &count);
    for (size_t i = 0; i < count; i++)
        if (range_overlaps(addrs,
                           (Range){segments[i].addrs.start + mapping->bias, segments[i].memory_end + mapping->bias}))
            return false;
    return true;
}

bool spare_code_find(Process *process, GError **error)
{
    if (process->spare_code.end)
        return true;
    process_refresh_map(process);
    /* From the top, where the vdso, the loader and libc lie, which are never unloaded. */
    for (guint i = process->space->mappings->len; i-- > 0;) {
        const Mapping *mapping = &g_array_index(process->space->mappings, Mapping, i);
        Range tail = {mapping->addrs.end - SPARE_CODE_BYTES, mapping->addrs.end};
        if (mapping->module && mapping->is_patchable && is_unused_by_module(mapping, tail)) {
            process->spare_code = tail;
            return true;
        }
    }
    return fail(error, SONDE_ERROR_DECLINED, "its code has no spare bytes from which to make a system call");
}

static Range finish_part(const Process *process)
{
    return (Range){process->spare_code.end - FINISH_CODE_BYTES, process->spare_code.end};
}

static Range injection_part(const Process *process)
{
    return (Range){process->spare_code.start, finish_part(process).start};
}

static GBytes *finish_code(const Process *process)
{
    g_autoptr(Emitter) code = emitter_new(finish_part(process).start);
    emit_finish_transfer(code);
    GBytes *bytes = emitter_finish(code);
    g_assert(bytes && g_bytes_get_size(bytes) <= FINISH_CODE_BYTES);
    return bytes;
}

bool spare_code_write_finish(Process *process)
{
    if (!spare_code_find(process, NULL))
        return false;
    g_autoptr(GBytes) bytes = finish_code(process);
    process->has_finished_transfers = true;
    return process_write_bytes(process, finish_part(process).start, bytes, NULL);
}

bool spare_code_holds_injection(Process *process)
{
    uint8_t bytes[SPARE_CODE_BYTES];
    return spare_code_find(process, NULL) && process_read(process, process->spare_code.start, bytes, sizeof bytes) &&
           memmem(bytes, sizeof bytes, SPARE_CODE_SIGNATURE, sizeof SPARE_CODE_SIGNATURE);
}

bool spare_code_holds_finish(Process *process)
{
    if (!spare_code_find(process, NULL))
        return false;
    g_autoptr(GBytes) finish = finish_code(process);
    return process_holds_bytes(process, finish_part(process).start, g_bytes_get_data(finish, NULL),
                               g_bytes_get_size(finish));
}

bool spare_code_check_vacant(Hold *hold, GError **error)
{
    return !spare_code_holds_injection(hold->process) || !hold_may_run(hold, injection_part(hold->process)) ||
           fail(error, SONDE_ERROR_BUSY, "a thread is still making an earlier sonde's system calls");
}

static void restore_part(const Process *process, Range part)
{
    const Mapping *mapping = address_space_find(process->space, part.start);
    uint8_t bytes[SPARE_CODE_BYTES];
    if (mapping && mapping->module) {
        module_copy_code_page(mapping->module, part.start - mapping->bias, bytes, range_size(part));
        process_write(process, part.start, bytes, range_size(part), NULL);
    }
}

bool spare_code_restore_injection(Hold *hold, GError **error)
{
    if (!spare_code_check_vacant(hold, error))
        return false;
    if (spare_code_holds_injection(hold->process))
        restore_part(hold->process, injection_part(hold->process));
    return true;
}

bool spare_code_restore_finish(Hold *hold, GError **error)
{
    if (!spare_code_holds_finish(hold->process))
        return true;
    if (hold_may_run(hold, finish_part(hold->process)))
        return fail(error, SONDE_ERROR_BUSY, "a thread is finishing a transfer that a stop cut short");
    restore_part(hold->process, finish_part(hold->process));
    return true;
}

/* By changing a spare byte in one and looking at the other, since containers forbid kcmp. It is the last byte, which no
 * code of ours reaches. */
bool spare_code_is_shared(Process *child, const Process *parent)
{
    uint8_t spare;
    if (!spare_code_find(child, NULL) || !process_read(child, child->spare_code.end - 1, &spare, 1))
        return true;
    uint64_t addr = child->spare_code.end - 1;
    uint8_t changed = ~spare;
    bool shares = !process_write(child, addr, &changed, 1, NULL) || process_holds_bytes(parent, addr, &changed, 1);
    process_write(child, addr, &spare, 1, NULL);
    return shares;
}
