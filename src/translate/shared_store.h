/* Sonde's side of the store. There is one at a time, and it belongs to the thread that opened it. */
#pragma once

#include "base/error.h"
#include "translate/store.h"

typedef struct SharedStore SharedStore;

/* The file holds the runtime's image after the store. `runtime` is NULL where nothing will be translated. */
SharedStore *shared_store_open(GBytes *runtime, GError **error);
void shared_store_free(SharedStore *store);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SharedStore, shared_store_free)

/* Tells the processes that are still there that no answer will come. */
void shared_store_stop_listening(SharedStore *store);

int shared_store_fd(const SharedStore *store);
uint64_t shared_store_entry_addr(const SharedStore *store);

/* It has input when there may be requests. */
int shared_store_doorbell_fd(const SharedStore *store);
/* The head of their list. */
StoreRef shared_store_take_requests(const SharedStore *store);
void shared_store_answer(Request *request);

/* NULL unless that much has been handed out there. */
static inline void *store_checked(uint64_t addr, size_t bytes)
{
    uint64_t used_bytes = MIN(STORE_HEADER->used_bytes, STORE_BYTES);
    uint64_t offset = addr - STORE_ADDR;
    return offset % REF_UNIT == 0 && offset >= sizeof(StoreHeader) && offset < used_bytes &&
                   bytes <= used_bytes - offset
               ? (void *)addr
               : NULL;
}

static inline void *store_checked_ref(StoreRef ref, size_t bytes)
{
    return store_checked((uintptr_t)store_pointer(ref), bytes);
}

/* No sound list is longer than this. */
static inline uint64_t store_most_items(size_t item_bytes)
{
    return MIN(STORE_HEADER->used_bytes, STORE_BYTES) / item_bytes;
}

/* Goes along a list whose items have a `next`, until it ends or proves damaged. */
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are a type and a declared name
#define EACH_IN_STORE(Type, item, head)                                                                                \
    for (uint64_t item##_left = store_most_items(sizeof(Type)); item##_left > 0; item##_left = 0)                      \
        for (const Type *item = store_checked_ref(head, sizeof(Type)); item && item##_left-- > 0;                      \
             item = store_checked_ref(item->next, sizeof(Type)))
// NOLINTEND(bugprone-macro-parentheses)
