/* What code inside a measured process does with the store: take room in it, and ask sonde things. It needs no libc. */
#pragma once

#include "arch/x86_64/runtime/gate.h"
#include "translate/store.h"

#include <linux/mman.h>
#include <sys/syscall.h>
#include <time.h>

/* The pages that one thread has taken. They grow with its needs. */
typedef struct {
    uint8_t *at;
    size_t room;
    size_t taken;
} StoreShare;

/* A large tree is all over the TLB. Shared memory has no huge pages by default, but they can be had by collapsing a
 * range of which something is there. Failing that, one call that fills it costs far less than a fault for each page. */
static inline void store_fill_chunk(uint8_t *chunk, size_t bytes)
{
    *(volatile uint8_t *)chunk = 0;
    if (bytes != HUGE_PAGE_BYTES || KERNEL(madvise, (uintptr_t)chunk, bytes, MADV_COLLAPSE) != 0)
        KERNEL(madvise, (uintptr_t)chunk, bytes, MADV_POPULATE_WRITE);
}

static inline bool store_share_grow(StoreShare *share, size_t bytes)
{
    const size_t smallest = 16 << 10;
    size_t usual = share->taken >= HUGE_PAGE_BYTES ? HUGE_PAGE_BYTES : share->taken / 4;
    size_t room = bytes > usual ? bytes : usual;
    room = room > smallest ? (room + KERNEL_PAGE_BYTES - 1) & -(size_t)KERNEL_PAGE_BYTES : smallest;
    uint8_t *chunk = store_take_pages(room);
    if (!chunk)
        return false;
    if (share->taken > 0)
        store_fill_chunk(chunk, room);
    *share = (StoreShare){chunk, room, share->taken + room};
    return true;
}

/* Zeroed. NULL once the store is full. */
static inline void *store_share_take(StoreShare *share, size_t bytes)
{
    bytes = (bytes + REF_UNIT - 1) & -(size_t)REF_UNIT;
    if (bytes > share->room && !store_share_grow(share, bytes))
        return NULL;
    share->room -= bytes;
    share->at += bytes;
    return share->at - bytes;
}

static inline bool sonde_listens(void)
{
    return __atomic_load_n(&STORE_HEADER->sonde_tid, __ATOMIC_ACQUIRE) & FUTEX_TID_MASK;
}

/* Waits for the answer. False if sonde has gone. */
static inline bool store_ask(Request *request)
{
    const struct timespec look_for_sonde = {.tv_nsec = 100 * 1000 * 1000};
    if (!sonde_listens())
        return false;
    store_push(&STORE_HEADER->requests, &request->next, request);
    __atomic_fetch_add(&STORE_HEADER->doorbell, 1, __ATOMIC_RELEASE);
    KERNEL(futex, (uintptr_t)&STORE_HEADER->doorbell, FUTEX_WAKE, 1);
    while (!__atomic_load_n(&request->is_answered, __ATOMIC_ACQUIRE) && sonde_listens())
        KERNEL(futex, (uintptr_t)&request->is_answered, FUTEX_WAIT, 0, (uintptr_t)&look_for_sonde);
    return request->is_answered;
}
