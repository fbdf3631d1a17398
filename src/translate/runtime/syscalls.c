#include "translate/runtime/syscalls.h"

#include "base/kernel.h"
#include "translate/runtime/cache.h"
#include "translate/runtime/dispatch.h"
#include "translate/runtime/request.h"
#include "translate/runtime/signals.h"
#include "translate/runtime/tool.h"

#include <asm/prctl.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

enum {
    FIRST_SHADOW_STACK_REQUEST = 0x5001,
    LAST_SHADOW_STACK_REQUEST = 0x5005,
};

static Range pages_at(uint64_t addr, uint64_t size)
{
    uint64_t end = (addr + size + KERNEL_PAGE_BYTES - 1) & -(uint64_t)KERNEL_PAGE_BYTES;
    return (Range){addr, end >= addr ? end : addr};
}

static void check_is_programs(Range addrs)
{
    bool is_ours = range_overlaps(addrs, (Range){IMAGE_ADDR, THREAD_AREAS_ADDR});
    for (const Thread *thread = threads_first(); thread && !is_ours; thread = thread->next)
        is_ours = range_overlaps(addrs, (Range){(uintptr_t)thread, (uintptr_t)thread + GUEST_AREA_BYTES});
    if (is_ours)
        request_stop(STOP_MAPS_OVER_TRANSLATOR, addrs.start, NULL, 0);
}

/* Code is forgotten before the call, since another thread may put new code there at once; and after it, since another
 * may have asked about the old mapping meanwhile. */
static long change_map(const SystemCall *call, Range addrs, bool spares_volatile)
{
    if (addrs.start % KERNEL_PAGE_BYTES != 0 || addrs.start == addrs.end)
        return gate_syscall(call);
    check_is_programs(addrs);
    cache_forget(addrs, spares_volatile);
    long result = gate_syscall(call);
    if (!thread_is_alone())
        cache_forget(addrs, spares_volatile);
    return result;
}

static long remap(const SystemCall *call)
{
    if (call->args[3] & MREMAP_FIXED) {
        check_is_programs(pages_at(call->args[4], call->args[2]));
        cache_forget(pages_at(call->args[4], call->args[2]), false);
    }
    return change_map(call, pages_at(call->args[0], call->args[1]), false);
}

static long detach_shared_memory(const SystemCall *call)
{
    runtime_lock();
    Range known = code_map_known_range(call->args[0]);
    runtime_unlock();
    return change_map(call, known, false);
}

static long control_architecture(Thread *thread, const SystemCall *call)
{
    const uint64_t highest_user_addr = (UINT64_C(1) << 47) - KERNEL_PAGE_BYTES;
    int request = (int)call->args[0];
    if (request == ARCH_GET_GS)
        return program_write(call->args[1], &thread->cpu.gs_base, sizeof thread->cpu.gs_base) ? 0 : -EFAULT;
    if (request >= FIRST_SHADOW_STACK_REQUEST && request <= LAST_SHADOW_STACK_REQUEST)
        return -EINVAL;
    if (request != ARCH_SET_GS)
        return gate_syscall(call);
    if (call->args[1] >= highest_user_addr)
        return -EPERM;
    thread->cpu.gs_base = call->args[1];
    return 0;
}

/* The handler of a signal that ends such a wait runs with its mask, of which the frame shows nothing. */
static long wait_with_mask(Thread *thread, const SystemCall *call, uint64_t mask_addr)
{
    ThreadSignals *signals = &thread->signals;
    signals->has_wait_mask = mask_addr && program_read(&signals->wait_mask, mask_addr, sizeof signals->wait_mask);
    long result = gate_syscall(call);
    signals->has_wait_mask = false;
    return result;
}

static uint64_t read_pointer(uint64_t addr)
{
    uint64_t pointer;
    return addr && program_read(&pointer, addr, sizeof pointer) ? pointer : 0;
}

static uint64_t shift_limit(uint64_t limit, bool is_for_kernel)
{
    const uint64_t allowance = UINT64_C(1) << 47;
    if (is_for_kernel)
        return limit < allowance ? limit + allowance : limit;
    return limit - allowance < allowance ? limit - allowance : limit;
}

/* The runtime's own address space would use up any such limit. So the kernel is given one that nothing reaches, from
 * which the program's can be read back, after an exec too. */
static long limit_memory(uint64_t resource, uint64_t new_addr, uint64_t old_addr)
{
    struct rlimit limits[2] = {0};
    if (new_addr && !program_read(&limits[0], new_addr, sizeof *limits))
        return -EFAULT;
    limits[0] = (struct rlimit){shift_limit(limits[0].rlim_cur, true), shift_limit(limits[0].rlim_max, true)};
    long result = KERNEL(prlimit64, 0, resource, new_addr ? (uintptr_t)&limits[0] : 0, (uintptr_t)&limits[1]);
    STORE_HEADER->has_lifted_limit |= result == 0 && new_addr && limits[0].rlim_cur != RLIM_INFINITY;
    limits[1] = (struct rlimit){shift_limit(limits[1].rlim_cur, false), shift_limit(limits[1].rlim_max, false)};
    return result == 0 && old_addr && !program_write(old_addr, &limits[1], sizeof *limits) ? -EFAULT : result;
}

static long exchange_limit(const SystemCall *call)
{
    const uint64_t *args = call->args;
    bool has_pid = call->number == SYS_prlimit64;
    uint64_t resource = (unsigned)args[has_pid];
    bool is_own = !has_pid || (int)args[0] == 0 || (int)args[0] == KERNEL(getpid, 0);
    if (!is_own || (resource != RLIMIT_AS && resource != RLIMIT_DATA))
        return gate_syscall(call);
    if (has_pid)
        return limit_memory(resource, args[2], args[3]);
    return call->number == SYS_setrlimit ? limit_memory(resource, args[1], 0) : limit_memory(resource, 0, args[1]);
}

static bool is_privileged(const struct stat *file, uint64_t path_addr)
{
    static const char capabilities[] = "security.capability";
    return file->st_mode & (S_ISUID | S_ISGID) || KERNEL(getxattr, path_addr, (uintptr_t)capabilities) > 0;
}

/* Sonde puts the runtime into the new program, and gives it the mask. Until then no signal must come. */
static long execute(Thread *thread, const SystemCall *call)
{
    bool has_folder = call->number == SYS_execveat;
    uint64_t path_addr = call->args[has_folder];
    struct stat file = {0};
    long result = KERNEL(newfstatat, has_folder ? call->args[0] : (uint64_t)AT_FDCWD, path_addr, (uintptr_t)&file,
                         has_folder ? call->args[4] & (AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW) : 0);
    if (result == -ENOENT || result == -EFAULT)
        return result;
    uint64_t mask;
    if (!signals_hold(thread, &mask))
        return GATE_RESTART;

    Request *request = request_begin(thread, REQUEST_EXEC);
    request->signal_mask = mask;
    request->is_privileged = is_privileged(&file, path_addr);
    for (const uint8_t *path = (const uint8_t *)path_addr;
         result == 0 && path && *path && request->text_bytes < sizeof request->text; path++)
        request->text[request->text_bytes++] = *path;
    bool is_followed = store_ask(thread->request) && request->is_followed;
    if (!is_followed)
        signals_release(mask);
    signals_show_trap_action(thread, true);
    result = gate_syscall(call);
    signals_show_trap_action(thread, false);
    if (is_followed) {
        request_begin(thread, REQUEST_LET_GO);
        store_ask(thread->request);
        signals_release(mask);
    }
    return result;
}

static long make_call(Thread *thread, const Block *from, SystemCall *call)
{
    const uint64_t *args = call->args;
    switch (call->number) {
    case SYS_mmap:
        return args[3] & MAP_FIXED ? change_map(call, pages_at(args[0], args[1]), false) : gate_syscall(call);
    case SYS_munmap:
        return change_map(call, pages_at(args[0], args[1]), false);
    case SYS_mprotect:
    case SYS_pkey_mprotect:
        return change_map(call, pages_at(args[0], args[1]), args[2] & PROT_EXEC);
    case SYS_mremap:
        return remap(call);
    case SYS_shmdt:
        return detach_shared_memory(call);
    case SYS_mlockall: /* which would otherwise fill all the address space that the runtime has set aside */
        call->args[0] |= args[0] ? MCL_ONFAULT : 0;
        return gate_syscall(call);
    case SYS_clone:
    case SYS_clone3:
    case SYS_fork:
    case SYS_vfork:
        return thread_clone(thread, from, call);
    case SYS_exit:
        return thread_exit(thread, (int)args[0]);
    case SYS_execve:
    case SYS_execveat:
        return execute(thread, call);
    case SYS_rt_sigaction:
        return signals_set_action(thread, call);
    case SYS_sigaltstack:
        return signals_set_stack(thread, call);
    case SYS_rt_sigreturn:
        return signals_return(thread, from);
    case SYS_rt_sigsuspend:
        return wait_with_mask(thread, call, args[0]);
    case SYS_ppoll:
        return wait_with_mask(thread, call, args[3]);
    case SYS_epoll_pwait:
    case SYS_epoll_pwait2:
        return wait_with_mask(thread, call, args[4]);
    case SYS_pselect6:
    case SYS_io_pgetevents:
        return wait_with_mask(thread, call, read_pointer(args[5]));
    case SYS_getrlimit:
    case SYS_setrlimit:
    case SYS_prlimit64:
        return exchange_limit(call);
    case SYS_arch_prctl:
        return control_architecture(thread, call);
    case SYS_rseq: /* the kernel would not know its critical sections in the cache */
        return -ENOSYS;
    default:
        return gate_syscall(call);
    }
}

void syscall_run(Thread *thread, const Block *from)
{
    SystemCall call = guest_system_call(&thread->cpu);
    tool_before_syscall(thread, &call);
    long result = thread->cpu.has_signal ? GATE_RESTART : make_call(thread, from, &call);
    tool_after_syscall(thread, &call, result);
    if (result != GATE_RESTART) {
        guest_return_from_kernel(&thread->cpu, result, block_end(from));
        dispatch_to(thread, from, WAY_ONWARD, block_end(from));
        return;
    }
    unsigned step = from->count - 1U;
    tool_cut(thread, from, step);
    dispatch_to(thread, from, WAY_ONWARD, from->addr + block_bytes_before(from, step));
}
