#include "translate/runtime/thread.h"

#include "base/kernel.h"
#include "translate/runtime/cache.h"
#include "translate/runtime/dispatch.h"
#include "translate/runtime/request.h"
#include "translate/runtime/signals.h"
#include "translate/runtime/tool.h"

#include <errno.h>
#include <linux/sched.h>
#include <sys/mman.h>

static Thread *threads;
static unsigned area_count;
static unsigned threads_in_use;

Thread *threads_first(void)
{
    return __atomic_load_n(&threads, __ATOMIC_ACQUIRE);
}

bool thread_is_alone(void)
{
    return __atomic_load_n(&threads_in_use, __ATOMIC_ACQUIRE) == 1;
}

/* The address is a hint, which keeps the area out of the program's way. */
static Thread *map_area(void)
{
    long addr = KERNEL(mmap, THREAD_AREAS_ADDR + area_count * GUEST_AREA_BYTES, GUEST_AREA_BYTES,
                       PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, (uint64_t)-1);
    if (kernel_result_is_error(addr))
        return NULL;
    KERNEL(madvise, (uint64_t)addr, GUEST_AREA_BYTES, MADV_DONTDUMP);
    KERNEL(madvise, (uint64_t)addr, GUEST_AREA_BYTES, MADV_NOHUGEPAGE);
    Thread *thread = (Thread *)addr;
    thread->next = threads;
    __atomic_store_n(&threads, thread, __ATOMIC_RELEASE);
    area_count++;
    return thread;
}

/* Its look-ups can stay: they are keyed by cursors that no new thread will have. */
static Thread *reuse_area(void)
{
    Thread *thread = threads;
    while (thread && __atomic_load_n(&thread->is_in_use, __ATOMIC_ACQUIRE))
        thread = thread->next;
    if (thread) {
        __builtin_memset(thread, 0, offsetof(Thread, is_in_use));
        KERNEL(madvise, (uintptr_t)thread + GUEST_RETURNS, GUEST_AREA_BYTES - GUEST_RETURNS, MADV_DONTNEED);
    }
    return thread;
}

Thread *thread_take(void)
{
    runtime_lock();
    Thread *thread = reuse_area() ?: map_area();
    if (thread) {
        thread->is_in_use = true;
        thread->cpu.self = thread;
        __atomic_fetch_add(&threads_in_use, 1, __ATOMIC_RELAXED);
    }
    runtime_unlock();
    return thread;
}

static void thread_give_back(Thread *thread)
{
    __atomic_fetch_sub(&threads_in_use, 1, __ATOMIC_RELEASE);
    __atomic_store_n(&thread->is_in_use, false, __ATOMIC_RELEASE);
}

void thread_adopt(Thread *thread)
{
    thread->request = store_take(thread, sizeof *thread->request);
    guest_make_current(&thread->cpu);
    stack_t stack = thread_signal_stack(thread);
    KERNEL(sigaltstack, (uintptr_t)&stack);
}

/* The other threads are gone, but their return slots stay: a coroutine may have been left in one. */
static void begin_forked_process(void)
{
    threads_in_use = 1;
    tool_begin_process();
    runtime_unlock();
}

static void run_child(GuestCpu *cpu)
{
    Thread *thread = (Thread *)cpu;
    const Block *from = thread->block;
    uint64_t flags = thread->clone_flags;
    thread_adopt(thread);
    if (!(flags & CLONE_VM))
        begin_forked_process();
    else if (!thread->leaves_slots)
        fill_pages(guest_lookup_table(cpu), LOOKUP_ENTRIES * sizeof(LookupEntry));
    signals_begin_clone(thread, flags);
    const Block *first = cache_block_at(thread, block_end(from));
    bool is_on_its_own = (flags & (CLONE_VM | CLONE_VFORK)) == CLONE_VM;
    tool_begin_thread(thread, is_on_its_own ? BEGIN_AFRESH : BEGIN_AS_CLONE, first ?: from);
    dispatch_aim(thread, from, first, block_end(from));
    signals_release(thread->signals.return_mask);
    gate_leave();
}

/* Any of the calls that clone, with the child sent to the runtime's stack. */
typedef struct {
    SystemCall call;
    union {
        struct clone_args fields;
        uint8_t bytes[KERNEL_PAGE_BYTES];
    } arguments;
    uint64_t flags;
    uint64_t program_sp; /* 0 for the parent's */
} Cloning;

static long read_clone3(Cloning *cloning)
{
    struct clone_args *fields = &cloning->arguments.fields;
    uint64_t size = cloning->call.args[1];
    if (size < CLONE_ARGS_SIZE_VER0 || size > sizeof cloning->arguments)
        return size < CLONE_ARGS_SIZE_VER0 ? -EINVAL : -E2BIG;
    if (!program_read(fields, cloning->call.args[0], size))
        return -EFAULT;
    cloning->call.args[0] = (uintptr_t)fields;
    cloning->flags = fields->flags;
    cloning->program_sp = fields->stack + fields->stack_size;
    return !fields->stack == !fields->stack_size ? 0 : -EINVAL;
}

static long cloning_read(Cloning *cloning, const SystemCall *call)
{
    cloning->call = *call;
    if (call->number == SYS_clone3)
        return read_clone3(cloning);
    if (call->number != SYS_clone)
        cloning->call = (SystemCall){SYS_clone, {SIGCHLD | (call->number == SYS_vfork ? CLONE_VM | CLONE_VFORK : 0)}};
    cloning->flags = (uint32_t)cloning->call.args[0];
    cloning->program_sp = cloning->call.args[1];
    return 0;
}

static void cloning_set_stack(Cloning *cloning, const Thread *child)
{
    if (cloning->call.number == SYS_clone3) {
        cloning->arguments.fields.stack = (uintptr_t)child;
        cloning->arguments.fields.stack_size = GUEST_STACK_TOP;
    } else {
        cloning->call.args[1] = (uintptr_t)child + GUEST_STACK_TOP;
    }
}

static void prepare_child(Thread *child, const Thread *parent, const Block *from, const Cloning *cloning)
{
    guest_inherit(&child->cpu, &parent->cpu);
    guest_return_from_kernel(&child->cpu, 0, block_end(from));
    guest_set_sp(&child->cpu, cloning->program_sp ?: guest_sp(&parent->cpu));
    child->cpu.cursor = parent->cpu.cursor;
    child->block = from;
    child->parent = parent;
    child->clone_flags = cloning->flags;
    child->leaves_slots = (cloning->flags & (CLONE_VM | CLONE_VFORK)) == (CLONE_VM | CLONE_VFORK);
    signals_prepare_clone(child, parent, cloning->flags);
}

/* A fork copies the lock, which must not be another thread's then. */
static long make_clone(const Cloning *cloning, Thread *child)
{
    bool shares_memory = cloning->flags & CLONE_VM;
    if (!shares_memory)
        runtime_lock();
    long result = gate_clone(&cloning->call, &child->cpu, run_child);
    if (!shares_memory)
        runtime_unlock();
    else if (child->leaves_slots)
        runtime_unlock_after(child);
    if (result < 0 || !shares_memory || child->leaves_slots)
        thread_give_back(child);
    return result;
}

long thread_clone(Thread *thread, const Block *from, const SystemCall *call)
{
    Cloning cloning;
    long result = cloning_read(&cloning, call);
    uint64_t mask;
    if (result < 0 || !signals_hold(thread, &mask))
        return result ?: GATE_RESTART;
    Thread *child = thread_take();
    if (!child)
        request_stop(STOP_NO_MEMORY, 0, NULL, 0);
    prepare_child(child, thread, from, &cloning);
    child->signals.return_mask = mask;
    cloning_set_stack(&cloning, child);
    result = make_clone(&cloning, child);
    signals_release(mask);
    return result;
}

long thread_exit(Thread *thread, int status)
{
    uint64_t mask;
    if (!signals_hold(thread, &mask))
        return GATE_RESTART;
    tool_end_thread(thread);
    if (thread->leaves_slots)
        KERNEL(exit, (uint64_t)status);
    __atomic_fetch_sub(&threads_in_use, 1, __ATOMIC_RELEASE);
    gate_end_thread(&thread->is_in_use, status);
}
