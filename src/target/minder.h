/* Keeps the deadlines of restarted waits that outlast sonde.
 *
 * A child stays behind, attached to nothing. If a thread is still in its wait at the deadline, the child ends that wait
 * as its timeout would have. It leaves once no such wait is left. */
#pragma once

#include "target/tracer.h"

/* Takes an array of Tracee that have been detached. */
void minder_start(GArray *tracees);
