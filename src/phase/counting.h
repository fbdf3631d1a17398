/* Counts the calls of a phase's hot functions, by probes that stay for one interval. Use it from one thread. */
#pragma once

#include "digest/digest.h"
#include "session/session.h"

typedef struct Counting Counting;

/* Fails with the cause and the fix where this machine allows no probes. */
Counting *counting_new(Session *session, GError **error);
void counting_free(Counting *counting);

/* A DetailListener. It takes the interval's hottest functions as those to count in that phase. */
void counting_note_detail(Key phase, const Digest *detail, void *counting);

/* Call it between intervals. `phase` is that which the next is expected to be of, and `is_free` says that it is not to
 * be profiled. Counts go into the digest. */
void counting_turn(Counting *counting, Key phase, bool is_free, Digest *digest);

bool counting_has_probes(const Counting *counting);

/* Does what is due, and returns when to call again. */
int64_t counting_step(Counting *counting);

/* Once the run is over. It leaves the probes to visit_end(). */
void counting_finish(Counting *counting, Digest *digest);
