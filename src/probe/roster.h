/* The functions that the user's patterns name, from the moment that their module turns up to their rows in the draft.
 * Use it from one thread. */
#pragma once

#include "probe/meter.h"

typedef struct Roster Roster;

/* It borrows the patterns. Free the meter first, since that uses the roster's claims. */
Roster *roster_new(Session *session, Meter *meter, char *const *patterns, bool timed);
void roster_free(Roster *roster);

/* Has threads wait at gates before new code runs. The caller must then answer them. */
void roster_use_gates(Roster *roster);

/* Prepares probes and gates for the modules that have turned up, until the deadline on the monotonic clock. True once
 * nothing is left. */
bool roster_catch_up(Roster *roster, int64_t deadline_ns);
bool roster_is_behind(const Roster *roster);
/* The modules that are still waiting for that may run now, so their counts are not whole. */
void roster_fall_behind(Roster *roster);

/* For code that no gate announced: does a little of that work if the budget allows. Returns when to call again. */
int64_t roster_look_for_new_code(Roster *roster);

uint64_t roster_calls(const Roster *roster);
void roster_add_to_draft(Roster *roster);
