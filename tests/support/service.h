/* Processes that are already running when sonde comes, and what can be seen of them from outside. */
#pragma once

#include "support/query.h"

/* Skips the test aloud where Yama forbids attaching. */
void need_attaching(void);

/* Skips it unless the tests run as root. */
void need_root(const char *what_for);

/* What to put before a command to run it without privilege; empty if the tests have none. */
const char *as_ordinary_user(void);

/* Returns once it has printed "ready". */
Run *service_start(const char *command);

/* Ends it with SIGTERM, and expects status 0 and a count of 0 for each kind of fault that it prints. */
void service_stop(Run *service);

/* The look at the faults alone, for one that has ended. */
void assert_no_faults(const Run *service);

/* The ending alone. */
void service_end(Run *service);

/* Every executable mapping with a checksum of its bytes, and every mapping of sonde's. The caller frees it. */
char *service_code(const Run *service);
void assert_code_is(const Run *service, const char *code);

/* Waits until the first byte of probes is in. `sonde` is shown if that never happens. */
void service_await_probes(const Run *service, const Run *sonde);

/* Runs a line of sonde's, which gets its -o and -p added, while the service uses that much CPU time, and expects status
 * 0. Unlike --duration, that gives it the same to see on any machine. For `probe` the time counts from when they are
 * in. */
Run *service_visit(const Run *service, int work_ms, const char *line);

/* Whether it is among the first two findings. `object` is a GLOB, or NULL for any. */
void assert_top_finding(const Run *run, const char *kind, const char *function, const char *object);
