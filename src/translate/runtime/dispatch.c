#include "translate/runtime/dispatch.h"

#include "translate/runtime/cache.h"
#include "translate/runtime/lookup.h"
#include "translate/runtime/request.h"
#include "translate/runtime/signals.h"
#include "translate/runtime/syscalls.h"
#include "translate/runtime/tool.h"

#include <sys/mman.h>

enum {
    /* Finding the look-ups that lead to a retired block costs as much as some dozens of detours through it. */
    DETOURS_PER_SEARCH = 64
};

void dispatch_aim(Thread *thread, const Block *from, const Block *to, uint64_t addr)
{
    thread->block = to ?: from;
    thread->is_wild = !to;
    thread->wild_addr = addr;
    thread->cpu.resume_addr = to ? to->code_addr : addr;
}

void dispatch_to(Thread *thread, const Block *from, Way way, uint64_t addr)
{
    const Block *to = cache_block_at(thread, addr);
    if (to)
        tool_pass(thread, from, way, to);
    dispatch_aim(thread, from, to, addr);
}

static void pass_and_remember(Thread *thread, const Exit *exit, Block *to, bool is_looked_up)
{
    const Block *from = heap_pointer(exit->from);
    uint64_t site = (uintptr_t)thread->cpu.cursor + (uint64_t)(int64_t)tool_site_offset(from);
    Arrival arrival = tool_pass(thread, from, exit->way, to);
    if (is_looked_up && arrival.remembered)
        lookup_remember(thread, site, to->addr, arrival.needs_landing ? cache_landing_addr(to) : to->code_addr,
                        arrival.remembered);
}

static void take_exit(Thread *thread, Exit *exit)
{
    bool is_direct = exit->way <= WAY_CALL;
    uint64_t addr = is_direct ? exit->target_addr : thread->cpu.target;
    Block *to = is_direct ? cache_follow(thread, exit) : cache_block_at(thread, addr);
    if (to)
        pass_and_remember(thread, exit, to, is_direct ? exit->is_looked_up : exit->way != WAY_UNPAIRED_RETURN);
    dispatch_aim(thread, heap_pointer(exit->from), to, addr);
}

void runtime_dispatch(GuestCpu *cpu)
{
    Thread *thread = (Thread *)cpu;
    Exit *exit = heap_pointer(cpu->exit);
    Block *from = heap_pointer(exit->from);
    if (exit->way == WAY_SYSCALL) {
        syscall_run(thread, from);
    } else if (exit->way == WAY_TOOL) {
        tool_attend(thread);
        dispatch_aim(thread, from, from, from->addr);
    } else if (exit->way == WAY_STALE || exit->way == WAY_RETIRED) {
        if (exit->way == WAY_STALE)
            cache_retire(from);
        else if (++thread->retired_entries % DETOURS_PER_SEARCH == 0)
            lookup_forget(thread, (Range){from->addr, from->addr + 1});
        dispatch_to(thread, from, WAY_ONWARD, from->addr);
    } else {
        take_exit(thread, exit);
    }
}

_Noreturn void runtime_start(uint64_t entry_addr, uint64_t sp);

/* Sonde has mapped the runtime's memory, and sent the new program's one thread here in place of its entry. */
void runtime_start(uint64_t entry_addr, uint64_t sp)
{
    KERNEL(madvise, CACHE_ADDR, THREAD_AREAS_ADDR - CACHE_ADDR, MADV_DONTDUMP);
    cache_begin();
    /* A stand-in, until there is an area: even a failure needs a thread to report it. */
    static Thread stand_in = {.cpu.self = &stand_in};
    guest_make_current(&stand_in.cpu);
    Thread *thread = thread_take();
    if (!thread) {
        stand_in.request = store_take_pages(sizeof *stand_in.request);
        request_stop(STOP_NO_MEMORY, 0, NULL, 0);
    }
    guest_reset(&thread->cpu, sp);
    thread_adopt(thread);
    signals_begin_program(thread);
    const Block *first = cache_block_at(thread, entry_addr);
    if (!first)
        request_stop(STOP_UNREADABLE_CODE, entry_addr, NULL, 0);
    tool_begin_thread(thread, BEGIN_AFRESH, first);
    dispatch_aim(thread, first, first, entry_addr);
    gate_leave();
}
