/* Moves one probe in and out of a running program through sonde's patcher, while talking to the program.
 * The program is `patched_live SCENARIO`, and the two exchange numbers. One at a time; errors fail the test. */
#pragma once

#include "support/suite.h"

/* Returns once the program has sent its first number, with the probe still out. */
void live_start(const char *scenario, const char *function, bool timed);

void live_send(uint64_t number);
uint64_t live_receive(void);

/* False if the patcher says that now is a bad moment. */
bool live_try_probe(bool in);
/* Tries until it works. */
void live_set_probe(bool in);

uint64_t live_probe_calls(void);

/* Hangs up, and expects the program to exit with status 0, which says that its own checks held. */
void live_finish(void);
