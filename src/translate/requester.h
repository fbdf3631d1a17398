/* Finds the thread that made a request. It may know itself by an id from a PID namespace of its own, and no id is used
 * before it is shown to be that of a descendant that has the request. */
#pragma once

#include "translate/store.h"

#include <sys/types.h>

/* 0 if there is none, or if its memory may not be read. */
pid_t requester_find(const Request *request, uint64_t request_addr);
