#include "translate/runtime/memory.h"

#include "base/kernel.h"
#include "translate/runtime/request.h"

#include <errno.h>
#include <linux/mman.h>

enum {
    FIRST_HEAP_CHUNK_BYTES = 1 << 20,
    SMALLEST_RELEASE_BYTES = 32 << 10, /* less is not worth interrupting the other CPUs for */
    NO_SUCH_WAY_TO_MASK = -1,
};

enum {
    UNLOCKED,
    LOCKED,
    LOCKED_WITH_WAITERS
};

static uint64_t heap_used_bytes = KERNEL_PAGE_BYTES;
static uint8_t *heap_at;
static size_t heap_room;
static uint32_t lock_state;
static const Thread *lock_owner;

static size_t round_up(size_t bytes, size_t unit)
{
    return (bytes + unit - 1) / unit * unit;
}

void *heap_take_pages(size_t bytes)
{
    uint64_t start = pages_take(&heap_used_bytes, bytes);
    if (start + bytes > HEAP_BYTES)
        request_stop(STOP_NO_MEMORY, 0, NULL, 0);
    return (void *)(HEAP_ADDR + start);
}

void fill_pages(void *start, size_t bytes)
{
    KERNEL(madvise, (uintptr_t)start, bytes, MADV_POPULATE_WRITE);
}

void *heap_take_dense_pages(size_t bytes)
{
    void *start = heap_take_pages(bytes);
    if (bytes >= HUGE_PAGE_BYTES)
        KERNEL(madvise, (uintptr_t)start, bytes & ~(HUGE_PAGE_BYTES - 1), MADV_HUGEPAGE);
    return start;
}

void heap_release_pages(void *start, size_t bytes)
{
    if (bytes >= SMALLEST_RELEASE_BYTES)
        KERNEL(madvise, (uintptr_t)start, round_up(bytes, KERNEL_PAGE_BYTES), MADV_DONTNEED);
}

void *heap_take(size_t bytes)
{
    bytes = round_up(bytes, REF_UNIT);
    if (bytes > heap_room) {
        heap_room = MAX(bytes, heap_at ? HUGE_PAGE_BYTES : FIRST_HEAP_CHUNK_BYTES);
        heap_at = heap_take_dense_pages(heap_room);
    }
    heap_room -= bytes;
    heap_at += bytes;
    return heap_at - bytes;
}

void *store_take(Thread *thread, size_t bytes)
{
    void *taken = store_share_take(&thread->store, bytes);
    if (!taken)
        request_stop(STOP_NO_MEMORY, 0, NULL, 0);
    return taken;
}

void runtime_lock(void)
{
    if (!__sync_bool_compare_and_swap(&lock_state, UNLOCKED, LOCKED))
        while (__atomic_exchange_n(&lock_state, LOCKED_WITH_WAITERS, __ATOMIC_ACQUIRE) != UNLOCKED)
            KERNEL(futex, (uintptr_t)&lock_state, FUTEX_WAIT_PRIVATE, LOCKED_WITH_WAITERS);
    lock_owner = (const Thread *)guest_current();
}

void runtime_unlock(void)
{
    lock_owner = NULL;
    if (__atomic_exchange_n(&lock_state, UNLOCKED, __ATOMIC_RELEASE) == LOCKED_WITH_WAITERS)
        KERNEL(futex, (uintptr_t)&lock_state, FUTEX_WAKE_PRIVATE, 1);
}

void runtime_unlock_after(const Thread *ended)
{
    if (lock_owner == ended)
        runtime_unlock();
}

/* Has the kernel touch a word in each page, as a signal mask, by a call that changes nothing else. It reads the mask
 * before it refuses the way to apply it. Unlike process_vm_readv(), this grows a stack and passes seccomp filters. */
static bool probe_pages(uint64_t addr, size_t size, bool writes)
{
    if (addr == 0 || addr + size < addr)
        return false;
    for (uint64_t at = addr; at < addr + size; at = (at | (KERNEL_PAGE_BYTES - 1)) + 1) {
        uint64_t word_addr = MIN(at, addr + size - sizeof(uint64_t));
        if (KERNEL(rt_sigprocmask, (uint64_t)NO_SUCH_WAY_TO_MASK, writes ? 0 : word_addr, writes ? word_addr : 0,
                   sizeof(uint64_t)) == -EFAULT)
            return false;
    }
    return true;
}

bool program_can_read(uint64_t addr, size_t size)
{
    return probe_pages(addr, size, false);
}

bool program_can_write(uint64_t addr, size_t size)
{
    return probe_pages(addr, size, true);
}

bool program_read(void *to, uint64_t addr, size_t size)
{
    return program_can_read(addr, size) && __builtin_memcpy(to, (const void *)addr, size);
}

bool program_write(uint64_t addr, const void *from, size_t size)
{
    return program_can_write(addr, size) && __builtin_memcpy((void *)addr, from, size);
}
