/* What the runtime asks of sonde, which can read files and /proc without the program's noticing. A process that
 * outlives sonde gets no answers, and must go on without them. */
#pragma once

#include "translate/runtime/thread.h"

/* The thread's one request, blank, for store_ask(). */
Request *request_begin(Thread *thread, RequestKind kind);

/* Ends the process, since it can't be translated further. */
_Noreturn void request_stop(StopReason reason, uint64_t addr, const uint8_t *bytes, size_t size);
