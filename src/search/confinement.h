/* --within and --slower-than: passes on to an inquiry only the samples in some functions' calls, or in their slow ones.
 * The first needs only the stacks. The second times the calls by probes. Use it from one thread. */
#pragma once

#include "probe/meter.h"
#include "sample/scribe.h"
#include "search/inquiry.h"

typedef struct Confinement Confinement;

/* Takes over the scribe's listener. `meter` is NULL unless `slower_than_ns` is set. It borrows the patterns. */
Confinement *confinement_new(Session *session, Scribe *scribe, Inquiry *inquiry, char *const *patterns,
                             int64_t slower_than_ns, Meter *meter);

/* Free the meter first. */
void confinement_free(Confinement *confinement);

/* Does what is due, and returns when to call again. */
int64_t confinement_step(Confinement *confinement);

/* Call it once the last samples and timings are in. */
void confinement_finish(Confinement *confinement);
