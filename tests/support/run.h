/* Runs a command line to its end, and keeps what it printed and the profile that it left.
 * Lines are split as a shell would split them, with no expansion. Anything unexpected fails the current test. */
#pragma once

#include "support/suite.h"

#include <sqlite3.h>

/* A command that writes its profile here has it moved to Run.profile_path and opened. */
#define PROFILE "out.sonde"

typedef struct {
    GPid pid;   /* leads a process group of its own */
    int status; /* 128 + the signal, if one killed it */
    bool killed;
    bool has_profile; /* its line names PROFILE */
    char *output_path;
    char *errors_path;
    char *output;
    char *errors;
    char *profile_path; /* both NULL where there is no profile */
    sqlite3 *profile;
    struct Profile *reader; /* if set, it owns that connection */
} Run;

void run_free(Run *run);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Run, run_free)

Run *run_command(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* The same in steps, for a test that acts while the command runs. Freeing one that is not finished kills it. */
Run *run_start(const char *format, ...) G_GNUC_PRINTF(1, 2);
void run_await_output(const Run *run, const char *text);
void run_await(const Run *run, bool (*holds)(const void *data), const void *data);
void run_finish(Run *run);

/* Reopens the profile as `sonde sql` does, since other clients can't read the packed tables of counts. */
void run_unpack_profile(Run *run);

/* A teardown for each test, since a failure skips the freeing. */
int run_kill_unfinished(void **state);

/* These two expect exit status 0. The line for run_sonde() starts with sonde's command, and gets its -o added. */
Run *run_native(const char *command);
Run *run_sonde(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Target programs print their own truth in lines of the form "KIND NAME NUMBER", such as "calls parse 1000". */
double run_truth(const Run *run, const char *kind, const char *name);
GStrv run_truth_names(const Run *run, const char *kind);

/* Fails with the message and with all that the command printed. */
G_NORETURN void run_fail(const Run *run, const char *format, ...) G_GNUC_PRINTF(2, 3);

void assert_status(const Run *run, int status);
void assert_same_lines(const Run *run, const char *lines, const char *expected);
void assert_same_behaviour(const Run *run, const Run *native);
void assert_says(const Run *run, const char *regex);          /* on standard error */
void assert_says_one_line(const Run *run, const char *regex); /* and nothing else on either stream */
