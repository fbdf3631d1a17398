/* Samples say where a thread's time went, and the kernel how much of it there was. This makes the two agree, which also
 * undoes the bias of a busy machine, where sonde gets its turn just when a thread blocks. */
#pragma once

#include "session/catalog.h"

/* What the weights of a thread's samples in one state have to be multiplied by. */
double reconcile_factor(const ThreadRow *thread, ThreadState state);
/* What they have to be multiplied by to give the running time that was missed, where the sampler may not look into
 * the kernel. Elsewhere it is 0. */
double reconcile_unseen_factor(const ThreadRow *thread, ThreadState state);

/* Afterwards each thread's samples add up to its wall time. What no sample can stand for goes to a stand-in. */
void reconcile_samples(Catalog *catalog, Scope scope_of_rest);
