#include "translate/shared_store.h"

#include "base/scoped.h"
#include "translate/image.h"

#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/syscall.h>

struct SharedStore {
    int fd;
    int doorbell_fd;
    bool is_mapped;
    bool is_closing;
    uint64_t entry_addr;
    GThread *listener;
    struct robust_list_head robust_list;
};

/* A futex can't be polled, so a thread turns it into a descriptor that can. */
static void *listen_to_doorbell(void *data)
{
    SharedStore *store = data;
    for (uint32_t heard = 0; !__atomic_load_n(&store->is_closing, __ATOMIC_ACQUIRE);) {
        syscall(SYS_futex, &STORE_HEADER->doorbell, FUTEX_WAIT, heard, NULL);
        heard = __atomic_load_n(&STORE_HEADER->doorbell, __ATOMIC_ACQUIRE);
        eventfd_write(store->doorbell_fd, 1);
    }
    return NULL;
}

/* This takes the place of libc's list of robust mutexes, of which sonde has none. */
static void start_listening(SharedStore *store)
{
    StoreHeader *header = STORE_HEADER;
    header->sonde_tid = (uint32_t)gettid();
    header->sonde_link.next = &store->robust_list.list;
    store->robust_list = (struct robust_list_head){
        {&header->sonde_link}, offsetof(StoreHeader, sonde_tid) - offsetof(StoreHeader, sonde_link), NULL};
    syscall(SYS_set_robust_list, &store->robust_list, sizeof store->robust_list);
    store->listener = g_thread_new("doorbell", listen_to_doorbell, store);
}

static bool map_store(SharedStore *store, GError **error)
{
    store->is_mapped = store->fd >= 0 && store->doorbell_fd >= 0 &&
                       ftruncate(store->fd, STORE_BYTES + IMAGE_BYTES) == 0 &&
                       mmap(STORE_HEADER, STORE_BYTES + IMAGE_BYTES, PROT_READ | PROT_WRITE,
                            MAP_SHARED | MAP_FIXED_NOREPLACE | MAP_NORESERVE, store->fd, 0) != MAP_FAILED;
    if (!store->is_mapped)
        return fail_errno(error, "cannot set aside address space for the counts, which needs ulimit -v and -f lifted");
    madvise(STORE_HEADER, STORE_BYTES, MADV_DONTDUMP);
    store_take_pages(sizeof(StoreHeader));
    return true;
}

SharedStore *shared_store_open(GBytes *runtime, GError **error)
{
    SharedStore *store = g_new(SharedStore, 1);
    *store = (SharedStore){.fd = memfd_create(STORE_NAME, MFD_CLOEXEC),
                           .doorbell_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
    if (!map_store(store, error) ||
        (runtime && !image_link(runtime, (uint8_t *)(STORE_ADDR + STORE_BYTES), &store->entry_addr, error))) {
        shared_store_free(store);
        return NULL;
    }
    start_listening(store);
    return store;
}

void shared_store_stop_listening(SharedStore *store)
{
    if (!store->listener)
        return;
    __atomic_store_n(&STORE_HEADER->sonde_tid, 0, __ATOMIC_RELEASE);
    syscall(SYS_set_robust_list, NULL, sizeof store->robust_list);
    __atomic_store_n(&store->is_closing, true, __ATOMIC_RELEASE);
    __atomic_fetch_add(&STORE_HEADER->doorbell, 1, __ATOMIC_RELEASE);
    syscall(SYS_futex, &STORE_HEADER->doorbell, FUTEX_WAKE, 1);
    g_thread_join(g_steal_pointer(&store->listener));
}

void shared_store_free(SharedStore *store)
{
    shared_store_stop_listening(store);
    if (store->is_mapped)
        munmap(STORE_HEADER, STORE_BYTES + IMAGE_BYTES);
    fd_close(&store->fd);
    fd_close(&store->doorbell_fd);
    g_free(store);
}

int shared_store_fd(const SharedStore *store)
{
    return store->fd;
}

uint64_t shared_store_entry_addr(const SharedStore *store)
{
    return store->entry_addr;
}

int shared_store_doorbell_fd(const SharedStore *store)
{
    return store->doorbell_fd;
}

StoreRef shared_store_take_requests(const SharedStore *store)
{
    eventfd_read(store->doorbell_fd, &(eventfd_t){0});
    return __atomic_exchange_n(&STORE_HEADER->requests, 0, __ATOMIC_ACQUIRE);
}

void shared_store_answer(Request *request)
{
    __atomic_store_n(&request->is_answered, true, __ATOMIC_RELEASE);
    syscall(SYS_futex, &request->is_answered, FUTEX_WAKE, 1);
}
