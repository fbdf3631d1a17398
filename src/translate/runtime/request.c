#include "translate/runtime/request.h"

#include <time.h>
#include <unistd.h>

enum {
    LOOK_FOR_SONDE_NS = 100 * 1000 * 1000
};

Request *request_begin(Thread *thread, RequestKind kind)
{
    *thread->request = (Request){
        .kind = kind,
        .tid = (int32_t)KERNEL(gettid, 0),
        .ticket_addr = (uintptr_t)&thread->request,
    };
    return thread->request;
}

static bool sonde_listens(void)
{
    return __atomic_load_n(&STORE_HEADER->sonde_tid, __ATOMIC_ACQUIRE) & FUTEX_TID_MASK;
}

bool request_send(Thread *thread)
{
    Request *request = thread->request;
    if (!sonde_listens())
        return false;
    store_push(&STORE_HEADER->requests, &request->next, request);
    __atomic_fetch_add(&STORE_HEADER->doorbell, 1, __ATOMIC_RELEASE);
    KERNEL(futex, (uintptr_t)&STORE_HEADER->doorbell, FUTEX_WAKE, 1);
    while (!__atomic_load_n(&request->is_answered, __ATOMIC_ACQUIRE) && sonde_listens())
        KERNEL(futex, (uintptr_t)&request->is_answered, FUTEX_WAIT, 0,
               (uintptr_t)(&(struct timespec){.tv_nsec = LOOK_FOR_SONDE_NS}));
    return request->is_answered;
}

void request_stop(StopReason reason, uint64_t addr, const uint8_t *bytes, size_t size)
{
    static const char farewell[] = "sonde: this process can't be translated any further\n";
    Thread *thread = (Thread *)guest_current();
    Request *request = request_begin(thread, REQUEST_STOP);
    request->reason = reason;
    request->addr = addr;
    request->text_bytes = (uint32_t)size;
    for (size_t i = 0; i < size; i++)
        request->text[i] = bytes[i];
    if (!request_send(thread))
        KERNEL(write, STDERR_FILENO, (uintptr_t)farewell, sizeof farewell - 1);
    /* The first process of a PID namespace can't kill itself. */
    KERNEL(kill, (uint64_t)KERNEL(getpid, 0), SIGKILL);
    for (;;)
        KERNEL(exit_group, 128 + SIGKILL);
}
