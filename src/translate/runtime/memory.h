/* The runtime's memory, and safe ways into the program's. All that is handed out is zeroed. Where there is none left,
 * the process ends. */
#pragma once

#include "translate/runtime/thread.h"

/* A pointer into the heap, which is private to the process. 0 is none. */
typedef uint32_t HeapRef;

static inline void *heap_pointer(HeapRef ref)
{
    return (void *)(HEAP_ADDR + (uint64_t)ref * REF_UNIT);
}

static inline HeapRef heap_ref(const void *pointer)
{
    return (HeapRef)(((uintptr_t)pointer - HEAP_ADDR) / REF_UNIT);
}

/* Needs the lock. */
void *heap_take(size_t bytes);

/* These don't. Released pages can still be read, as they were or as zeros. */
void *heap_take_pages(size_t bytes);
void *heap_take_dense_pages(size_t bytes); /* all of which will be used */
void heap_release_pages(void *start, size_t bytes);

/* For pages that will be read before they are written. Each would otherwise fault twice, and interrupt every CPU that
 * runs another thread. */
void fill_pages(void *start, size_t bytes);

void *store_take(Thread *thread, size_t bytes);

/* The one lock, for all that a process's threads share. A signal's handler never runs while it is held. */
void runtime_lock(void);
void runtime_unlock(void);
/* For the parent of a vfork, whose child may have been killed with it. */
void runtime_unlock_after(const Thread *ended);

/* Each is false where the kernel would give EFAULT. */
bool program_read(void *to, uint64_t addr, size_t size);
bool program_write(uint64_t addr, const void *from, size_t size);
bool program_can_read(uint64_t addr, size_t size);
/* It may overwrite those bytes. */
bool program_can_write(uint64_t addr, size_t size);
