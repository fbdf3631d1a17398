#include "translate/runtime/request.h"

#include <unistd.h>

Request *request_begin(Thread *thread, RequestKind kind)
{
    *thread->request = (Request){
        .kind = kind,
        .tid = (int32_t)KERNEL(gettid, 0),
        .ticket_addr = (uintptr_t)&thread->request,
    };
    return thread->request;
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
    if (!store_ask(request))
        KERNEL(write, STDERR_FILENO, (uintptr_t)farewell, sizeof farewell - 1);
    /* The first process of a PID namespace can't kill itself. */
    KERNEL(kill, (uint64_t)KERNEL(getpid, 0), SIGKILL);
    for (;;)
        KERNEL(exit_group, 128 + SIGKILL);
}
