/* Looks at every thread from time to time, without stopping any: keeps the account of its time, and samples its waits.
 *
 * A look stands for half the time back to the last and half the time to the next. Looks come at random intervals, and
 * ever more rarely for a thread that stays in one wait, so thousands of idle ones cost little. Use it from one thread.
 */
#pragma once

#include "sample/scribe.h"

typedef struct Census Census;

/* It takes at most `allowance` of a CPU that the target would have used. */
Census *census_new(Session *session, Scribe *scribe, double rate_hz, double allowance);
void census_free(Census *census);

/* Also find out who holds the locks that threads wait for. */
void census_seek_holders(Census *census);

/* Looks at the threads, and returns when to call again. That counts from `due_ns` if this call is early. */
int64_t census_step(Census *census, int64_t due_ns);

/* Of the CPU time of the threads that it knows, the share spent in the kernel; 0 while there is too little to tell. */
double census_system_share(const Census *census);

/* Closes every account. Call it once the run is over. */
void census_finish(Census *census);
