/* The commands. Each takes its own name as argv[0] and returns sonde's exit status. */
#pragma once

#include "base/error.h"

enum {
    EXIT_READ_ERROR = 2,       /* of a command that reads profiles */
    EXIT_SONDE_FAILED = 125,   /* of a command that runs a target */
    EXIT_NOT_EXECUTABLE = 126, /* as in a shell */
    EXIT_NOT_FOUND = 127,
};

int command_diagnose(int argc, char **argv);
int command_record(int argc, char **argv);
int command_probe(int argc, char **argv);
int command_count(int argc, char **argv);
int command_flow(int argc, char **argv);
int command_watch(int argc, char **argv);
int command_collect(int argc, char **argv);
int command_report(int argc, char **argv);
int command_sql(int argc, char **argv);
int command_html(int argc, char **argv);
int command_metrics(int argc, char **argv);
int command_diff(int argc, char **argv);
int command_export(int argc, char **argv);
int command_merge(int argc, char **argv);
int command_symbolize(int argc, char **argv);
int command_doctor(int argc, char **argv);
int command_host_agent(int argc, char **argv);

/* Prints the error as one line on standard error and returns the status. */
int command_fail(const GError *error, int status);
